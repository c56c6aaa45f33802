"""Writes a file that is made from a saved result, such as an export or the report, without harming that result."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from intertx_spark.errors import IntertxError
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location, new_folders_removed, removed_afterwards
from intertx_spark.stopping import uninterrupted
from intertx_spark.storage.manifest import SUMMARY, explained, staging_folder
from intertx_spark.storage.saved import SavedResult


def resolved(file: Location) -> Location:
    return LocalLocation(file.path.resolve()) if isinstance(file, LocalLocation) else file


def writing_errors(file: Location) -> AbstractContextManager[None]:
    return explained(f"{file} cannot be written", "Check its permissions, or give another output.")


def check_file(file: Location, saved: SavedResult, overwrite: bool) -> None:
    real, folder = resolved(file), resolved(saved.location)
    if real == folder / SUMMARY or any(folder / table in (real, real.parent) for table in saved.tables):
        raise IntertxError(f"The output {file} would damage the result in {saved.location}. Give another file.")
    if file.is_dir():
        raise IntertxError(f"The output {file} is a folder. Give a file's name.")
    if file.exists() and not overwrite:
        raise IntertxError(f"The output {file} already exists. Replace it with --overwrite, or give another name.")


@contextmanager
def replacing(file: Location) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole."""
    draft = staging_folder(file.parent, uuid.uuid4().hex)  # in a result, the next save clears such a name away
    with writing_errors(file), new_folders_removed(file.parent), removed_afterwards(draft):
        file.parent.make_dirs()
        with draft.create() as stream:
            yield stream
        with uninterrupted():  # a store deletes the old file before it moves the new one
            draft.move_to(file)
