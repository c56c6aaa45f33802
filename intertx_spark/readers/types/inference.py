"""Chooses a conversion for each text column that needs a type. A value that then does not parse is an error."""

import shlex
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any

from pyspark.sql.types import DateType, NullType, NumericType, StringType, TimestampNTZType, TimestampType

from intertx_spark.clock import Span
from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.dated_folders import TooFewRowsError
from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.roles import Role, only_compared_with_words
from intertx_spark.readers.types import dates, numerals, numeric_times
from intertx_spark.readers.types.converting import NORMAL_TEXT, Conversion, as_text
from intertx_spark.readers.types.decimal_marks import DecimalMarks
from intertx_spark.readers.types.parsed_in_sql import ParsedInSql
from intertx_spark.readers.types.sampling import BOOLEAN, first_values, scan_values
from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.regexes import fits

_ORDERS = (dates.DAY_FIRST, dates.MONTH_FIRST)


class TypeInferrer:
    """Chooses conversions that do not depend on the order of the rows.

    A column's first values decide only if no later value could change the choice. Otherwise the column is scanned.
    """

    def __init__(self, raw: RawInput, options: Options, roles: dict[str, Role], known: dict[str, Any]) -> None:
        self.raw, self.options, self.roles, self.known = raw, options, roles, known
        named = (options.time_format or "").lower()
        self.pattern = None if named in ("", *_ORDERS, *numeric_times.EPOCHS) else options.time_format
        self._given_order = named if named in _ORDERS else None
        self._parsed_in_sql = ParsedInSql(options, self.pattern)
        self.step = Span.parse(options.step) if options.step else None
        self._seen_whole: set[str] = set()  # the columns of which every kind of value is known
        self._complete: set[str] = set()  # those of them that are short enough to be all in the sample
        self._marks = DecimalMarks(raw, options.reader_options, known.get("decimal"))
        self.types = {field.name: field.dataType for field in raw.frame.schema}

    def conversions(self) -> dict[str, Conversion]:
        if self.pattern:
            dates.check_pattern(self.raw.frame.sparkSession, self.pattern)
        chosen = {name: self._conversion(name, role) or self._text(name, role) for name, role in self.roles.items()}
        return {name: conversion for name, conversion in chosen.items() if conversion}

    def _conversion(self, name: str, role: Role) -> Conversion | None:
        kind = self.types[name]
        if Role.TIME in role and self.pattern and isinstance(kind, StringType | NumericType):
            expected = f"a time in the time_format {self.pattern!r}. Correct the value or the pattern."
            return Conversion(dates.pattern_type(self.pattern), dates.by_pattern(as_text(name), self.pattern), expected)
        if name not in self._untyped:
            self._check_type(name, role)
            return None
        values = list(self._values[name])
        if Role.TIME in role:
            return self._time(name, values)
        if Role.NUMBER in role:
            return self._number(name, values)
        return self._inferred(name, role, values)

    def _text(self, name: str, role: Role) -> Conversion | None:
        in_csv = name in self.raw.not_normal and role & (Role.KEY | Role.SQL)
        in_json = self.raw.facts.get("format") == "json" and Role.KEY in role
        return NORMAL_TEXT if (in_csv or in_json) and isinstance(self.types[name], StringType) else None

    def _check_type(self, name: str, role: Role) -> None:
        kind = self.types[name]
        times = DateType | TimestampType | TimestampNTZType
        for needed, allowed, what in [(Role.TIME, NumericType | times, "times"), (Role.NUMBER, NumericType, "numbers")]:
            if needed in role and not isinstance(kind, allowed):
                raise IntertxError(
                    f"Column {name!r} must hold {what}, but its type is {kind.simpleString()}. "
                    "Name another column, or make one with derive."
                )

    @cached_property
    def _untyped(self) -> list[str]:
        """The text columns whose type depends on their values."""
        wanted = Role.TIME | Role.NUMBER | (Role.SQL if self.raw.untyped else Role(0))
        return [
            name
            for name, role in self.roles.items()
            if role & wanted and isinstance(self.types[name], StringType | NullType)
            if not (Role.TIME in role and self.pattern and isinstance(self.types[name], StringType))
            if role & (Role.TIME | Role.NUMBER) or not self._parsed_in_sql.only(name)
        ]

    @cached_property
    def _values(self) -> dict[str, Counter[str]]:
        """Values that stand for the column's, each with the number of shapes that it stands for."""
        values, complete = first_values(self.raw, self._untyped)
        undecided = [
            name for name in self._untyped if name not in complete and not self._decided(name, [*values[name]])
        ]
        self._complete, self._seen_whole = complete, complete | set(undecided)
        return values | (scan_values(self.raw, undecided) if undecided else {})

    def _decided(self, name: str, values: list[str]) -> bool:
        """Whether no later value could change the column's conversion. It may still fail to parse."""
        role = self.roles[name]
        if not role & (Role.TIME | Role.NUMBER):
            text = not all(numerals.marks(value) or dates.is_date(value) or fits(BOOLEAN, value) for value in values)
            return Role.ITEM in role or (text and only_compared_with_words(self.options, name))
        if Role.TIME in role and (found := [value for value in values if dates.is_date(value)]):
            return self._dates_decided(role, found)
        if Role.SQL in role or not any(map(numerals.marks, values)):
            return False
        if Role.TIME in role and self._orders_within_steps and all(fits(numerals.INTEGER, value) for value in values):
            return False  # later fractions would count
        return bool(self._marks.given or numerals.proven_mark(values)) or not self._marks.comma_possible

    def _dates_decided(self, role: Role, values: list[str]) -> bool:
        if not self._order(values) and any(map(dates.is_year_last, values)):
            return False
        kind = dates.DateFormat.of(values, None).type
        if kind == "date" and (Role.SQL in role or (self.options.basket and not self.step)):
            return False  # a later time of day would change what the SQL sees, or the default step
        # Later zones change nothing in UTC. With dates and no step, a later time of day is an error.
        return kind == "timestamp" or self.options.timezone == "UTC" or (kind == "date" and not self.step)

    @property
    def _orders_within_steps(self) -> bool:
        return bool(self.options.changes or {"first", "last"} & set(self.options.aggregate.values()))

    def _inferred(self, name: str, role: Role, values: list[str]) -> Conversion | None:
        """For a column that only SQL needs typed. It stays text unless nothing is lost."""
        identifies = role & (Role.ITEM | Role.KEY)
        shapes, found = self._values[name], list(filter(dates.is_date, values))
        # Dates left as text for one stray value would be compared letter by letter, so that value is an error.
        mostly_dates = 2 * sum(shapes[value] for value in found) > shapes.total()
        if Role.ITEM not in role and mostly_dates and not only_compared_with_words(self.options, name):
            self._parsed_in_sql.check_may_be_date(name)
            return self._date(name, found)
        if identifies:
            return None
        if values and all(fits(BOOLEAN, value) for value in values):
            return Conversion("boolean", f"try_cast({as_text(name)} AS boolean)")
        numeric = all(numerals.marks(value) and not fits(numerals.CODE, value) for value in values)
        return self._number(name, values) if Role.ARITHMETIC in role or (values and numeric) else None

    def _time(self, name: str, values: list[str]) -> Conversion:
        found = [value for value in values if dates.is_date(value)]
        unit, first = numeric_times.span_unit(self.options), self.raw.sample.get(name)
        numeric = any(map(numerals.marks, values)) or (not values and unit in (None, "number"))
        if found or not numeric:
            return self._date(name, found)
        if first and not unit and not any(map(numeric_times.LIKE_A_DATE.fullmatch, first)):
            self.raw.facts[numeric_times.FACT] = numeric_times.PLAIN  # which spares a job that would look for dates
        return self._number(name, values)

    def _number(self, name: str, values: list[str]) -> Conversion:
        numbers = [value for value in values if numerals.marks(value)]
        mark = self._marks.of(numbers)
        if not mark and (unclear := next((value for value in numbers if "," in value), None)):
            raise TooFewRowsError(
                f"Column {name!r} has numbers such as {unclear!r}, whose comma may mark thousands or decimals. "
                "Name the decimal mark in reader_options: decimal=. or decimal=,"
            )
        mark = mark or "."
        expected = f"a number with {mark!r} as the decimal mark. Correct the value, or leave it blank."
        if name in (*self.options.bins, *self.options.changes):
            expected += " If it means no value, add it to missing."
        role = self.roles[name]
        # A fraction in a time column may be rounded down, where only its whole step counts.
        whole_steps = Role.TIME in role and (not self.step or self.step.size.denominator == 1)
        rounds = whole_steps and not (role & (Role.SQL | Role.NUMBER) or self._orders_within_steps)
        integers = all(fits("-?[0-9]{1,19}" if whole_steps else numerals.INTEGER, value) for value in numbers)
        # No double holds a count of nanoseconds, and no step is as short as the fraction of such a long count.
        epoch = Role.TIME in role and numeric_times.span_unit(self.options) not in (None, "number")
        long_counts = epoch and numbers and all(fits("[0-9]{12,19}", value) for value in numbers)
        if long_counts or (integers and name in self._seen_whole) or (rounds and name not in self._complete):
            return self._bare_cast(name, "bigint", numerals.INTEGER) or Conversion(
                "bigint", numerals.as_integer(as_text(name), mark), expected
            )
        return Conversion("double", numerals.as_double(as_text(name), mark), expected, mark=mark)

    def _bare_cast(self, name: str, kind: str, pattern: str) -> Conversion | None:
        """A cast alone, if it reads every value. Unlike a regular expression, it lets Spark push filters down."""
        if name not in self.raw.complete:
            return None
        values = [value for value in self.raw.sample[name] if value]
        if not all(fits(pattern, value) for value in values) or (kind == "date" and not all(map(dates.exists, values))):
            return None
        return Conversion(kind, f"try_cast({as_text(name)} AS {kind})")

    def _date(self, name: str, values: list[str]) -> Conversion:
        order = self._order(values) or self.known.get("date_order")
        if not order and (unclear := next(filter(dates.order_matters, values), None)):
            raise TooFewRowsError(
                f"Column {name!r} has dates such as {unclear!r}, and all of them fit both day-first and month-first. "
                "Say which with time_format (--time-format day-first or --time-format month-first)."
            )
        if values and (plain := self._bare_cast(name, "date", dates.ISO_DATE)):
            return plain
        only_common = name in self._seen_whole and all(map(dates.is_common, values))
        style = replace(dates.DateFormat.of(values, order), only_common=only_common)
        is_time = Role.TIME in self.roles[name]
        partly_seen = is_time and name not in self._complete
        expected = (
            f"a {f'{order} date' if order else 'date'} or time that can be read. "
            "Correct the value, or give time_format: day-first, month-first or a pattern such as 'dd/MM/yyyy HH:mm'."
        )
        if is_time and not values and self._values[name]:
            expected = f"a date or time that can be read. {self._advice_for_unread(name)}"
        if style.type == "date" and is_time and self.step:
            unseen_clocks = name not in self._seen_whole or (not values and self.step.unit == "second")
            style = replace(style, type="timestamp_ntz") if unseen_clocks else style
        elif style.type == "date" and name not in self._seen_whole:
            expected += " If it has a time of day, give step, such as 1h or 1d."
        # Had dates of another format come first, the sample would have shown no order of day and month. So that the
        # order of the rows does not matter, such a mix is always refused.
        if partly_seen and not self.options.time_format and order != self.known.get("date_order"):
            style = replace(style, only_year_last=True)
            expected += " A long column that mixes spellings of dates needs the order given."
        options, sql = self.options, style.parsed(as_text(name), self.options.timezone)
        if partly_seen and not (options.where or options.holdout_from or options.as_of or options.lookback):
            # In a projection, Spark evaluates a repeated expression once, in a method of its own. That keeps this long
            # one out of the scan's method, which the JVM compiles only up to 8,000 bytes. A filter would copy both.
            sql = f"greatest({sql}, {sql})"
        return Conversion(style.type, sql, expected, order)

    def _advice_for_unread(self, name: str) -> str:
        """For a time column with no value that is understood, where correcting values is no way out."""
        if all(map(dates.is_clock, self._values[name])):
            joined = shlex.quote(f'ts=concat(Date, " ", {quoted(name)})')
            return f"It has no date. If column Date has that, give derive={joined} and time=ts."
        with_year = shlex.quote(f'ts=concat("2024 ", {quoted(name)})')
        return (
            "Give its spelling as time_format, a pattern such as 'dd/MM/yyyy HH:mm'. If it has no year, add one with "
            f"derive={with_year} and time=ts."
        )

    def _order(self, values: list[str]) -> str | None:
        if self.pattern:
            return dates.proven_order(values) or dates.pattern_order(self.pattern)
        return self._given_order or dates.proven_order(values)
