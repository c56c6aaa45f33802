"""One value of each measured column for each transaction.

Spark's planner stalls on thousands of aggregates. So the measured columns are split into batches of a few, each input
row becomes one row for each batch, and the batch's values go in the columns slot_0, slot_1 and so on. With 30 means,
that is 3 rows of 12 slots, and Spark aggregates only those 12 columns.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.clock import Span
from intertx_spark.options import Options
from intertx_spark.sql.expressions import quoted

_SLOTS = 12  # for each kind of aggregate
_MERGED = {"step": "if(bool_or(step is null), null, min(step))", "faulty": "bool_or(faulty)", "rows": "sum(rows)"}


@dataclass(frozen=True)
class Measure:
    column: str
    aggregate: str
    is_change: bool


def measures_of(options: Options) -> list[Measure]:
    bins = [Measure(column, options.aggregate.get(column, "mean"), False) for column in options.bins]
    return bins + [Measure(column, options.aggregate.get(column, "last"), True) for column in options.changes]


def number(column: str, kind: T.DataType) -> str:
    """A column as doubles, with null for NaN. A float is its shortest decimal text."""
    value = f"double(string({quoted(column)}))" if isinstance(kind, T.FloatType) else f"double({quoted(column)})"
    return f"nanvl({value}, null)" if isinstance(kind, T.FloatType | T.DoubleType) else value


def _aggregated(slot: str, how: str, timed: bool) -> str:
    if how in ("first", "last"):
        end = "min" if how == "first" else "max"
        return f"{end}(if({slot} is null, null, struct(moment, {slot} as value))).value" if timed else f"{end}({slot})"
    if how in ("min", "max"):
        return f"{how}({slot})"
    # A sum's last digits depend on the order of the rows, so they are rounded off: 0.7 + 0.1 is 0.8.
    total, largest = f"{how}({slot})", f"max(abs({slot}))"
    scale = f"pow(10, 12 - floor(log10({largest})))"
    return f"if({largest} between 1e-10 and 1e12, rint({total} * {scale}) / {scale}, nanvl({total}, null))"


def _times_differ_in_a_step(kind: T.DataType, options: Options) -> bool:
    """If not, the first and last values are the least and greatest, which Spark finds without sorting."""
    if options.basket or not isinstance(kind, T.DateType | T.IntegralType):
        return True
    return options.step is not None and Span.parse(options.step) != Span.parse("1d" if kind == T.DateType() else 1)


@dataclass
class Readings:
    """A row for each transaction, `by` value and batch, with the aggregated slots. `keys` identify the transaction."""

    frame: DataFrame
    keys: list[str]
    layout: list[list[int]]  # by slot and batch: the index in `measures_of`, or -1 for an unused slot
    has_by: bool

    @staticmethod
    def of(frame: DataFrame, keys: dict[str, str], by: str, options: Options) -> "Readings":
        """`keys` has the SQL of each key."""
        measures, kinds = measures_of(options), {field.name: field.dataType for field in frame.schema}
        slots: list[tuple[str, list[int]]] = []
        by_aggregate = sorted(range(len(measures)), key=lambda at: measures[at].aggregate)
        for how, alike in groupby(by_aggregate, key=lambda at: measures[at].aggregate):
            numbers = list(alike)
            slots += [(how, numbers[first::_SLOTS]) for first in range(min(len(numbers), _SLOTS))]
        batches = max(len(numbers) for _, numbers in slots)
        layout = [numbers + [-1] * (batches - len(numbers)) for _, numbers in slots]
        values = [*(number(measure.column, kinds[measure.column]) for measure in measures), "double(null)"]
        selects = [
            [f"{batch} as batch", *(f"{values[numbers[batch]]} as slot_{slot}" for slot, numbers in enumerate(layout))]
            for batch in range(batches)
        ]
        structs = ", ".join(f"struct({', '.join(select)})" for select in selects)
        time = options.time
        moment = [f"{quoted(time)} as moment"] if time and _times_differ_in_a_step(kinds[time], options) else []
        placed = [f"{sql} as {name}" for name, sql in {**keys, "by": by}.items()]
        columns = [*placed, *moment, *(selects[0] if batches == 1 else [f"inline(array({structs}))"])]
        rows = frame.selectExpr(*columns)
        merged = [F.expr(_MERGED[name]).alias(name) for name in keys if name in _MERGED]
        merged += [
            F.expr(_aggregated(f"slot_{at}", how, bool(moment))).alias(f"slot_{at}")
            for at, (how, _) in enumerate(slots)
        ]
        constant = ([] if options.by else ["'' as by"]) + (["0 as batch"] if batches == 1 else [])
        grouping = (
            [name for name in keys if name not in _MERGED] + ["by"] * bool(options.by) + ["batch"] * (batches > 1)
        )
        # Where Spark must sort to aggregate, it is quick only if the first key tells most rows apart.
        grouping.sort(key=lambda name: name != "time")
        aggregated = rows.groupBy(*grouping).agg(*merged).selectExpr("*", *constant)
        return Readings(aggregated, list(keys), layout, bool(options.by))

    def prefixed(self, name: str) -> str:
        return f"concat(by, '.', {name})" if self.has_by else name

    def slots_of(self, measures: Collection[int]) -> list[int]:
        return [slot for slot, numbers in enumerate(self.layout) if any(number in measures for number in numbers)]

    def long(self, measures: Collection[int]) -> DataFrame:
        """The keys, `by`, `measure` and `value`, for each of these measures that has a value."""
        numbers = {
            slot: ", ".join(str(n if n in measures else -1) for n in self.layout[slot])
            for slot in self.slots_of(measures)
        }
        cells = ", ".join(
            f"struct(array({table})[batch] as measure, slot_{slot} as value)" for slot, table in numbers.items()
        )
        rows = self.frame.selectExpr(*self.keys, "by", f"inline(array({cells}))")
        return rows.where("measure >= 0 and value is not null")
