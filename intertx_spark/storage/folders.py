"""Saves and opens results. A folder holds the old result or the new one, whole, wherever a save stops."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from intertx_spark.errors import IntertxError, listing
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location, new_folders_removed, removed_afterwards
from intertx_spark.fs.paths import location
from intertx_spark.stopping import if_stopped, uninterrupted
from intertx_spark.storage.commit import Committer, replaced_by
from intertx_spark.storage.lock import is_lock, sole_writer
from intertx_spark.storage.manifest import (
    FORMAT_VERSION,
    READ_ATTEMPTS,
    SUMMARY,
    Manifest,
    current_summary,
    explained,
    is_staging,
    staging_folder,
    stamped,
    strict_json,
)
from intertx_spark.storage.saved import ResultReplaced, SavedResult, reading_errors
from intertx_spark.storage.writing import Writable, visible, write_table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["FORMAT_VERSION", "PREDICTIONS", "check_output", "open_result", "save"]

PathOrUri = str | os.PathLike[str] | Location
PREDICTIONS = "predictions"
_MODEL_TABLES = ("itemsets", "rules")


def check_output(
    path: PathOrUri, spark: "SparkSession | None", overwrite: bool, tables: Iterable[str] = _MODEL_TABLES
) -> None:
    """Refuses, before any work is spent, an output that `save` would refuse. It leaves nothing behind."""
    folder = location(path, spark)
    with _writing_errors(folder):
        _check_replaceable(folder, overwrite, tables)
        _check_writable(folder)


def save(
    path: PathOrUri,
    spark: "SparkSession | None",
    tables: Mapping[str, Writable],
    summary: dict[str, Any],
    overwrite: bool,
    extras: Callable[[SavedResult], dict[str, bytes]] | None = None,
) -> SavedResult:
    """Commits the tables, the summary and the files that `extras` makes from the staged result, as one.

    Frames that were read from the replaced result are stale afterwards: take new ones from what is returned.
    """
    folder = location(path, spark)
    summary = strict_json(summary)
    manifest = Manifest(uuid.uuid4().hex, {name: {} for name in tables}, [])
    staging = manifest.staging(folder)
    with _writing_errors(folder):
        _check_replaceable(folder, overwrite, tables)
        with new_folders_removed(folder), sole_writer(folder) as confirm_lock:
            # Another run may have saved while this one waited.
            _check_replaceable(folder, overwrite, tables)
            committer = Committer(folder, confirm_lock)
            committer.discard_leavings()
            try:
                with ExitStack() as staged:
                    staged.enter_context(if_stopped(staging.delete))
                    parts = {name: write_table(table, staging / name) for name, table in tables.items()}
                    manifest = replace(manifest, tables=parts)
                    _check_rows(SavedResult(folder, stamped(summary, manifest)), tables)
                    files = extras(SavedResult(folder, stamped(summary, manifest))) if extras else {}
                    manifest = replace(manifest, extras=list(files))
                    _check_replaceable(folder, overwrite, tables, files)
                    for name, content in files.items():
                        (staging / name).write_bytes(content)
                    with uninterrupted():
                        staged.close()  # from here on, the staging folder may hold the only whole result
                        committer.commit(stamped(summary, manifest))
            except OSError:
                confirm_lock()  # a writer that takes over removes this one's files, and that is the cause to name
                raise
            finally:
                # Frees the space of a failed save, without hiding why it failed. The next save does what this cannot.
                with suppress(OSError):
                    committer.discard_leavings()
    return SavedResult(folder, stamped(summary, manifest))


def open_result(path: PathOrUri, spark: "SparkSession | None" = None) -> SavedResult:
    """The result in a folder, checked to be whole. This writes nothing, and a local folder needs no JVM."""
    folder = location(path, spark)
    with reading_errors(folder):
        for _ in range(READ_ATTEMPTS):
            with suppress(ResultReplaced):
                return _open(folder)
        return _open(folder)


def _open(folder: Location) -> SavedResult:
    summary = current_summary(folder) if folder.is_dir() else None
    if summary is None:
        found = f"holds no {SUMMARY}" if folder.is_dir() else "is a file" if folder.exists() else "does not exist"
        raise IntertxError(f"There is no intertx result at {folder}, which {found}. Give the output folder of a run.")
    saved = SavedResult(folder, summary)
    if PREDICTIONS in saved.tables:
        raise IntertxError(
            f"{folder} holds predictions, not a model. Read {folder / PREDICTIONS} as Parquet, "
            "or give the folder of the model that made them."
        )
    for table in saved.tables:
        saved.files(table)
    return saved


def _writing_errors(folder: Location) -> AbstractContextManager[None]:
    return explained(f"The output {folder} cannot be written", "Check its permissions, or give another.")


def _check_replaceable(folder: Location, overwrite: bool, tables: Iterable[str], extras: Iterable[str] = ()) -> None:
    if folder.exists() and not folder.is_dir():
        raise IntertxError(f"The output {folder} is a file. Give a new or empty folder.")
    entries = [entry.name for entry in folder.children() if not (is_staging(entry) or is_lock(entry))]
    summary = current_summary(folder)
    if summary is None:
        if entries:
            raise IntertxError(
                f"The output {folder} holds {listing(entries, 6)} and no intertx result, and overwrite replaces "
                "nothing else. Give a new or empty folder."
            )
    elif PREDICTIONS in tables and "rules" in Manifest.of(summary).tables:
        raise IntertxError(f"The output {folder} holds a model, which predictions never replace. Give another folder.")
    elif not overwrite:
        raise IntertxError(
            f"The output {folder} already holds a result. Replace it with overwrite=True (--overwrite), "
            "or give another folder."
        )
    elif in_the_way := _foreign_files(folder, tables, extras):
        raise IntertxError(
            f"The output {folder} holds {listing(in_the_way, 6)}, which intertx did not write, where the new result "
            "would go. Move that away, or give another folder."
        )


def _foreign_files(folder: Location, tables: Iterable[str], extras: Iterable[str]) -> list[str]:
    """Users' files that a save would destroy, or that readers would take for part of a table."""
    paths = [name for name in tables if not (folder / name).is_dir()] + list(extras)
    paths += [f"{table}/{file.name}" for table in tables for file in visible(folder / table)]
    # The manifest is read after the listing, and the files are looked for again, as another run may be saving.
    if summary := current_summary(folder):
        current = Manifest.of(summary)
        replaced = replaced_by(current, folder)
        own = {*current.paths(), *(replaced.paths() if replaced else [])}
        paths = [path for path in paths if path not in own]
    return [path for path in paths if (folder / path).exists()]


def _check_writable(folder: Location) -> None:
    # Removing a folder made for the trial could pull it from under another run. A store cannot be tried higher up,
    # where rights may differ, but it makes a file's folders again by itself.
    while isinstance(folder, LocalLocation) and not folder.exists():
        folder = folder.parent
    # Named as a staging folder, so that the next save clears it away if this process is killed.
    trial = staging_folder(folder, uuid.uuid4().hex)
    with new_folders_removed(folder), removed_afterwards(trial):
        trial.write_bytes(b"intertx")


def _check_rows(staged: SavedResult, tables: Mapping[str, Writable]) -> None:
    """Executors that do not share the driver's disk leave their part of a table on their own."""
    for name, table in tables.items():
        expected = staged.summary.get(name)
        if isinstance(table, pa.Table | list) or not isinstance(expected, int):
            continue
        if (found := sum(map(len, staged.pages(name)))) != expected:
            raise IntertxError(
                f"The driver sees {found:,} of the {expected:,} {name} that the executors wrote to {staged.location}. "
                "Give an output on a file system that they all share."
            )
