"""Scheduled runs on a lake: which folders to open first, and a clock that needs no look at all the others."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache

from intertx_spark.clock import DAY, Clock, Span
from intertx_spark.mining.database.weights import last_ended
from intertx_spark.options import Options
from intertx_spark.prepare.positions import aligned, extreme_time
from intertx_spark.prepare.time_cuts import Interval
from intertx_spark.prepare.time_range import partition_days
from intertx_spark.readers.dated_folders import DatedFolders, MoreFoldersNeeded, with_enough_folders
from intertx_spark.readers.sources import Table

Opener = Callable[[DatedFolders | None], Table]
_SECONDS_TO_2050 = 80 * 365 * DAY


def recent_folders(folders: DatedFolders, options: Options) -> DatedFolders | None:
    """What `as_of` and `lookback` will likely keep, by the folders' names. `TimeSpan` checks it against the rows."""
    step = Span.parse(options.step or ("1s" if options.basket else "1d"))
    if not options.period or "number" in (step.unit, Span.parse(options.period).unit):
        return None
    clock = Clock(step, options.timezone, zoned=True)
    newest = clock.day_start(folders.day_after_newest()) - 1
    clock = replace(clock, midnight=clock.standard_midnight(newest))
    training, held_out = Interval(clock, options).training_and_held_out()
    if options.as_of is not None:
        span = training.periods_up_to(last_ended(clock, options))
    else:
        latest = newest if training.end is None else min(newest, training.end - 1)
        span = replace(training.periods_up_to(training.period_of(latest)), end=training.end)
    if held_out and held_out.start is not None:
        span = replace(held_out, start=None if span.start is None else min(span.start, held_out.start))
    return span.first_folders(folders)


@cache
def _standard_midnights(zone: str) -> set[int]:
    """The times of day, in UTC, at which the zone's days have begun since 1970."""
    clock = Clock(Span.parse("1d"), zone, zoned=True)
    return {clock.standard_midnight(Fraction(at)) % DAY for at in range(0, _SECONDS_TO_2050, 120 * DAY)}


def _short_spans(clock: Clock, options: Options) -> list[Fraction]:
    """The lengths of the step and the period, if they are counted from a midnight."""
    spans = [clock.step, *([Span.parse(options.period)] if options.period else [])]
    return [span.size for span in spans if span.unit == "second" and span.size.numerator > 1]


def _first_day_matters(clock: Clock, options: Options) -> bool:
    """Whether the edges of steps or periods depend on the day from which they are counted."""
    sizes = _short_spans(clock, options)
    midnights = _standard_midnights(clock.zone) if sizes and clock.zoned else {0}
    return any(DAY % size or len({midnight % size for midnight in midnights}) > 1 for size in sizes)


def aligned_cheaply(clock: Clock, table: Table, time: str, reopen: Opener | None) -> Clock:
    """Like `aligned`, which reads all the times to find the first."""
    options = table.options
    if options.as_of is None and not options.lookback and not table.folders:
        return aligned(clock, table.frame, time, options)
    if not _first_day_matters(clock, options):
        return replace(clock, midnight=clock.standard_midnight(Fraction(0))) if _short_spans(clock, options) else clock
    if not (table.folders and reopen):
        return aligned(clock, table.frame, time, options)

    def first_time(folders: DatedFolders | None) -> Fraction | None:
        assert folders
        first = extreme_time(reopen(folders).frame, time, clock, "min")
        if first is None and not folders.covers():
            raise MoreFoldersNeeded(folders.wider())
        folders.require(*partition_days(clock, None, first))
        return first

    first = with_enough_folders(table.folders.oldest(), first_time)
    return clock if first is None else replace(clock, midnight=clock.standard_midnight(first))
