"""Dates and times as people write them, read the same way whatever the session's zone and settings are."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from intertx_spark.errors import IntertxError
from intertx_spark.sql.expressions import is_transient, literal
from intertx_spark.sql.regexes import fits, matches, rewritten

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_MONTH = (
    "(?:JAN(?:UARY)?|FEB(?:RUARY)?|MAR(?:CH)?|APR(?:IL)?|MAY|JUNE?|JULY?|AUG(?:UST)?|SEP(?:T|TEMBER)?|OCT(?:OBER)?"
    "|NOV(?:EMBER)?|DEC(?:EMBER)?)[.]?"
)
_WEEKDAY = "(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[.]?,? )?"
_DAY, _YEAR = "([0-9]{1,2})(?:ST|ND|RD|TH)?", "([0-9]{4}|[0-9]{2})(?![0-9:])"
_YEAR_FIRST = "([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})"
_YEAR_MONTH = "([0-9]{4})[-/]([0-9]{2})$"
_YEAR_LAST = f"([0-9]{{1,2}})[-/.]([0-9]{{1,2}})[-/.]{_YEAR}"
# Each has the day, which may be empty, and then the year.
_NAMED = f"{_WEEKDAY}(?:{_DAY}[-/. ]*{_MONTH}[-/, ]*|{_MONTH}[-/ ]*{_DAY}[-/, ]+|{_MONTH}[- ](?=[0-9]{{4}}$)){_YEAR}"
_GAP, _CLOCK, _AM_PM = "(?:T|,? +)", "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?", "[ \u202f]?[AP]M"
_TWELVE_HOUR_CLOCK = f"(?<![0-9:])(?:0?[0-9]|1[0-2])(:[0-9:.,]+){_AM_PM}"
_ZONE = "Z|UTC|GMT|[-+](?:0[0-9]|1[0-7])(?::?[0-5][0-9])?"
ISO_DATE, _ISO_CLOCK = "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?"

# These are tried on text in capitals.
DATE = f"(?:{_YEAR_FIRST}|{_YEAR_MONTH}|{_YEAR_LAST}|{_NAMED})(?:{_GAP}{_CLOCK}(?:{_AM_PM})?(?: ?(?:{_ZONE}))?)?"
_HAS_CLOCK = ".*:.*"
_BEFORE_ZONE = f":[0-9]{{2}}(?:[.,][0-9]+)?(?:{_AM_PM})? ?"
_HAS_ZONE = f".*{_BEFORE_ZONE}(?:{_ZONE})"
_ZONE_OR_DEFAULT = f"(?:{_BEFORE_ZONE}(?=(?:{_ZONE})[|])|[|])([^|]*)"  # in "time|default zone"
_COMMON = "(?:[0-9]{4}|[0-9]+[-/.][0-9]+[-/.][0-9]{4})[-+/.,:0-9 TZ]*"
_ORDER_MATTERS = f"(?!0?([0-9]+)[-/.]0?\\1[-/.]){_YEAR_LAST}.*"
_PROOFS = {
    DAY_FIRST: "(?:1[3-9]|2[0-9]|3[01])[-/.](?:0?[1-9]|1[0-2])[-/.].*",
    MONTH_FIRST: "(?:0?[1-9]|1[0-2])[-/.](?:1[3-9]|2[0-9]|3[01])[-/.].*",
}
# The year comes last in C's ctime: SUN DEC 04 04:47:44 2005. With the year after the day, it is a DATE.
_CTIME = f"({_WEEKDAY}{_MONTH} +[0-9]{{1,2}}) +({_CLOCK}(?: (?:{_ZONE}))?) ([0-9]{{4}})"
_ZONED_CTIME = f".*{_BEFORE_ZONE}(?:{_ZONE}) [0-9]{{4}}"
TRAITS = [DATE, _CTIME, _ZONED_CTIME, _HAS_CLOCK, _HAS_ZONE, _COMMON, _ORDER_MATTERS, *_PROOFS.values()]


def is_date(value: str) -> bool:
    return fits(DATE, value.upper()) or fits(_CTIME, value.upper())


def is_clock(value: str) -> bool:
    """Whether it is a time of day alone."""
    return fits(f"{_CLOCK}(?:{_AM_PM})?", value.upper())


def exists(iso_date: str) -> bool:
    try:
        return bool(date.fromisoformat(iso_date))
    except ValueError:
        return False


def order_matters(value: str) -> bool:
    return fits(_ORDER_MATTERS, value.upper())


def is_common(value: str) -> bool:
    """Whether it has no month name, two-digit year, AM or PM."""
    return fits(_COMMON, value.upper())


def is_year_last(value: str) -> bool:
    return fits(f"{_YEAR_LAST}.*", value)


def proven_order(values: Collection[str]) -> str | None:
    """The order of day and month that more of the values need. Those that need the other then fail to parse."""
    votes = {order: sum(fits(proof, value) for value in values) for order, proof in _PROOFS.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


@dataclass(frozen=True)
class DateFormat:
    """How one column writes its times."""

    type: str  # date, timestamp_ntz or timestamp
    order: str | None
    only_year_last: bool = False  # dates of any other format give null
    only_common: bool = False  # each value `is_common`, which halves the code that Spark must compile
    ctime: bool = False  # some values have the year after the time of day

    @staticmethod
    def of(values: Collection[str], order: str | None) -> "DateFormat":
        def seen(trait: str) -> bool:
            return any(fits(trait, value.upper()) for value in values)

        zoned = seen(_HAS_ZONE) or seen(_ZONED_CTIME)
        kind = "timestamp" if zoned else "timestamp_ntz" if seen(_HAS_CLOCK) else "date"
        return DateFormat(kind, order, ctime=seen(_CTIME))

    def parsed(self, value: str, zone: str) -> str:
        """SQL for the time, or null. Where only some values carry a zone, the others are taken to be in `zone`."""
        text = rewritten(f"upper({value})", f"^{_CTIME}$", "$1 $3 $2") if self.ctime else f"upper({value})"
        own_zone = f"regexp_extract(concat({text}, {literal(f'|{zone}')}), {literal(_ZONE_OR_DEFAULT)}, 1)"
        wall = self._iso_text(text)
        if self.type == "date":
            plain, other = ISO_DATE, f"IF(contains({value}, ':'), NULL, try_cast({wall} AS timestamp_ntz))"
        elif self.type == "timestamp":
            plain = f"{ISO_DATE}{_ISO_CLOCK}(?:Z|[-+][0-9]{{2}}:[0-9]{{2}})"
            other = f"try_cast(concat({wall}, ' ', {own_zone}) AS timestamp)"
        else:
            plain = f"{ISO_DATE}(?:{_ISO_CLOCK})?"
            other = f"convert_timezone({own_zone}, {literal(zone)}, try_cast({wall} AS timestamp_ntz))"
        if self.only_year_last:
            return f"CASE WHEN {matches(value, f'{_YEAR_LAST}.*')} THEN CAST({other} AS {self.type}) END"
        quick = f"WHEN {matches(value, plain)} THEN try_cast({value} AS {self.type})"
        return f"CASE {quick} ELSE CAST({other} AS {self.type}) END"

    def _iso_text(self, text: str) -> str:
        """Year-month-day and a clock with seconds, without a zone. What is not a time gives text that no cast reads.

        Spark generates code for each use of an expression, and the JVM compiles no method of over 8,000 bytes. So
        each step here uses the one before just once. `~` joins the parts of a date that is already in order.
        """
        iso = f"regexp_extract({text}, {literal(f'^{DATE}$')}, 0)"
        if not (self.only_year_last or self.only_common):
            name = f"regexp_extract({text}, {literal(_MONTHS.replace(' ', '|'))}, 0)"
            month = f"CAST((instr({literal(_MONTHS)}, {name}) + 3) DIV 4 AS string)"
            iso = f"regexp_replace({iso}, {literal(f'^{_NAMED}')}, concat('$3~', {month}, '~0$1$2'))"
        iso = rewritten(iso, "(?:^([0-9]{4}[-/][0-9]{2})|~0)$", "$1~1")  # a month without a day means its first
        # Where no order is known, only 01/01 and the like can be read.
        if self.order:
            iso = rewritten(iso, f"^{_YEAR_LAST}", "$3~$2~$1" if self.order == DAY_FIRST else "$3~$1~$2")
        else:
            iso = rewritten(iso, f"^0?([0-9]+)[-/.]0?\\1[-/.]{_YEAR}", "$2~$1~$1")
        if not self.only_common:
            iso = rewritten(rewritten(iso, "^(69|[7-9][0-9])~", "19$1~"), "^([0-9]{2})~", "20$1~")
            hour = f"coalesce(try_cast(regexp_extract({text}, '([0-9]+):', 1) AS int), 0)"
            hour = f"{hour} % 12 + IF(contains({text}, 'PM'), 12, 0)"
            iso = f"regexp_replace({iso}, {literal(_TWELVE_HOUR_CLOCK)}, concat({hour}, '$1'))"
        day = "([0-9]{4})[-/.~]([0-9]+)[-/.~]0?([0-9]+)"
        clock = f"(?:{_GAP}([0-9]+):([0-9]+)(?::([0-9]+)(?:[.,]([0-9]+))?)?(?:{_AM_PM})?(?: ?(?:{_ZONE}))?)?"
        # A zero before each part stands in for an absent one, and the last step takes the spare zeros away.
        iso = rewritten(iso, f"^(?:{day}{clock}|.*)$", "$1-$2-$3 0$4:0$5:0$6.$7")
        return rewritten(iso, "([ :])0([0-9]{2})", "$1$2")


def pattern_type(pattern: str) -> str:
    letters = re.sub("'[^']*'", "", pattern)
    return (
        "timestamp" if re.search("[VzOXxZ]", letters) else "timestamp_ntz" if re.search("[HhKk]", letters) else "date"
    )


def pattern_order(pattern: str) -> str | None:
    first = re.search("[dM]", re.sub("'[^']*'", "", pattern))
    return first and {"d": DAY_FIRST, "M": MONTH_FIRST}[first[0]]


def _without_weekday(pattern: str) -> str:
    """Spark writes the names of weekdays, but does not parse them."""
    return re.sub("('[^']*')|E+[.]?,? *", lambda found: found[1] or "", pattern).strip()


def by_pattern(value: str, pattern: str) -> str:
    """SQL for a time in a Spark datetime pattern, or null."""
    if _without_weekday(pattern) != pattern.strip():
        pattern = _without_weekday(pattern)
        value = f"trim({rewritten(value, '(?i)(?<![A-Z])(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[.]?,? *', '')})"
    if "MMM d" in pattern:
        value = rewritten(value, "(?<=[A-Za-z])  (?=[0-9] )", " 0")  # ctime pads the day with a blank
    # Spark 3.5 raises for text that only its old parser accepts. That one knows no optional parts, so it accepts none.
    strict = literal(f"{pattern}[|]")
    if pattern_type(pattern) == "timestamp":
        return f"try_to_timestamp({value}, {strict})"
    # to_timestamp_ntz raises under ANSI mode and has no try_ form, while from_csv gives null.
    settings = f"map('timestampNTZFormat', {strict}, 'sep', {literal(chr(1))})"
    return f"CAST(from_csv({value}, 'time timestamp_ntz', {settings}).time AS {pattern_type(pattern)})"


def check_pattern(spark: SparkSession, pattern: str) -> None:
    problem = IntertxError(
        f"time_format is {pattern!r}. Give day-first, month-first, epoch-s, epoch-ms, epoch-us, epoch-ns or a Spark "
        "datetime pattern with a year, such as 'dd/MM/yyyy HH:mm' (M is the month and m the minute)."
    )
    if "%" in pattern or "y" not in pattern or ("d" in pattern and not {"M", "L"} & set(pattern)):
        raise problem
    try:
        spark.sql(f"SELECT try_to_timestamp(t, {literal(_without_weekday(pattern))}) FROM VALUES ('') v(t)").take(1)
    except PySparkException as error:
        if is_transient(error):
            raise
        raise problem from None
