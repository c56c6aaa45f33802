"""Steps and periods: which instants a position on the time axis covers. prepare/positions.py is its SQL twin."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from fractions import Fraction
from zoneinfo import ZoneInfo

from intertx_spark.errors import IntertxError

DAY = 86_400
EPOCH = datetime(1970, 1, 1)
_UNITS = {"s": ("second", 1), "min": ("second", 60), "h": ("second", 3600), "d": ("day", 1), "w": ("week", 1),
          "mo": ("month", 1), "y": ("month", 12)}  # fmt: skip
_SECONDS = {"number": 1, "second": 1, "day": DAY, "week": 7 * DAY, "month": 31 * DAY}

# A number on a numeric axis. On a calendar axis, seconds since 1970: UTC's if the values carry a zone, else as written.
Instant = Fraction


@dataclass(frozen=True)
class Span:
    """The length of a step or a period: a plain number, or some seconds, days, weeks or months."""

    unit: str
    size: Fraction

    @staticmethod
    def parse(value: object) -> "Span":
        text = str(value).strip().lower()
        if match := re.fullmatch(r"(\d+)\s*(s|min|h|d|w|mo|y)", text):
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

    def wall(self, instant: Instant) -> datetime:
        moment = EPOCH + timedelta(microseconds=math.floor(instant * 1_000_000))
        return moment.replace(tzinfo=UTC).astimezone(ZoneInfo(self.zone)).replace(tzinfo=None) if self.zoned else moment

    def instant(self, moment: datetime) -> Instant:
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=ZoneInfo(self.zone) if self.zoned else UTC)
        elif not self.zoned:
            moment = moment.astimezone(ZoneInfo(self.zone)).replace(tzinfo=UTC)
        return Fraction((moment - EPOCH.replace(tzinfo=UTC)) // timedelta(microseconds=1), 1_000_000)

    def standard_midnight(self, instant: Instant) -> int:
        """The start of that instant's day, had the zone no summer time."""
        wall = self.wall(instant)
        local = wall.replace(tzinfo=ZoneInfo(self.zone) if self.zoned else UTC)
        # Ireland's summer time is its standard time on paper, so its winter has a negative saving.
        offset = (local.utcoffset() or timedelta()) - max(local.dst() or timedelta(), timedelta())
        return int(datetime(wall.year, wall.month, wall.day, tzinfo=timezone(offset)).timestamp())

    def read(self, option: str, value: object) -> Instant:
        """A time that the user gave."""
        text = str(value).strip()
        try:
            if self.numeric:
                return Fraction(text)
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
        day = self.wall(instant).date()
        days = (day - EPOCH.date()).days
        whole = {"day": days, "week": (days + 3) // 7, "month": (day.year - 1970) * 12 + day.month - 1}[span.unit]
        return whole // int(span.size)

    def start(self, position: int, span: Span | None = None) -> Instant:
        span = span or self.step
        if span.unit in ("number", "second"):
            return position * span.size + self.midnight
        whole = position * int(span.size)
        if span.unit == "month":
            return self.instant(datetime(1970 + whole // 12, whole % 12 + 1, 1))
        return self.instant(EPOCH + timedelta(days=whole * 7 - 3 if span.unit == "week" else whole))

    def first_step_from(self, instant: Instant) -> int:
        position = self.position(instant)
        return position + (self.start(position) < instant)

    def show(self, instant: Instant) -> int | float | str:
        if self.numeric:
            return int(instant) if instant.denominator == 1 else float(instant)
        wall = self.wall(instant)
        return str(date(wall.year, wall.month, wall.day) if wall.time() == EPOCH.time() else wall)

    def saved(self) -> dict[str, object]:
        step = {"unit": self.step.unit, "size": str(self.step.size)}
        return {**step, "zone": self.zone, "zoned": self.zoned, "midnight": self.midnight}

    @staticmethod
    def restore(saved: dict) -> "Clock":
        return Clock(Span(saved["unit"], Fraction(saved["size"])), saved["zone"], saved["zoned"], saved["midnight"])
