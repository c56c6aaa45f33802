"""From a typed table to rows of series, position and items, which mining/database/packing.py packs."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.clock import Clock
from intertx_spark.errors import IntertxError, listing
from intertx_spark.mining.database.fragments import InputStats
from intertx_spark.mining.database.transactions import BASKET_BITS, TIME
from intertx_spark.mining.measurements.readings import measures_of
from intertx_spark.options import Options
from intertx_spark.options.checks import check_together
from intertx_spark.prepare.positions import clock_for, numeric_position, time_position
from intertx_spark.prepare.reading_columns import number, reading_columns
from intertx_spark.prepare.recent_folders import Opener, aligned_cheaply, recent_folders
from intertx_spark.prepare.row_items import RowItems
from intertx_spark.prepare.time_column import dates_can_wait, with_derived_time, with_numbers_as_times
from intertx_spark.prepare.time_cuts import TimeSpan, kept
from intertx_spark.readers.dated_folders import DatedFolders, with_enough_folders
from intertx_spark.readers.missing_values import without_missing
from intertx_spark.readers.raw import FAULTY
from intertx_spark.readers.sources import Table, columns_looked_up, dated_folders, read
from intertx_spark.readers.types.numeric_times import may_be_dates
from intertx_spark.sql.expressions import analysed, any_of, is_value, quoted, reading_rows, users_sql
from intertx_spark.sql.zones import in_zone

_FEW_DATES = 0.1  # of the sampled times. A column of dates needs over half, which only a Spark job can tell.


def _derived(table: Table) -> Table:
    def query(rows: DataFrame) -> DataFrame:
        for name, expression in table.options.derive.items():
            with users_sql(f"derive {name}", expression):
                rows = analysed(rows.withColumn(name, F.expr(expression)))
        return without_missing(rows, table.options, table.options.derive)

    sql = table.options.derive.values()
    return replace(table, frame=in_zone(table.frame, table.options.timezone, query, sql)) if sql else table


def _filtered(table: Table) -> Table:
    if not (where := table.options.where):
        return table

    def query(rows: DataFrame) -> DataFrame:
        with users_sql("where", where):
            return analysed(kept(rows, where))

    return replace(table, frame=in_zone(table.frame, table.options.timezone, query, [where]))


@dataclass
class PreparedInput:
    """The input after derive and where, and how its rows become transactions."""

    table: Table
    frame: DataFrame
    clock: Clock | None
    known: dict[str, Any] = field(default_factory=dict)  # what is learned from the training rows: their `bins`
    earlier: DataFrame | None = None  # the rows before a cut in time
    held_out: "PreparedInput | None" = None  # the rows from holdout_from on
    until: int | None = None  # the step of the option `until`, if that is a time

    @property
    def options(self) -> Options:
        return self.table.options

    @cached_property
    def kinds(self) -> dict[str, T.DataType]:
        return {column.name: column.dataType for column in self.frame.schema}

    def kind(self, column: str) -> T.DataType:
        return self.kinds[column]

    def _numeric(self, option: str, column: str) -> T.DataType:
        if not isinstance(kind := self.kind(column), T.NumericType | T.NullType):
            raise IntertxError(f"{option} column {column!r} is of type {kind.simpleString()}, and must hold numbers.")
        return kind

    def learned(self) -> dict[str, Any]:
        """What the summary must keep for other data to be prepared alike."""
        return {"input": self.table.facts, "clock": self.clock and self.clock.saved(), **self.known}

    @property
    def naming_columns(self) -> list[str]:
        """The columns that tell series, or baskets, apart."""
        options = self.options
        if options.basket:
            return [*options.series, options.basket]
        return [*options.series] if options.dimensions else []

    def series_keys(self, columns: list[str]) -> dict[str, str]:
        """A series or basket is identified by a 128-bit hash of its columns, or by the value of one integer column."""
        if not columns:
            return {}
        if len(columns) == 1 and isinstance(self.kind(columns[0]), T.IntegralType):
            return {"series": f"bigint({quoted(columns[0])})"}
        names = ", ".join(map(quoted, columns))
        valid = " and ".join(is_value(name, self.kind(name)) for name in columns)
        first = f"xxhash64({names})"
        if self.options.basket and self.options.series:
            own = (1 << BASKET_BITS) - 1
            first = f"(xxhash64({', '.join(map(quoted, self.options.series))}) & {~own}L) | ({first} & {own}L)"
        return {"series": f"if({valid}, {first}, null)", "series_check": f"xxhash64(1, {names})"}

    def keys(self) -> dict[str, str]:
        """SQL for the columns that say which transaction a row belongs to, and what it weighs."""
        options = self.options
        keys = self.series_keys(self.naming_columns)
        if options.time and self.clock:
            position = time_position(options.time, self.kind(options.time), self.clock)
            keys["step" if options.basket else "time"] = position
        for axis, (column, size) in enumerate(options.space.items()):
            keys[f"space_{axis}"] = numeric_position(column, self._numeric("space", column), Fraction(str(size)))
        if options.weight:
            keys["weight"] = number(options.weight, self._numeric("weight", options.weight))
        return keys

    @property
    def row_items(self) -> RowItems:
        return RowItems(self.options, self.kinds)

    def _reading_keys(self) -> dict[str, str]:
        return self.keys() | ({"by": self.row_items.by} if self.options.by else {})

    def changing(self, frame: DataFrame) -> DataFrame:
        """The streams of `changes` that have a value in these rows."""
        keys = [f"{sql} as {name}" for name, sql in self._reading_keys().items() if name != "time"]
        values = ", ".join(number(column, self.kind(column)) for column in self.options.changes)
        cells = frame.selectExpr(*keys, f"posexplode(array({values})) as (measure, value)")
        return cells.where("value is not null and not isnan(value)").drop("value")

    def _with_readings(self, columns: dict[str, str]) -> DataFrame:
        options, keys = self.options, self._reading_keys()
        for measure in measures_of(options):
            self._numeric("changes" if measure.is_change else "bins", measure.column)
        readings = reading_columns(options, self.kinds)
        if self.earlier is None or not options.changes:
            return _selected(self.frame, columns | keys | readings)
        unused = {f"value_{at}": "double(null)" for at in range(len(options.bins))}
        earlier = _selected(self.earlier, keys | readings | unused | {"wanted": "false"}).dropna(subset=list(keys))
        rows = _selected(self.frame, columns | keys | readings | {"wanted": "true"})
        return rows.unionByName(earlier, allowMissingColumns=True)

    def rows(self) -> DataFrame:
        """The columns that mining/database/packing.py describes."""
        options, columns, items = self.options, self.keys(), self.row_items
        if faults := items.faulty() + ([quoted(FAULTY)] if FAULTY in self.kinds else []):
            columns["faulty"] = any_of(faults)
        if not options.makes_items:
            return _selected(self.frame, columns | {"items": items.own()})
        if own := items.as_text():
            columns["items"] = own
        return self._with_readings(columns) if options.bins or options.changes else _selected(self.frame, columns)


def _selected(frame: DataFrame, columns: dict[str, str]) -> DataFrame:
    return frame.selectExpr(*(f"{sql} as {name}" for name, sql in columns.items()))


def _clock(table: Table, time: str, trained: Any, reopen: Opener | None) -> Clock:
    options = table.options
    clock = clock_for(table.frame, time, options)
    if trained and trained.step != clock.step and not options.basket:
        raise IntertxError(f"time column {time!r} is of another type than in the training data. Cast it to match.")
    if trained and (trained.step, trained.zoned) == (clock.step, clock.zoned):
        return trained
    return aligned_cheaply(clock, table, time, reopen)


@reading_rows()
def prepare(
    spark: SparkSession, source: Any, options: Options, learned: dict[str, Any] | None = None, dates_later: bool = False
) -> PreparedInput:
    """`learned` is the summary of the run that this data must be prepared like.

    `dates_later` saves a job: the caller will call `as_dates` once it has loaded the times.
    """
    recent = options.time and (options.as_of is not None or options.lookback)
    folders = dated_folders(spark, source, options, options.partition_column) if recent else None
    attempt = partial(prepare_folders, spark, source, options, learned, dates_later=dates_later)
    return with_enough_folders(folders and recent_folders(folders, options), attempt)


def prepare_folders(
    spark: SparkSession,
    source: Any,
    options: Options,
    learned: dict[str, Any] | None,
    folders: DatedFolders | None,
    dates_later: bool = False,
) -> PreparedInput:
    """One attempt of `with_enough_folders`."""

    def opened(chosen: DatedFolders | None) -> Table:
        trained = (learned or {}).get("options", {})
        table = read(spark, source, options, learned and learned["input"], trained.get("encoding"), chosen)
        # `predict` has its own use for partition_column.
        check_together(replace(table.options, partition_column=None) if learned else table.options)
        with columns_looked_up(table.facts):
            table = _filtered(with_derived_time(_derived(table), learned))
        return table if dates_later and dates_can_wait(table.options) else with_numbers_as_times(table, learned)

    return _cut(opened(folders), learned, opened)


@reading_rows()
def as_dates(prepared: PreparedInput, stats: InputStats) -> PreparedInput | None:
    """The input with dates for times, if it was loaded with numbers that turn out to be yyyyMMdd."""
    if not (dates_can_wait(prepared.options) and may_be_dates(stats.first_step, stats.last_step)):
        return None
    if (
        not prepared.options.basket
        and np.mean([may_be_dates(t, t) for t in stats.sample.keys[TIME].tolist()]) < _FEW_DATES
    ):
        return None
    table = with_numbers_as_times(prepared.table, None)
    return None if table is prepared.table else _cut(table, None)


def _cut(table: Table, learned: dict[str, Any] | None, reopen: Opener | None = None) -> PreparedInput:
    """Sets the clock, and cuts the rows in time."""
    frame, options = table.frame, table.options
    if not (options.items or options.makes_items):
        columns = listing(name for name in frame.columns if name != FAULTY)
        is_csv = table.facts.get("format") == "csv"
        raise IntertxError(
            f"Give items, or make them with categories, flags, bins or changes. The columns are: {columns}."
            + (" If those are the items of a first basket, use format=baskets." if is_csv else "")
        )
    known = {"bins": learned["bins"]} if learned and "bins" in learned else {}
    if not options.time:
        return PreparedInput(table, frame, None, known)
    clock = _clock(table, options.time, learned and Clock.restore(learned["clock"]), reopen)
    whole = TimeSpan(clock, options, table=table)
    until = whole.until
    if learned:  # a model's `until` must not cut off the later data that it is applied to
        return PreparedInput(table, frame, clock, known, until=until)

    def part(span: TimeSpan, last_step: int | None) -> PreparedInput:
        rows = PreparedInput(table, span.frame(), clock, known, until=last_step)
        return replace(rows, earlier=span.earlier_rows(rows.changing))

    training, later = whole.training_and_held_out()
    training, held_out = training.recent_periods(), part(later, until) if later else None
    if until is not None and training.end is not None:
        until = min(until, clock.position(training.end) - 1)
    return replace(part(training, until), held_out=held_out)
