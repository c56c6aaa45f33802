"""Steps and periods: which instants a position on the time axis covers. prepare/positions.py is its SQL twin."""

import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np

from intertx_spark.errors import IntertxError

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
_UNITS: dict[str, tuple[str, int | Fraction]] = {
          "ms": ("second", Fraction(1, 1000)),
          "s": ("second", 1), "min": ("second", 60), "h": ("second", 3600), "d": ("day", 1), "w": ("week", 1),
          "mo": ("month", 1), "y": ("month", 12)}  # fmt: skip
_SECONDS = {"number": 1, "second": 1, "day": DAY, "week": 7 * DAY, "month": 31 * DAY}

# A number on a numeric axis. On a calendar axis, seconds since 1970: UTC's if the values carry a zone, else as written.
Instant = Fraction

_YEAR_2, _YEAR_9999 = (int((datetime(year, 1, 1) - EPOCH).total_seconds()) for year in (2, 9999))


def _datetime(seconds: Instant) -> datetime:
    """For looking up a zone's offset. Years that Python lacks stand at the nearest one that it has."""
    return EPOCH + timedelta(seconds=min(max(math.floor(seconds), _YEAR_2), _YEAR_9999))


def _seconds(offset: timedelta | None) -> int:
    return int(offset.total_seconds()) if offset else 0


def _days(day: np.datetime64) -> int:
    return int(day.astype("datetime64[D]").astype(np.int64))


@dataclass(frozen=True)
class Span:
    """The length of a step or a period: a plain number, or some seconds, days, weeks or months."""

    unit: str
    size: Fraction

    @staticmethod
    def parse(value: object) -> "Span":
        text = str(value).strip().lower()
        if match := re.fullmatch(r"(\d+)\s*(ms|s|min|h|d|w|mo|y)", text):
            unit, size = _UNITS[match[2]]
            span = Span(unit, Fraction(size * int(match[1])))
        else:
            span = Span("number", Fraction(text))
        if span.size <= 0:
            raise ValueError(text)
        return span

    @property
    def longest(self) -> Fraction:
        return self.size * _SECONDS[self.unit]


@dataclass(frozen=True)
class Clock:
    """How the values of a time column become positions."""

    step: Span
    zone: str = "UTC"
    zoned: bool = False  # whether the values are instants, as opposed to readings of a wall clock
    midnight: int = 0  # the instant that steps shorter than a day are counted from

    @property
    def numeric(self) -> bool:
        return self.step.unit == "number"

    def _local(self, instant: Instant) -> datetime:
        return _datetime(instant).replace(tzinfo=UTC).astimezone(ZoneInfo(self.zone) if self.zoned else UTC)

    def _wall_seconds(self, instant: Instant) -> Instant:
        return instant + _seconds(self._local(instant).utcoffset())

    def wall(self, instant: Instant) -> np.datetime64:
        """What the clock on the wall shows. NumPy's calendar runs on past the years 1 and 9999, as periods may."""
        return np.datetime64(math.floor(self._wall_seconds(instant) * 1_000_000), "us")

    def day(self, instant: Instant) -> np.datetime64:
        return np.datetime64(self._wall_seconds(instant) // DAY, "D")

    def day_start(self, day: np.datetime64) -> Instant:
        seconds = Fraction(_days(day) * DAY)
        return seconds - _seconds(ZoneInfo(self.zone).utcoffset(_datetime(seconds)) if self.zoned else None)

    def instant(self, moment: datetime) -> Instant:
        aware = moment.replace(tzinfo=moment.tzinfo or (ZoneInfo(self.zone) if self.zoned else UTC))
        instant = Fraction((aware - EPOCH.replace(tzinfo=UTC)) // timedelta(microseconds=1), 1_000_000)
        return instant if self.zoned or not moment.tzinfo else replace(self, zoned=True)._wall_seconds(instant)

    def standard_midnight(self, instant: Instant) -> int:
        """The start of that instant's day, had the zone no summer time.

        Earlier days count as 1 January 1970: zones once had offsets such as 9 minutes, and one old row would move
        every hour's edge.
        """
        instant = max(instant, self.day_start(np.datetime64(0, "D")))
        local = self._local(instant)
        # Ireland's summer time is its standard time on paper, so its winter has a negative saving.
        return _days(self.day(instant)) * DAY - _seconds(local.utcoffset()) + max(_seconds(local.dst()), 0)

    def read(self, option: str, value: object) -> Instant:
        """A time that the user gave."""
        text = str(value).strip()
        try:
            if self.numeric:
                return Fraction(text)
            if re.fullmatch(r"\d{9,}", text):
                raise ValueError(text)  # an epoch number, whose first digits might pass for a date
            # A bare year or month means its first day.
            padded = text + "-01-01"[len(text) - 4 :] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text
            return self.instant(datetime.fromisoformat(padded))
        except ValueError:
            example = "a number, as the time column is" if self.numeric else "a date such as 2024-03-01"
            raise IntertxError(f"{option} has {text!r}, which is not a time. Give {example}.") from None

    def position(self, instant: Instant, span: Span | None = None) -> int:
        span = span or self.step
        if span.unit in ("number", "second"):
            return math.floor((instant - self.midnight) / span.size)
        day = self.day(instant)
        months = int(day.astype("datetime64[M]").astype(np.int64))
        whole = {"day": _days(day), "week": (_days(day) + 3) // 7, "month": months}[span.unit]
        return whole // int(span.size)

    def start(self, position: int, span: Span | None = None) -> Instant:
        span = span or self.step
        if span.unit in ("number", "second"):
            return position * span.size + self.midnight
        whole = position * int(span.size)
        if span.unit == "month":
            return self.day_start(np.datetime64(whole, "M"))
        return self.day_start(np.datetime64(whole * 7 - 3 if span.unit == "week" else whole, "D"))

    def first_step_from(self, instant: Instant) -> int:
        position = self.position(instant)
        return position + (self.start(position) < instant)

    def show(self, instant: Instant) -> int | float | str:
        if self.numeric:
            return int(instant) if instant.denominator == 1 else float(instant)
        return str(self.wall(instant)).replace("T", " ").removesuffix(".000000").removesuffix(" 00:00:00")

    def weekday(self, instant: Instant) -> int:
        """From Monday."""
        return (_days(self.day(instant)) + 3) % 7

    def saved(self) -> dict[str, object]:
        step = {"unit": self.step.unit, "size": str(self.step.size)}
        return {**step, "zone": self.zone, "zoned": self.zoned, "midnight": self.midnight}

    @staticmethod
    def restore(saved: dict) -> "Clock":
        return Clock(Span(saved["unit"], Fraction(saved["size"])), saved["zone"], saved["zoned"], saved["midnight"])
