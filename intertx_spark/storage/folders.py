"""Saves and opens results. If a save is interrupted, the folder holds the complete old result or the new one."""

import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from intertx_spark.errors import IntertxError, listing
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location, new_folders_removed, removed_afterwards
from intertx_spark.fs.paths import location, location_to_read
from intertx_spark.storage.commit import Committer, replaced_by, stage_and_commit
from intertx_spark.storage.deploy_mode import check_outlives_driver
from intertx_spark.storage.lock import is_lock
from intertx_spark.storage.manifest import (
    READ_ATTEMPTS,
    SUMMARY,
    Manifest,
    current_summary,
    is_staging,
    staging_folder,
    stamped,
    strict_json,
    writing_errors,
)
from intertx_spark.storage.saved import ResultReplaced, SavedResult, reading_errors
from intertx_spark.storage.writing import Writable, visible, write_table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PathOrUri = str | os.PathLike[str] | Location
PREDICTIONS = "predictions"
MODEL_TABLES = ("itemsets", "rules")


def check_output(
    path: PathOrUri, spark: "SparkSession | None", overwrite: bool, tables: Iterable[str] = MODEL_TABLES
) -> None:
    """Raises the error that `save` would raise for this output, so that a run can fail before it mines."""
    folder = location(path, spark)
    check_outlives_driver(folder)
    with writing_errors(folder):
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
    """Saves the tables, the summary and any files that `extras` makes from them, all or nothing.

    DataFrames read from the replaced result no longer work afterwards. Take new ones from the returned result.
    """
    folder = location(path, spark)
    summary = strict_json(summary)
    manifest = Manifest(uuid.uuid4().hex, {name: {} for name in tables}, [])
    staging = manifest.staging(folder)
    check = partial(_check_replaceable, folder, overwrite, tables)

    def stage() -> dict[str, Any]:
        written = replace(manifest, tables={name: write_table(table, staging / name) for name, table in tables.items()})
        staged = SavedResult(folder, stamped(summary, written))
        _check_rows(staged, tables)
        files = extras(staged) if extras else {}
        complete = replace(written, extras=list(files))
        check(files)
        for name, content in files.items():
            (staging / name).write_bytes(content)
        return stamped(summary, complete)

    with writing_errors(folder):
        return SavedResult(folder, stage_and_commit(staging, check, stage, Committer.commit))


def open_result(path: PathOrUri, spark: "SparkSession | None" = None) -> SavedResult:
    """The result in a folder, after checking its files' sizes. This writes nothing, and a local folder needs no JVM."""
    folder = location_to_read(path, spark)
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
    # Locally, try the nearest existing folder: another run might start to use one that we made and then remove.
    # On an object store, permissions may differ higher up, and writing a file makes its folders again anyway.
    while isinstance(folder, LocalLocation) and not folder.exists():
        folder = folder.parent
    # Named as a staging folder, so that the next save clears it away if this process is killed.
    trial = staging_folder(folder, uuid.uuid4().hex)
    with new_folders_removed(folder), removed_afterwards(trial):
        trial.write_bytes(b"intertx")


def _check_rows(staged: SavedResult, tables: Mapping[str, Writable]) -> None:
    """Checks that the driver sees every row. Executors that do not share its disk would have written to their own."""
    for name, table in tables.items():
        expected = staged.summary.get(name)
        if isinstance(table, pa.Table | list) or not isinstance(expected, int):
            continue
        if (found := sum(map(len, staged.pages(name)))) != expected:
            raise IntertxError(
                f"The driver sees {found:,} of the {expected:,} {name} that the executors wrote to {staged.location}. "
                "Give an output on a file system that they all share."
            )
