"""Writes a file that is made from a saved result, such as an export or the report, without harming that result."""

import json
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import BinaryIO

from intertx_spark.errors import IntertxError
from intertx_spark.files import LocalLocation, Location
from intertx_spark.results.lock import sole_writer
from intertx_spark.results.manifest import SUMMARY, Manifest, explained, read_summary, staging_folder, stamped
from intertx_spark.results.saved import Saved

REPORT = "report.html"


def _real(file: Location) -> Location:
    return LocalLocation(file.path.resolve()) if isinstance(file, LocalLocation) else file


def _writing_errors(file: Location) -> AbstractContextManager[None]:
    return explained(f"{file} cannot be written", "Check its permissions and free space, or give another output.")


def is_report_of(saved: Saved, file: Location) -> bool:
    return _real(file) == _real(saved.location / REPORT)


def check_file(file: Location, saved: Saved, overwrite: bool) -> None:
    real, folder = _real(file), _real(saved.location)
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
    with _writing_errors(file):
        file.parent.make_dirs()
        try:
            with draft.create() as stream:
                yield stream
            draft.move_to(file)
        finally:
            with suppress(OSError):
                draft.delete()


def replace_report(saved: Saved, content: bytes, overwrite: bool) -> None:
    """The manifest comes to list the report, so that the next save replaces it with the rest."""
    folder = saved.location
    with _writing_errors(folder / REPORT), sole_writer(folder):
        summary = read_summary(folder / SUMMARY)
        if summary is None:
            raise IntertxError(f"The last save to {folder} was cut short. Give an --output outside that folder.")
        manifest = Manifest.of(summary)
        if manifest.id != saved.manifest.id:
            raise IntertxError(f"The result in {folder} was replaced while its report was made. Run this again.")
        if REPORT not in manifest.extras:
            check_file(folder / REPORT, saved, overwrite)
            listed = stamped(summary, replace(manifest, extras=[*manifest.extras, REPORT]))
            with replacing(folder / SUMMARY) as file:
                file.write(json.dumps(listed, indent=2).encode())
        with replacing(folder / REPORT) as file:
            file.write(content)
