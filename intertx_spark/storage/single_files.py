"""Writes a file that is made from a saved result, such as an export or the report, without harming that result."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from intertx_spark.errors import IntertxError
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location, new_folders_removed, removed_afterwards
from intertx_spark.stopping import uninterrupted
from intertx_spark.storage.deploy_mode import check_outlives_driver
from intertx_spark.storage.manifest import SUMMARY, staging_folder, writing_errors
from intertx_spark.storage.saved import SavedResult


def resolved(file: Location) -> Location:
    return LocalLocation(file.path.resolve()) if isinstance(file, LocalLocation) else file


def check_file(file: Location, saved: SavedResult, overwrite: bool) -> None:
    check_outlives_driver(file)
    real, folder = resolved(file), resolved(saved.location)
    if real == folder / SUMMARY or any(folder / table in (real, real.parent) for table in saved.tables):
        raise IntertxError(f"The output {file} would damage the result in {saved.location}. Give another file.")
    if file.is_dir():
        raise IntertxError(f"The output {file} is a folder. Give a file's name.")
    if file.exists() and not overwrite:
        raise IntertxError(f"The output {file} already exists. Replace it with --overwrite, or give another name.")


@contextmanager
def replacing(file: Location) -> Iterator[BinaryIO]:
    """Writes to a temporary file, which is renamed to `file` once it is complete."""
    draft = staging_folder(file.parent, uuid.uuid4().hex)  # if it is left in a result, the next save removes it
    with writing_errors(file), new_folders_removed(file.parent), removed_afterwards(draft):
        file.parent.make_dirs()
        with draft.create() as stream:
            yield stream
        with uninterrupted():  # an object store deletes the old file before it moves the new one
            draft.move_to(file)
