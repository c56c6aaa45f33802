"""Numbers that stand for times: counts since 1970, and dates such as 20240131."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from pyspark.sql import DataFrame

from intertx_spark.clock import Span
from intertx_spark.errors import IntertxError, where_advice
from intertx_spark.options import Options
from intertx_spark.readers.raw import RowCheck
from intertx_spark.readers.types.sampling import SAMPLE_ROWS
from intertx_spark.sql.expressions import quoted

FACT = "time_numbers"  # among the input's facts: PLAIN, DATES or one of EPOCHS
PLAIN, DATES = "plain", "yyyyMMdd"
EPOCHS = {"epoch-s": 1, "epoch-ms": 10**3, "epoch-us": 10**6, "epoch-ns": 10**9}  # counts in a second
LIKE_A_DATE = re.compile("(?:1[7-9]|2[01])[0-9]{6}(?:[.,]0*)?")
_FIRST_DATE, _LAST_DATE = 17000101, 21991231
_LIKELY_SECONDS = (631_152_000, 4_133_980_800)  # the years 1990 to 2100
_POSSIBLE_SECONDS = (-62_135_596_800, 253_402_300_800)  # the years 1 to 9999
_DIGIT_PATTERNS = {"yyyyMMddHH": "%Y%m%d%H", "yyyyMMddHHmm": "%Y%m%d%H%M", "yyyyMMddHHmmss": "%Y%m%d%H%M%S"}


def given_epoch(options: Options) -> str | None:
    name = (options.time_format or "").lower()
    return name if name in EPOCHS else None


def span_unit(options: Options) -> str | None:
    """The unit of the step, or else of the period."""
    span = options.step or options.period
    return Span.parse(span).unit if span else None


def may_be_dates(least: float, greatest: float) -> bool:
    return least <= _LAST_DATE and greatest >= _FIRST_DATE


@dataclass(frozen=True)
class NumericTime:
    """How a column of numbers is read as times."""

    column: str
    format: str  # DATES or one of EPOCHS
    given: bool = False  # by the user, so that any year will do
    where: str | None = None  # the user's own, which advice must keep

    @property
    def _in_range(self) -> str:
        value = quoted(self.column)
        if self.format == DATES:
            return f"{value} between {_FIRST_DATE} and {_LAST_DATE}"
        low, high = (end * EPOCHS[self.format] for end in (_POSSIBLE_SECONDS if self.given else _LIKELY_SECONDS))
        return f"{value} >= {low} and {value} < {high}"

    @property
    def sql(self) -> str:
        """The time, or null."""
        value = quoted(self.column)
        if self.format == DATES:
            parts = ", ".join(f"string(bigint({value}) {part})" for part in ("div 10000", "div 100 % 100", "% 100"))
            time = f"if({value} % 1 = 0, try_cast(concat_ws('-', {parts}) as date), null)"
        else:
            # As a decimal, a float is its shortest text, so 0.001 stays in its millisecond.
            scale = f"{10**6 / EPOCHS[self.format]:.3f}BD"
            time = f"timestamp_micros(bigint(floor(cast({value} as decimal(27, 7)) * {scale})))"
        return f"if({self._in_range}, {time}, null)"

    @property
    def check(self) -> RowCheck:
        value = quoted(self.column)

        def message(found: str, place: str) -> str:
            if self.format == DATES:
                what = "a date in the form yyyyMMdd"
                way_out = f"Drop that value with {where_advice(self.where, f'{value} != {found}')}. "
                way_out += "To mine plain numbers, give step=1."
            else:
                what = f"an {self.format} time in the years {'1 to 9999' if self.given else '1990 to 2100'}"
                unit = _likely_epoch(float(found)) or self.format
                way_out = (
                    f"If the whole column counts that way, give time_format={unit}. "
                    if unit != self.format or not self.given
                    else ""
                ) + f"To drop such rows, give {where_advice(self.where, self._in_range)}."
            return f"Column {self.column!r} has {found} {place}, which is not {what}. {way_out}"

        return RowCheck(f"{value} is not null and {self.sql} is null", f"string({value})", message)


def _likely_epoch(value: float) -> str | None:
    low, high = _LIKELY_SECONDS
    return next((name for name, counts in EPOCHS.items() if low * counts <= value < high * counts), None)


def _spells(value: float, pattern: str) -> bool:
    digits = f"{value:.0f}"
    try:
        return len(digits) == len(pattern) and bool(datetime.strptime(digits, _DIGIT_PATTERNS[pattern]))
    except ValueError:
        return False


def _are_dates(frame: DataFrame, column: str) -> bool:
    """From all rows. Dates with a few mistakes are still dates, so that the mistakes are reported."""
    value, day = quoted(column), NumericTime(column, DATES).sql
    rows = frame.where(f"not isnan({value})").selectExpr(f"{day} as day", f"if({day} is null, {value}, null) as other")
    days, others, alike = rows.selectExpr("count(day)", "count(other)", "min(other) = max(other)").collect()[0]
    return days > others * (1 if alike else 9)


def inferred_format(frame: DataFrame, column: str, options: Options) -> str:
    """For a numeric column whose step is no number. The first rows choose, and `NumericTime.check` tests them all."""
    value = quoted(column)
    rows = frame.selectExpr(f"double({value}) as value").where("not isnan(value) and value is not null")
    sample = [row[0] for row in rows.take(SAMPLE_ROWS)]
    if any(may_be_dates(number, number) for number in sample) and _are_dates(frame, column):
        return DATES
    if not span_unit(options):
        return PLAIN
    if not sample:
        return "epoch-s"
    option = "step" if options.step else "period"
    found = f"{option} is {getattr(options, option)}, but time column {column!r} has numbers such as {sample[0]:.16g}"
    units = Counter(filter(None, map(_likely_epoch, sample)))
    for pattern in _DIGIT_PATTERNS:
        if all(number >= 19 * 10 ** (len(pattern) - 2) and _spells(number, pattern) for number in sample):
            other = f" If they count seconds since 1970, give time_format={min(units)}." if units else ""
            raise IntertxError(f"{found}, which look like dates with a time. Give time_format={pattern}.{other}")
    if not units:
        raise IntertxError(
            f"{found}, which are neither dates nor epoch times of the years 1990 to 2100. Give {option} as a number, "
            "in the column's own unit. If they count seconds, give time_format=epoch-s (or epoch-ms, epoch-us, "
            "epoch-ns)."
        )
    return max(sorted(units), key=units.__getitem__)
