"""A table as the rows that the miner packs: series, position and items (see mining/fragments.py)."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.clock import Clock
from intertx_spark.errors import IntertxError, counted, listing
from intertx_spark.option_checks import check_together
from intertx_spark.options import Options
from intertx_spark.prepare.positions import aligned, analysis_zone, clock_for, numeric_position, time_position
from intertx_spark.prepare.sources import FAULTY, Table, read
from intertx_spark.prepare.sql import in_zone, item_text, quoted, reading_rows, users_sql
from intertx_spark.prepare.time_range import between, period_filters


def _kept(frame: DataFrame, condition: str) -> DataFrame:
    """A filter that lets faulty rows through, as it cannot judge them."""
    return frame.where(F.col(FAULTY) | F.expr(condition) if FAULTY in frame.columns else F.expr(condition))


def _derived_and_filtered(frame: DataFrame, options: Options) -> DataFrame:
    with in_zone(frame.sparkSession, options.timezone):
        for name, expression in options.derive.items():
            with users_sql(f"derive {name}", expression):
                frame = frame.withColumn(name, F.expr(expression))
        if options.where:
            with users_sql("where", options.where):
                frame = _kept(frame, options.where)
    return frame


def _is_value(column: str, kind: T.DataType) -> str:
    name = quoted(column)
    if isinstance(kind, T.FloatType | T.DoubleType):
        return f"abs({name}) < double('inf')"
    return f"{name} is not null"


@dataclass
class Prepared:
    """The input after derive and where, and how its rows become transactions."""

    table: Table
    frame: DataFrame
    clock: Clock | None
    held_out: "Prepared | None" = None  # the rows from holdout_from on

    @property
    def options(self) -> Options:
        return self.table.options

    def kind(self, column: str) -> T.DataType:
        return self.frame.schema[column].dataType

    def _numeric(self, option: str, column: str) -> T.DataType:
        if not isinstance(kind := self.kind(column), T.NumericType | T.NullType):
            raise IntertxError(f"{option} column {column!r} is of type {kind.simpleString()}, and must hold numbers.")
        return kind

    def between(self, start: Fraction | None, end: Fraction | None) -> "Prepared":
        assert self.options.time and self.clock
        condition = between(self.frame, self.options.time, self.clock, start, end)
        return Prepared(self.table, _kept(self.frame, condition), self.clock)

    def learned(self) -> dict[str, Any]:
        """What the summary must keep for other data to be prepared alike."""
        return {"input": self.table.facts, "clock": self.clock and self.clock.saved()}

    @property
    def naming_columns(self) -> list[str]:
        """The columns that tell series, or baskets, apart."""
        options = self.options
        return [*options.series, options.basket] if options.basket else [*options.series] * bool(options.dimensions)

    def series_keys(self, columns: list[str]) -> dict[str, str]:
        """128 bits of hash name a series or basket, so that no table of names is needed. One integer names itself."""
        if not columns:
            return {}
        if len(columns) == 1 and isinstance(self.kind(columns[0]), T.IntegralType):
            return {"series": f"bigint({quoted(columns[0])})"}
        names, sound = (
            ", ".join(map(quoted, columns)),
            " and ".join(_is_value(name, self.kind(name)) for name in columns),
        )
        return {"series": f"if({sound}, xxhash64({names}), null)", "series_check": f"xxhash64(1, {names})"}

    def keys(self) -> dict[str, str]:
        """SQL for the columns that say which transaction a row belongs to, and what it weighs."""
        options = self.options
        keys = self.series_keys(self.naming_columns)
        if options.time and self.clock:
            keys["step" if options.basket else "time"] = time_position(
                options.time, self.kind(options.time), self.clock
            )
        for axis, (column, size) in enumerate(options.space.items()):
            keys[f"space_{axis}"] = numeric_position(column, self._numeric("space", column), Fraction(str(size)))
        if options.weight:
            self._numeric("weight", options.weight)
            weight = f"double(string({quoted(options.weight)}))"
            keys["weight"] = f"if({weight} >= 0 and {weight} < double('inf'), {weight}, null)"
        return keys

    @property
    def item_type(self) -> T.DataType:
        kind = self.kind(self.options.items[0])
        kind = kind.elementType if isinstance(kind, T.ArrayType) else kind
        return kind if isinstance(kind, T.IntegralType) else T.StringType()

    def items(self) -> str:
        column = self.options.items[0]
        kind, item = self.kind(column), self.item_type.simpleString()
        element = kind.elementType if isinstance(kind, T.ArrayType) else kind
        if isinstance(element, T.ArrayType | T.MapType | T.StructType | T.BinaryType):
            raise IntertxError(
                f"items column {column!r} is of type {kind.simpleString()}. It must hold text or numbers, one in a row "
                "or an array of them: make such a column with derive."
            )
        if isinstance(element, T.FloatType | T.DoubleType):
            one = kind == element
            return (
                item_text(quoted(column), kind)
                if one
                else f"transform({quoted(column)}, x -> {item_text('x', element)})"
            )
        return f"cast({quoted(column)} as {f'array<{item}>' if isinstance(kind, T.ArrayType) else item})"

    def rows(self) -> DataFrame:
        columns = {**self.keys(), "items": self.items()}
        if FAULTY in self.frame.columns:
            columns["faulty"] = quoted(FAULTY)
        with in_zone(self.frame.sparkSession, analysis_zone(self.clock)):
            return self.frame.selectExpr(*(f"{sql} as {name}" for name, sql in columns.items()))

    def explain_fault(self) -> IntertxError:
        """Why some rows have no transaction. It reads the input again."""
        if error := self.table.explain_fault():
            return error
        options, keys = self.options, self.keys()
        positions = dict(
            zip(
                options.dimensions,
                (sql for key, sql in keys.items() if key[:4] in ("time", "step", "spac")),
                strict=True,
            )
        )
        roles = {options.time: "time", options.basket: "basket"} | dict.fromkeys(options.space, "space")
        for column in [*options.dimensions, *options.series, *filter(None, [options.basket])]:
            sound = _is_value(column, self.kind(column))
            if rows := self.frame.where(f"not coalesce({sound}, false)").count():
                return IntertxError(
                    f"{roles.get(column, 'series')} column {column!r} is null, NaN or infinite in "
                    f'{counted(rows, "row")}. Fill them in, or drop them with where="{sound}".'
                )
        for column, position in positions.items():
            if rows := self.frame.where(f"{position} is null").count():
                return IntertxError(
                    f"Column {column!r} lies over 2^61 steps from zero in {counted(rows, 'row')}. Use larger steps."
                )
        rows = self.frame.where(f"{keys['weight']} is null").count()
        return IntertxError(
            f"weight column {options.weight!r} is null, negative or not finite in {counted(rows, 'row')}. "
            f'Fill them in, or drop them with where="{keys["weight"].removeprefix("if(").split(",")[0]}".'
        )


def _clock(frame: DataFrame, time: str, options: Options, trained: Any) -> Clock:
    clock = clock_for(frame, time, options)
    if trained and trained.step != clock.step and not options.basket:
        raise IntertxError(f"time column {time!r} is of another type than in the training data. Cast it to match.")
    if trained and (trained.step, trained.zoned) == (clock.step, clock.zoned):
        return trained
    return aligned(clock, frame, time, options)


@reading_rows()
def prepare(spark: SparkSession, source: Any, options: Options, learned: dict[str, Any] | None = None) -> Prepared:
    """`learned` is the summary of the run that this data must be prepared like."""
    table = read(spark, source, options, learned and learned["input"])
    options = table.options
    check_together(options)
    frame = _derived_and_filtered(table.frame, options)
    if not options.items:
        columns = listing(name for name in frame.columns if name != FAULTY)
        raise IntertxError(f"Give items, the column that holds the items. The columns are: {columns}.")
    if not options.time:
        return Prepared(table, frame, None)
    clock = _clock(frame, options.time, options, learned and Clock.restore(learned["clock"]))
    prepared = Prepared(table, frame, clock)
    if options.holdout_from is not None:
        split = clock.read("holdout_from", options.holdout_from)
        prepared = replace(prepared.between(None, split), held_out=prepared.between(split, None))
        frame = prepared.frame
    if options.as_of is not None or options.lookback:
        on_time, on_partitions = period_filters(frame, options.time, clock, options)
        for condition in on_time:
            frame = _kept(frame, condition)
        for condition in on_partitions:
            frame = frame.where(condition)
    return replace(prepared, frame=frame)
