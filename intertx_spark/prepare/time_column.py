"""The readings of a time column that must wait for `derive` and `where`: derived text, and numbers that are times."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import types as T

from intertx_spark.clock import DAY, Clock
from intertx_spark.options import Options
from intertx_spark.readers.raw import FAULTY, RawInput, RowCheck
from intertx_spark.readers.roles import Role
from intertx_spark.readers.sources import Table
from intertx_spark.readers.types import numeric_times
from intertx_spark.readers.types.converting import Conversion, converted
from intertx_spark.readers.types.inference import TypeInferrer
from intertx_spark.readers.types.numeric_times import DATES, EPOCHS, FACT, PLAIN, NumericTime


def _converted(table: Table, time: str, conversion: Conversion, checks: list[RowCheck]) -> Table:
    """The table with another time column. Rows that were FAULTY stay so, and are explained first."""
    earlier = [RowCheck(FAULTY, "''", lambda *_: "")] if FAULTY in table.frame.columns else []
    raw = RawInput(table.frame, {}, earlier + checks)
    frame, all_checks = converted(raw, {time: conversion})
    own = all_checks[len(earlier) :]
    return replace(table, frame=frame, explain_fault=lambda: table.explain_fault() or raw.explain(own))


def _was_numeric(learned: dict[str, Any] | None) -> bool:
    return bool(learned and Clock.restore(learned["clock"]).numeric)


def with_derived_time(table: Table, learned: dict[str, Any] | None) -> Table:
    """Reads a derived time column as one of the input would be read."""
    options, time = table.options, table.options.time
    if not time or time not in options.derive:
        return table
    kind = table.frame.schema[time].dataType
    # Any other pattern is there for the columns that the number is made from.
    spelled = re.fullmatch("[yMdHmsS]+", options.time_format or "") and not _was_numeric(learned)
    if not (isinstance(kind, T.StringType) or (spelled and isinstance(kind, T.NumericType))):
        return table
    known = learned["input"] if learned else {}
    conversion = TypeInferrer(RawInput(table.frame, {}), options, {time: Role.TIME}, known).conversions()[time]
    order = {"date_order": conversion.order} if conversion.order else {}
    return _converted(replace(table, facts=order | table.facts), time, conversion, [])


def with_numbers_as_times(table: Table, learned: dict[str, Any] | None) -> Table:
    """Reads epoch numbers and yyyyMMdd. A model's new data is read as its training data was."""
    options, time = table.options, table.options.time
    if not time or not isinstance(table.frame.schema[time].dataType, T.NumericType):
        return table
    given = numeric_times.given_epoch(options)
    if not given and (_was_numeric(learned) or numeric_times.span_unit(options) == "number"):
        return table
    known = (learned["input"] if learned else table.facts).get(FACT)
    chosen = given or known or numeric_times.inferred_format(table.frame, time, options)
    if chosen == PLAIN:
        return table
    reading = NumericTime(time, chosen, bool(given), options.where)
    conversion = Conversion("date" if chosen == DATES else "timestamp", reading.sql)
    return _converted(replace(table, facts=table.facts | {FACT: chosen}), time, conversion, [reading.check])


def dates_can_wait(options: Options) -> bool:
    """Whether a time of numbers may be loaded as it is, to be searched for dates only if its range allows them."""
    cuts = options.holdout_from, options.as_of, options.lookback
    uncut = all(cut is None for cut in cuts) and options.until in ("own", "end")
    return uncut and not (numeric_times.span_unit(options) or options.time_format)


def day_in_where(facts: dict[str, Any], day: np.datetime64) -> str:
    """SQL to compare the time column with in `where`, which sees numbers before they are read as times."""
    if facts.get(FACT) in EPOCHS:
        return str(int(day.astype(np.int64)) * DAY * EPOCHS[facts[FACT]])
    return str(day).replace("-", "") if facts.get(FACT) == DATES else f'"{day}"'
