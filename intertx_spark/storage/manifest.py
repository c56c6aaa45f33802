"""Reads and writes summary.json, and the manifest in it that lists a result's files."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from typing import Any

import numpy as np

from intertx_spark.errors import IntertxError, RunFailure, is_bad_path
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.locations import Location
from intertx_spark.storage.upgrading import upgraded_summary

FORMAT_VERSION = 2
SUMMARY = "summary.json"
STAGING_PREFIX = "_staging-"
# A reader takes no lock, so it looks again when a writer has moved things in the meantime.
READ_ATTEMPTS = 20


@dataclass(frozen=True)
class Manifest:
    """The files of one result."""

    id: str
    tables: dict[str, dict[str, int]]  # by table, the size in bytes of each file; no other result has these file names
    extras: list[str]

    def __post_init__(self) -> None:
        # Replacing a result deletes the files in its manifest, so no name may point outside the folder.
        parts = [part for table in self.tables.values() for part in table.keys()]  # noqa: SIM118 (a list must fail)
        for name in [self.id, *self.tables, *parts, *self.extras]:
            if not re.fullmatch(r"[^\W_][^/\\]*", name) or name == SUMMARY:
                raise IntertxError(f"{name!r} cannot name a file of a result. Give a plain name such as report.html.")

    @staticmethod
    def of(summary: dict[str, Any]) -> "Manifest":
        listed = summary["manifest"]
        return Manifest(listed["id"], listed["tables"], listed["extras"])

    def paths(self) -> list[str]:
        return [*(f"{table}/{part}" for table, parts in self.tables.items() for part in parts), *self.extras]

    def staging(self, folder: Location) -> Location:
        return staging_folder(folder, self.id)


def staging_folder(folder: Location, result_id: str) -> Location:
    return folder / f"{STAGING_PREFIX}{result_id}"


def is_staging(entry: Location) -> bool:
    return bool(re.fullmatch(STAGING_PREFIX + "[0-9a-f]{32}", entry.name))


def stamped(summary: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    """The summary as it is saved, with the current format version and this manifest."""
    rest = {key: value for key, value in summary.items() if key not in ("format_version", "manifest")}
    return {"format_version": FORMAT_VERSION, **rest, "manifest": asdict(manifest)}


def strict_json(value: Any) -> Any:
    """The value in plain JSON types. NaN and infinity, which JSON lacks, become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): strict_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(each) for each in value]
    if isinstance(value, float | Fraction | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date | PurePath):
        return str(value)
    if value is None or isinstance(value, str | int):
        return value
    raise IntertxError(f"The summary holds a {type(value).__name__}, which JSON cannot. Use text, numbers or lists.")


def read_summary(file: Location) -> dict[str, Any] | None:
    """The summary in a file, or None if there is no such file."""
    try:
        content = file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        summary = json.loads(content)
        version = summary["format_version"]
        if version <= FORMAT_VERSION:
            Manifest.of(summary)
            return upgraded_summary(summary) if version <= 1 else summary
    except (ValueError, KeyError, TypeError, AttributeError):
        raise IntertxError(f"{file} is damaged, or is not intertx's. Give another folder.") from None
    raise IntertxError(
        f"{file} has format_version {version}, and this intertx knows versions up to {FORMAT_VERSION}. "
        "Upgrade intertx-spark."
    )


def current_summary(folder: Location) -> dict[str, Any] | None:
    """The folder's summary.json or, in the middle of a commit, the one in the staging folder."""
    for _ in range(READ_ATTEMPTS):
        if summary := read_summary(folder / SUMMARY):
            return summary
        entries = folder.children()
        for staging in filter(is_staging, entries):
            if summary := read_summary(staging / SUMMARY):
                return summary
        if folder / SUMMARY not in entries and folder.children() == entries:
            break
    return None


@contextmanager
def explained(problem: str, way_out: str) -> Iterator[None]:
    """Turns an OSError into IntertxError, with the advice `way_out`, if the path is at fault; else into RunFailure."""
    try:
        yield
    except OSError as error:
        message = f"{problem}: {redact(str(error)).rstrip('.') or type(error).__name__}."
        if is_bad_path(error):
            raise IntertxError(f"{message} {way_out}") from None
        raise RunFailure(message) from None


def writing_errors(output: Location) -> AbstractContextManager[None]:
    return explained(f"The output {output} cannot be written", "Check its permissions, or give another output.")
