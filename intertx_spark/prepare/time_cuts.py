"""Cuts in time (`holdout_from`, `as_of` and `lookback`), none of which splits a transaction.

A step lies on the side of a cut where it starts, and a basket on the side of its earliest row.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.clock import DAY, Clock, Span
from intertx_spark.mining.database.weights import last_ended
from intertx_spark.options import Options
from intertx_spark.prepare.positions import extreme_time
from intertx_spark.prepare.time_range import between, latest_time, partitions_between
from intertx_spark.readers.raw import FAULTY, HIDDEN
from intertx_spark.sql.expressions import is_value, quoted
from intertx_spark.sql.times import seconds

_BASKET_TIME = f"{HIDDEN}basket_time"


def kept(frame: DataFrame, condition: str) -> DataFrame:
    """Filters the frame but keeps its faulty rows, so that they are reported and not dropped."""
    return frame.where(F.col(FAULTY) | F.expr(condition) if FAULTY in frame.columns else F.expr(condition))


@dataclass(frozen=True)
class TimeSpan:
    """The transactions of `rows` from `start` to before `end`."""

    rows: DataFrame
    time: str
    clock: Clock
    options: Options
    start: Fraction | None = None
    end: Fraction | None = None

    def split(self, instant: Fraction) -> tuple["TimeSpan", "TimeSpan"]:
        cut = self._step_edge(instant)
        return replace(self, end=cut if self.end is None else min(cut, self.end)), replace(self, start=cut)

    def recent_periods(self) -> "TimeSpan":
        """What `as_of` and `lookback` keep."""
        if self.options.as_of is not None:
            return self._up_to(last_ended(self.clock, self.options))
        if not self.options.lookback:
            return self
        before = self.rows if self.end is None else self._between(self.rows, self.time, None, self.end)
        latest = latest_time(before, self.time, self.clock, self.options.partition_column)
        if latest is not None and self.options.basket:
            # The last row may belong to a basket of an earlier period.
            near = replace(self._up_to(self._period_of(latest)), end=self.end)
            latest = near._last_basket() or self._last_basket()
        return self if latest is None else self._up_to(self._period_of(latest))

    def frame(self) -> DataFrame:
        if self.start is None and self.end is None:
            return self.rows
        return self._dated().drop(_BASKET_TIME)

    def earlier_rows(self) -> DataFrame | None:
        """The rows before the start, in which `changes` finds the value that a first step is compared with."""
        return None if self.start is None else self._between(self.rows, self.time, None, self.start)

    def _step_edge(self, instant: Fraction) -> Fraction:
        return self.clock.start(self.clock.first_step_from(instant))

    def _period_of(self, instant: Fraction) -> int:
        return self.clock.position(self.clock.start(self.clock.position(instant)), Span.parse(self.options.period))

    def _up_to(self, last: int) -> "TimeSpan":
        def edge(period: int) -> Fraction:
            return self._step_edge(self.clock.start(period, Span.parse(self.options.period)))

        start = edge(last + 1 - self.options.lookback) if self.options.lookback else None
        return replace(self, start=start, end=edge(last + 1) if self.end is None else min(edge(last + 1), self.end))

    def _between(self, rows: DataFrame, time: str, start: Fraction | None, end: Fraction | None) -> DataFrame:
        return rows if start is None and end is None else kept(rows, between(rows, time, self.clock, start, end))

    def _last_basket(self) -> Fraction | None:
        return extreme_time(self._dated(), _BASKET_TIME, self.clock, "max")

    def _dated(self) -> DataFrame:
        """The rows in the span. Those of baskets also get their basket's time."""
        if not self.options.basket:
            return self._between(self._in_partitions(0), self.time, self.start, self.end)
        rows, time = self._in_partitions(DAY), quoted(self.time)
        basket = ", ".join(map(quoted, [*self.options.series, self.options.basket]))
        if rows is not self.rows:
            second = seconds(time, rows.schema[self.time].dataType)
            lasting = F.expr(f"max({second}) - min({second}) > {DAY} as long")
            if not rows.groupBy(F.expr(f"struct({basket})")).agg(lasting).where("long").isEmpty():
                rows = self.rows  # such baskets may have rows in any partition
        valid = is_value(self.time, rows.schema[self.time].dataType)
        earliest = F.expr(f"if({valid}, min({time}) over (partition by {basket}), null)")
        return self._between(rows.withColumn(_BASKET_TIME, earliest), _BASKET_TIME, self.start, self.end)

    def _in_partitions(self, margin: int) -> DataFrame:
        column = self.options.partition_column
        if not column or (self.start is None and self.end is None):
            return self.rows
        start, end = (None if at is None else at + by for at, by in ((self.start, -margin), (self.end, margin)))
        return self.rows.where(partitions_between(self.rows, column, self.clock, start, end))
