"""The rows that `predict` reads: those before `as_of` and, if partitioned, only as far back as the rules look."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from pyspark.sql import SparkSession

from intertx_spark.clock import Clock
from intertx_spark.errors import IntertxError
from intertx_spark.mining.database.window import Window
from intertx_spark.options import Options
from intertx_spark.prepare.rows import PreparedInput, prepare_folders
from intertx_spark.prepare.time_cuts import Interval, TimeSpan
from intertx_spark.readers.dated_folders import DatedFolders, with_enough_folders
from intertx_spark.readers.sources import dated_folders
from intertx_spark.sql.expressions import reading_rows


def _steps_needed(options: Options, window: Window) -> int | None:
    """How many steps, up to now, decide what is still to come. None if any row may."""
    if options.basket or options.holes == "skip":
        return None
    if window.reach[1:].any() and not window.ranged:
        return None  # a target must lie on its series' map, which all rows draw
    return max(int(window.reach[0]), 1)


def _present_step(clock: Clock, as_of: str | None) -> int | None:
    return None if as_of is None else clock.position(clock.read("as_of", as_of)) - 1


def _start(clock: Clock, latest: Fraction, steps: int) -> Fraction:
    return clock.start(clock.position(latest) + 1 - steps)


def _likely_folders(
    folders: DatedFolders, clock: Clock, options: Options, as_of: str | None, steps: int | None
) -> DatedFolders:
    now = _present_step(clock, as_of)
    latest = clock.day_start(folders.day_after_newest()) - 1 if now is None else clock.start(now)
    start, end = _start(clock, latest, steps) if steps else None, None if now is None else clock.start(now + 1)
    return Interval(clock, options, start, end).first_folders(folders)


@reading_rows()
def history(
    spark: SparkSession,
    source: Any,
    options: Options,
    learned: dict[str, Any],
    window: Window,
    as_of: str | None,
    every_step: bool,
) -> tuple[PreparedInput, int | None]:
    """The input cut down, and the last step that had ended by `as_of`. `learned` is the model's summary."""
    inherited = learned["options"].get("partition_column")
    steps = None if every_step else _steps_needed(options, window)
    clock, folders = learned["clock"] and Clock.restore(learned["clock"]), None
    if clock and not clock.numeric:
        folders = dated_folders(spark, source, options, options.partition_column or inherited)

    def attempt(chosen: DatedFolders | None) -> tuple[PreparedInput, int | None]:
        prepared = prepare_folders(spark, source, options, learned, chosen)
        partition = prepared.options.partition_column or (inherited if inherited in prepared.kinds else None)
        return _cut_down(prepared, as_of, partition, steps)

    return with_enough_folders(folders and _likely_folders(folders, clock, options, as_of, steps), attempt)


def _cut_down(
    prepared: PreparedInput, as_of: str | None, partition: str | None, steps: int | None
) -> tuple[PreparedInput, int | None]:
    clock, time = prepared.clock, prepared.options.time
    if not (clock and time):
        if as_of is not None or partition:
            name = "partition_column" if as_of is None else "as_of"
            raise IntertxError(f"{name} needs time, and the model was mined with no time column. Leave it out.")
        return prepared, None
    now = _present_step(clock, as_of)
    options = replace(prepared.options, partition_column=partition)
    span = TimeSpan(clock, options, end=None if now is None else clock.start(now + 1), table=prepared.table)
    if steps and (partition or prepared.table.folders):
        latest = span.latest() if now is None else clock.start(now)
        span = span if latest is None else replace(span, start=_start(clock, latest, steps))
    return replace(prepared, frame=span.frame(), earlier=span.earlier_rows(prepared.changing)), now
