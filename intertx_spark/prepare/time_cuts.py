"""Cuts in time (`holdout_from`, `as_of` and `lookback`), none of which splits a transaction.

A step lies on the side of a cut where it starts, and a basket on the side of its earliest row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.clock import DAY, Clock, Span
from intertx_spark.mining.database.weights import last_ended
from intertx_spark.options import Options
from intertx_spark.prepare.positions import extreme_time
from intertx_spark.prepare.time_range import between, latest_time, partition_days, partitions_between
from intertx_spark.readers.dated_folders import DatedFolders, MoreFoldersNeeded
from intertx_spark.readers.raw import FAULTY, HIDDEN
from intertx_spark.readers.snapshots import SNAPSHOT
from intertx_spark.readers.sources import Table
from intertx_spark.sql.expressions import is_value, quoted
from intertx_spark.sql.times import seconds

_BASKET_TIME = f"{HIDDEN}basket_time"
_DAYS_BACK = (1, 8, 64, 512)  # how far `changes` looks for the values before a cut, before it looks everywhere


def kept(frame: DataFrame, condition: str) -> DataFrame:
    """Filters the frame but keeps its faulty rows, so that they are reported and not dropped."""
    return frame.where(F.col(FAULTY) | F.expr(condition) if FAULTY in frame.columns else F.expr(condition))


@dataclass(frozen=True)
class Interval:
    """The time from `start` to before `end`."""

    clock: Clock
    options: Options
    start: Fraction | None = None
    end: Fraction | None = None

    @property
    def until(self) -> int | None:
        """The step of the option `until`, if that is a time."""
        until = self.options.until
        return None if until in ("own", "end") else self.clock.position(self.clock.read("until", until))

    def split(self, instant: Fraction) -> tuple[Self, Self]:
        cut = self._step_edge(instant)
        return replace(self, end=cut if self.end is None else min(cut, self.end)), replace(self, start=cut)

    def training_and_held_out(self) -> tuple[Self, Self | None]:
        """What `until` keeps, on either side of `holdout_from`."""
        whole = self if self.until is None else self.split(self.clock.start(self.until + 1))[0]
        if self.options.holdout_from is None:
            return whole, None
        return whole.split(self.clock.read("holdout_from", self.options.holdout_from))

    def periods_up_to(self, last: int) -> Self:
        def edge(period: int) -> Fraction:
            return self._step_edge(self.clock.start(period, Span.parse(self.options.period)))

        start = edge(last + 1 - self.options.lookback) if self.options.lookback else None
        return replace(self, start=start, end=edge(last + 1) if self.end is None else min(edge(last + 1), self.end))

    def period_of(self, instant: Fraction) -> int:
        return self.clock.position(self.clock.start(self.clock.position(instant)), Span.parse(self.options.period))

    def first_folders(self, folders: DatedFolders) -> DatedFolders:
        """Those that are surely needed."""
        start = self._starts_before()[0] if self.options.changes and self.start is not None else self.start
        return folders.between(*partition_days(self.clock, *replace(self, start=start)._with_margin()))

    def _step_edge(self, instant: Fraction) -> Fraction:
        return self.clock.start(self.clock.first_step_from(instant))

    def _starts_before(self) -> list[Fraction]:
        assert self.start is not None
        steps = (self.clock.position(self.start - days * DAY) for days in _DAYS_BACK)
        return [self.clock.start(step) for step in dict.fromkeys(steps)]

    def _with_margin(self) -> tuple[Fraction | None, Fraction | None]:
        """A basket may reach into the day before or after."""
        margin = DAY if self.options.basket else 0
        return None if self.start is None else self.start - margin, None if self.end is None else self.end + margin


@dataclass(frozen=True, kw_only=True)
class TimeSpan(Interval):
    """The table's transactions in an interval. Asked for rows whose folders it lacks, it raises MoreFoldersNeeded."""

    table: Table

    @property
    def _time(self) -> str:
        assert self.options.time
        return self.options.time

    def recent_periods(self) -> "TimeSpan":
        """What `as_of` and `lookback` keep."""
        if self.options.as_of is not None:
            return self.periods_up_to(last_ended(self.clock, self.options))
        if not self.options.lookback:
            return self
        latest = self.latest()
        if latest is not None and self.options.basket:
            # The last row may belong to a basket of an earlier period.
            near = replace(self.periods_up_to(self.period_of(latest)), end=self.end)
            latest = near._last_basket() or self._last_basket()
        return self if latest is None else self.periods_up_to(self.period_of(latest))

    def latest(self) -> Fraction | None:
        """The last time before the end."""
        before = self._between(self.table.frame, self._time, None, self.end)
        latest = latest_time(before, self._time, self.clock, self.options.partition_column)
        if latest is None and self.table.folders and not self._is_opened(None, self.end):
            raise MoreFoldersNeeded(self.table.folders.wider())
        self._require(latest, self.end)
        return latest

    def frame(self) -> DataFrame:
        if self.start is None and self.end is None:
            return self.table.frame
        return self._dated().drop(_BASKET_TIME)

    def earlier_rows(self, changing: Callable[[DataFrame], DataFrame]) -> DataFrame | None:
        """Rows before the start, among them the value that `changes` compares each stream's first with.

        `changing` gives the streams that have a value in some rows.
        """
        if self.start is None or not self.options.changes:
            return None
        skips_files = self.options.partition_column or SNAPSHOT in self.table.facts
        starts = self._starts_before() if skips_files and not self.clock.numeric else []
        for start, further in pairwise([*starts, None]):
            if self.table.folders and self._is_opened(further, self.start):
                continue
            near = replace(self, start=start, end=self.start).frame()
            if changing(self.frame()).subtract(changing(near)).isEmpty():
                return near
        self._require(None, self.start)
        return self._between(self.table.frame, self._time, None, self.start)

    def _is_opened(self, start: Fraction | None, end: Fraction | None) -> bool:
        return not self.table.folders or self.table.folders.covers(*partition_days(self.clock, start, end))

    def _require(self, start: Fraction | None, end: Fraction | None) -> None:
        if self.table.folders:
            self.table.folders.require(*partition_days(self.clock, start, end))

    def _between(self, rows: DataFrame, time: str, start: Fraction | None, end: Fraction | None) -> DataFrame:
        return rows if start is None and end is None else kept(rows, between(rows, time, self.clock, start, end))

    def _last_basket(self) -> Fraction | None:
        return extreme_time(self._dated(), _BASKET_TIME, self.clock, "max")

    def _dated(self) -> DataFrame:
        """The rows in the span. Those of baskets also get their basket's time."""
        rows, time = self._in_partitions(), quoted(self._time)
        if not self.options.basket:
            return self._between(rows, self._time, self.start, self.end)
        basket = ", ".join(map(quoted, [*self.options.series, self.options.basket]))
        if rows is not self.table.frame:
            second = seconds(time, rows.schema[self._time].dataType)
            lasting = F.expr(f"max({second}) - min({second}) > {DAY} as long")
            if not rows.groupBy(F.expr(f"struct({basket})")).agg(lasting).where("long").isEmpty():
                self._require(None, None)  # such baskets may have rows in any partition
                rows = self.table.frame
        valid = is_value(self._time, rows.schema[self._time].dataType)
        earliest = F.expr(f"if({valid}, min({time}) over (partition by {basket}), null)")
        return self._between(rows.withColumn(_BASKET_TIME, earliest), _BASKET_TIME, self.start, self.end)

    def _in_partitions(self) -> DataFrame:
        rows, column, (start, end) = self.table.frame, self.options.partition_column, self._with_margin()
        self._require(start, end)
        if not column or (start is None and end is None):
            return rows
        return rows.where(partitions_between(rows, column, self.clock, start, end))
