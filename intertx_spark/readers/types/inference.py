"""Gives real types to the columns that need them. Nothing is guessed: what does not parse is a flaw."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, NullType, NumericType, StringType, TimestampNTZType, TimestampType

from intertx_spark.clock import Span
from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.roles import Role, only_compared_with_words
from intertx_spark.readers.types import dates, numerals
from intertx_spark.sql.expressions import is_transient, literal, quoted, trace_of
from intertx_spark.sql.regexes import fits, matches

_SAMPLE_ROWS = 1000
_ORDERS = (dates.DAY_FIRST, dates.MONTH_FIRST)
_BOOLEAN = "(?i:true|false)"
# A value's shape keeps the characters that tell a day from a month or a code from a number, and blurs later digits.
_KEPT, _DIGITS, _BLURRED = 6, "0123456789", "1111111111"
_BLUR = str.maketrans(_DIGITS, _BLURRED)


@dataclass(frozen=True)
class Conversion:
    type: str
    sql: str
    expected: str = ""  # completes "which is not ...". Empty when every value is known to parse
    order: str | None = None
    mark: str | None = None


# Keys are hashed, and filters applied, before the items get their normal form.
NORMAL_TEXT = Conversion("string", "")


def as_text(name: str) -> str:
    return f"trim(CAST({quoted(name)} AS string))"


def _representatives(values: Collection[str]) -> Counter[str]:
    """One value of each shape, missing values left out."""
    shapes = {value[:_KEPT] + value[_KEPT:].translate(_BLUR): value for value in sorted(values, reverse=True)}
    return Counter(sorted(value for value in shapes.values() if value.upper() not in numerals.MISSING))


class TypeInferrer:
    """Chooses conversions that do not depend on the order of the rows.

    The first values decide only where they prove the choice, or where one conversion suits whatever follows.
    Otherwise one pass surveys the whole column.
    """

    def __init__(self, raw: RawInput, options: Options, roles: dict[str, Role], known: dict[str, Any]) -> None:
        self.raw, self.options, self.roles, self.known = raw, options, roles, known
        self.pattern = None if (options.time_format or "").lower() in ("", *_ORDERS) else options.time_format
        self.step = Span.parse(options.step) if options.step else None
        self._seen_whole: set[str] = set()  # the columns of which every kind of value is known
        self._complete: set[str] = set()  # those of them that are short enough to be all in the sample
        self.types = {field.name: field.dataType for field in raw.frame.schema}

    def conversions(self) -> dict[str, Conversion]:
        if self.pattern:
            self._check_pattern(self.pattern)
        chosen = {name: self._conversion(name, role) or self._text(name, role) for name, role in self.roles.items()}
        return {name: conversion for name, conversion in chosen.items() if conversion}

    def _conversion(self, name: str, role: Role) -> Conversion | None:
        kind = self.types[name]
        if Role.TIME in role and self.pattern and isinstance(kind, StringType | NumericType):
            expected = f"a time in the time_format {self.pattern!r}. Correct the value or the pattern."
            return Conversion(dates.pattern_type(self.pattern), dates.by_pattern(as_text(name), self.pattern), expected)
        if name not in self._open:
            self._check_type(name, role)
            return None
        values = list(self._values[name])
        if Role.TIME in role:
            return self._time(name, values)
        if Role.NUMBER in role:
            return self._number(name, values)
        return self._inferred(name, role, values)

    def _text(self, name: str, role: Role) -> Conversion | None:
        in_csv = name in self.raw.beyond_ascii and role & (Role.KEY | Role.SQL)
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
    def _open(self) -> list[str]:
        """The text columns whose type depends on their values."""
        wanted = Role.TIME | Role.NUMBER | (Role.SQL if self.raw.untyped else Role(0))
        return [
            name
            for name, role in self.roles.items()
            if role & wanted and isinstance(self.types[name], StringType | NullType)
            if not (Role.TIME in role and self.pattern and isinstance(self.types[name], StringType))
        ]

    @cached_property
    def _values(self) -> dict[str, Counter[str]]:
        """Values that stand for the column's, each with the number of shapes that it stands for."""
        sample, complete = self.raw.sample, self.raw.complete
        if not sample.keys() >= set(self._open):
            rows = self.raw.frame.selectExpr(*map(as_text, self._open)).take(_SAMPLE_ROWS)
            sample = {name: {row[at] or "" for row in rows} for at, name in enumerate(self._open)}
            complete = set(self._open if len(rows) < _SAMPLE_ROWS else [])
        values = {name: _representatives(sample[name]) for name in self._open}
        unsettled = [name for name in self._open if name not in complete and not self._settled(name, [*values[name]])]
        self._complete, self._seen_whole = complete, complete | set(unsettled)
        return values | (self._survey(unsettled) if unsettled else {})

    def _settled(self, name: str, values: list[str]) -> bool:
        """Whether no later value could change the column's conversion, but at most be a flaw."""
        role = self.roles[name]
        if not role & (Role.TIME | Role.NUMBER):
            text = not all(numerals.marks(value) or dates.is_date(value) or fits(_BOOLEAN, value) for value in values)
            return Role.ITEM in role or (text and only_compared_with_words(self.options, name))
        if Role.TIME in role and (found := [value for value in values if dates.is_date(value)]):
            return self._dates_settled(role, found)
        if Role.SQL in role or not any(map(numerals.marks, values)):
            return False
        if Role.TIME in role and self._orders_within_steps and all(fits(numerals.INTEGER, value) for value in values):
            return False  # later fractions would count
        return bool(self._given_mark or numerals.proven_mark(values)) or not self._mark_matters

    def _dates_settled(self, role: Role, values: list[str]) -> bool:
        if not self._order(values) and any(map(dates.is_year_last, values)):
            return False
        kind = dates.Spelling.of(values, None).type
        if kind == "date" and (Role.SQL in role or (self.options.basket and not self.step)):
            return False  # later clocks would change what the SQL sees, or the default step
        # Later zones change nothing in UTC. With dates and no step, any later clock is a flaw.
        return kind == "timestamp" or self.options.timezone == "UTC" or (kind == "date" and not self.step)

    @property
    def _orders_within_steps(self) -> bool:
        return bool(self.options.changes or {"first", "last"} & set(self.options.aggregate.values()))

    def _survey(self, names: list[str]) -> dict[str, Counter[str]]:
        """A stand-in for each kind of value in these columns, from one pass over all rows."""
        cells = ", ".join(f"{at}, {as_text(name)}" for at, name in enumerate(names))
        shape = f"concat(left(value, {_KEPT}), translate(substr(value, {_KEPT + 1}), '{_DIGITS}', '{_BLURRED}'))"
        traits = [matches("value", trait) for trait in [*numerals.TRAITS, _BOOLEAN]]
        traits += [matches("upper(value)", trait) for trait in dates.TRAITS]
        shapes = (
            self.raw.frame.selectExpr(f"stack({len(names)}, {cells}) AS (at, value)")
            .selectExpr("at", f"{shape} AS value")
            .distinct()
            .where(f"NOT {numerals.is_missing('value')}")
        )
        kinds = shapes.selectExpr("at", "value", f"array({', '.join(traits)}) AS traits").groupBy("at", "traits")
        found: dict[str, Counter[str]] = {name: Counter() for name in names}
        for at, value, count in sorted(kinds.agg(F.min("value"), F.count("value")).drop("traits").collect()):
            found[names[at]][value] = count
        return found

    def _inferred(self, name: str, role: Role, values: list[str]) -> Conversion | None:
        """For a column that only SQL needs typed. It stays text unless nothing is lost."""
        identifies = role & (Role.ITEM | Role.KEY)
        shapes, found = self._values[name], list(filter(dates.is_date, values))
        # Dates left as text for one stray value would be compared letter by letter, so that value is a flaw.
        mostly_dates = 2 * sum(shapes[value] for value in found) > shapes.total()
        if Role.ITEM not in role and mostly_dates and not only_compared_with_words(self.options, name):
            return self._date(name, found)
        if identifies:
            return None
        if values and all(fits(_BOOLEAN, value) for value in values):
            return Conversion("boolean", f"try_cast({as_text(name)} AS boolean)")
        numeric = all(numerals.marks(value) and not fits(numerals.CODE, value) for value in values)
        return self._number(name, values) if Role.ARITHMETIC in role or (values and numeric) else None

    def _time(self, name: str, values: list[str]) -> Conversion:
        found = [value for value in values if dates.is_date(value)]
        span = self.step or (Span.parse(self.options.period) if self.options.period else None)
        numeric = any(map(numerals.marks, values)) or (not values and (not span or span.unit == "number"))
        return self._number(name, values) if numeric and not found else self._date(name, found)

    def _number(self, name: str, values: list[str]) -> Conversion:
        numbers = [value for value in values if numerals.marks(value)]
        mark = self._mark(numbers)
        if not mark and (unclear := next((value for value in numbers if "," in value), None)):
            raise IntertxError(
                f"Column {name!r} has numbers such as {unclear!r}, whose comma may mark thousands or decimals. "
                "Name the decimal mark in reader_options: decimal=. or decimal=,"
            )
        mark = mark or "."
        expected = f"a number with {mark!r} as the decimal mark. Correct the value, or leave it blank."
        role = self.roles[name]
        # A fraction in a time column may be rounded down, where only its whole step counts.
        whole_steps = Role.TIME in role and (not self.step or self.step.size.denominator == 1)
        rounds = whole_steps and not (role & (Role.SQL | Role.NUMBER) or self._orders_within_steps)
        integers = all(fits("-?[0-9]{1,19}" if whole_steps else numerals.INTEGER, value) for value in numbers)
        if (integers and name in self._seen_whole) or (rounds and name not in self._complete):
            return self._plainly(name, "bigint", numerals.INTEGER) or Conversion(
                "bigint", numerals.as_integer(as_text(name), mark), expected
            )
        return Conversion("double", numerals.as_double(as_text(name), mark), expected, mark=mark)

    def _plainly(self, name: str, kind: str, pattern: str) -> Conversion | None:
        """A bare cast, where that is known to do. Spark moves no filter past a regular expression to the scan."""
        if name not in self.raw.complete:
            return None
        values = [value for value in self.raw.sample[name] if value]
        if not all(fits(pattern, value) for value in values) or (kind == "date" and not all(map(dates.exists, values))):
            return None
        return Conversion(kind, f"try_cast({as_text(name)} AS {kind})")

    @cached_property
    def _given_mark(self) -> str | None:
        given = self.options.reader_options.get("decimal")
        if given not in (None, ".", ","):
            raise IntertxError(f"decimal in reader_options must be a point or a comma, but is {given!r}.")
        return given

    @property
    def _mark_matters(self) -> bool:
        """Whether anything speaks for a decimal comma."""
        return self.raw.commas or self.known.get("decimal") == ","

    def _mark(self, values: list[str]) -> str | None:
        if mark := self._given_mark or numerals.proven_mark(values):
            return mark
        commas, points = (any(sign in value for value in values) for sign in ",.")
        if (commas or points) and self._mark_matters and self._mark_of_file:
            return self._mark_of_file
        delimiter = self.raw.facts.get("delimiter", ",")
        if commas:
            return "," if delimiter == ";" and not points else self.known.get("decimal")
        return "." if delimiter == "," else self.known.get("decimal")

    @cached_property
    def _mark_of_file(self) -> str | None:
        """The mark that most of a CSV input's cells allow alone, from one pass over all of them."""
        if "delimiter" not in self.raw.facts:
            return None
        cells = self.raw.frame.selectExpr(f"explode(array({', '.join(map(as_text, self.raw.columns))})) AS value")
        point, comma = (f"int({matches('value', numerals.NUMBER[mark])})" for mark in ".,")
        lead = cells.selectExpr(f"sum({point} - {comma})").collect()[0][0] or 0
        # In a comma-separated file, "1,5" is as likely a list as a number.
        return "." if lead > 0 else "," if lead < 0 and self.raw.facts["delimiter"] != "," else None

    def _date(self, name: str, values: list[str]) -> Conversion:
        order = self._order(values) or self.known.get("date_order")
        if not order and (unclear := next(filter(dates.order_matters, values), None)):
            raise IntertxError(
                f"Column {name!r} has dates such as {unclear!r}, and all of them fit both day-first and month-first. "
                "Say which with time_format (--time-format day-first or --time-format month-first)."
            )
        if values and (plain := self._plainly(name, "date", dates.ISO_DATE)):
            return plain
        only_common = name in self._seen_whole and all(map(dates.is_common, values))
        spelling = replace(dates.Spelling.of(values, order), only_common=only_common)
        is_time = Role.TIME in self.roles[name]
        partly_seen = is_time and name not in self._complete
        expected = (
            f"a {f'{order} date' if order else 'date'} or time that can be read. "
            "Correct the value, or give time_format: day-first, month-first or a pattern such as 'dd/MM/yyyy HH:mm'."
        )
        if spelling.type == "date" and is_time and self.step:
            unseen_clocks = name not in self._seen_whole or (not values and self.step.unit == "second")
            spelling = replace(spelling, type="timestamp_ntz") if unseen_clocks else spelling
        elif spelling.type == "date" and name not in self._seen_whole:
            expected += " If it has a time of day, give step, such as 1h or 1d."
        # Had other spellings come first, they would have told no order. So such a mix is refused in any order of rows.
        if partly_seen and not self.options.time_format and order != self.known.get("date_order"):
            spelling = replace(spelling, only_year_last=True)
            expected += " A long column that mixes spellings of dates needs the order given."
        return Conversion(spelling.type, spelling.parsed(as_text(name), self.options.timezone), expected, order)

    def _order(self, values: list[str]) -> str | None:
        if self.pattern:
            return dates.proven_order(values) or dates.pattern_order(self.pattern)
        return (self.options.time_format or "").lower() or dates.proven_order(values)

    def _check_pattern(self, pattern: str) -> None:
        problem = IntertxError(
            f"time_format is {pattern!r}. Give day-first, month-first or a Spark datetime pattern with a year, "
            "such as 'dd/MM/yyyy HH:mm' (M is the month and m the minute)."
        )
        if "%" in pattern or "y" not in pattern or ("d" in pattern and not {"M", "L"} & set(pattern)):
            raise problem
        try:
            self.raw.frame.sparkSession.sql(
                f"SELECT try_to_timestamp(t, {literal(pattern)}) FROM VALUES ('') v(t)"
            ).take(1)
        except PySparkException as error:
            if is_transient(trace_of(error)):
                raise
            raise problem from None
