"""A lake's `column=date` folders, and which of them a run opens. The others are known by name only."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar
from urllib.parse import unquote

import numpy as np

from intertx_spark.errors import IntertxError
from intertx_spark.readers.roles import folded

# A year, a month or a day, with or without dashes and an hour. Python and Spark SQL read this pattern alike.
DATED = "(19|20)[0-9]{2}(-?(0[1-9]|1[0-2])(-?[0-3][0-9]([ T-]?[0-9]{2}.*)?)?)?"
_DATED = re.compile(DATED)
FIRST_DAY, LAST_DAY = "00010101", "99991231"

T = TypeVar("T")


class TooFewRowsError(IntertxError):
    """Bad input that more rows might cure, such as dates that fit both day-first and month-first."""


class MoreFoldersNeeded(Exception):
    def __init__(self, folders: "DatedFolders") -> None:
        self.folders = folders


@lru_cache(maxsize=1 << 16)  # a lake's root is listed more than once
def folder_date(name: str, column: str) -> str | None:
    """yyyyMMdd, yyyyMM or yyyy. None unless the name gives a date to the column, whose name comes folded."""
    key, _, value = map(unquote, name.partition("="))
    return value.replace("-", "")[:8] if _DATED.fullmatch(value) and folded(key) == column else None


def first_day_of(date: str) -> np.datetime64:
    """A day that its month lacks runs on into the next."""
    return np.datetime64(f"{date[:4]}-{date[4:6] or '01'}-01") + (int(date[6:] or 1) - 1)


def _overlaps(date: str, first: str, last: str) -> bool:
    return first[: len(date)] <= date <= last[: len(date)]


@dataclass(frozen=True)
class DatedFolders:
    """Days are yyyyMMdd. Folders with no date, such as that of the nulls, are always opened."""

    column: str  # folded
    dates: tuple[str, ...]  # of all the folders, in order
    first: str = FIRST_DAY
    last: str = LAST_DAY

    def opens(self, name: str) -> bool:
        date = folder_date(name, self.column)
        return date is None or _overlaps(date, self.first, self.last)

    def _skipped(self) -> list[str]:
        return [date for date in self.dates if not _overlaps(date, self.first, self.last)]

    def covers(self, first: str = FIRST_DAY, last: str = LAST_DAY) -> bool:
        return not any(_overlaps(date, first, last) for date in self._skipped())

    def between(self, first: str, last: str) -> "DatedFolders":
        return replace(self, first=first, last=last)

    def oldest(self) -> "DatedFolders":
        return self.between(FIRST_DAY, self.dates[0].ljust(8, "9"))

    def day_after_newest(self) -> np.datetime64:
        unit = {4: "Y", 6: "M", 8: "D"}[len(self.dates[-1])]
        return (first_day_of(self.dates[-1]).astype(f"datetime64[{unit}]") + 1).astype("datetime64[D]")

    def require(self, first: str, last: str) -> None:
        if not self.covers(first, last):
            raise MoreFoldersNeeded(self.between(min(first, self.first), max(last, self.last)))

    def wider(self) -> "DatedFolders":
        """Four times as many folders. Later ones are taken only when there are no earlier ones left."""
        skipped = self._skipped()
        more = max(3 * (len(self.dates) - len(skipped)), 1)
        if earlier := [date for date in skipped if date < self.first]:
            return replace(self, first=earlier[-more:][0].ljust(8, "0"))
        return replace(self, last=skipped[:more][-1].ljust(8, "9"))


def with_enough_folders(folders: DatedFolders | None, attempt: Callable[[DatedFolders | None], T]) -> T:
    """Starts again whenever the folders prove too few, so that all rows are read at once and typed alike."""
    while True:
        try:
            return attempt(folders)
        except MoreFoldersNeeded as needed:
            folders = needed.folders
        except TooFewRowsError:
            if folders is None or folders.covers():
                raise
            folders = folders.wider()
