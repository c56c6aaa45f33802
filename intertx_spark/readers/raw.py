"""What a format's reader hands on: rows whose text is not yet typed, and the checks that they must pass."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame

from intertx_spark.errors import IntertxError, counted
from intertx_spark.fs.credentials import redact

HIDDEN = "__intertx_"  # starts the names of the readers' own columns
FAULTY = f"{HIDDEN}faulty"  # an optional column, never null: the row is malformed, or holds a value that does not parse


@dataclass(frozen=True)
class RowCheck:
    """A check of every row. `condition` is SQL that is true for a bad row, and `value` is SQL for what to quote."""

    condition: str
    value: str
    message: Callable[[str, str], str]  # from the value found, and the place and number of such rows


@dataclass
class RawInput:
    frame: DataFrame
    facts: dict[str, Any]
    checks: list[RowCheck] = field(default_factory=list)
    untyped: bool = False  # the format has no types, so text may stand for numbers or dates
    sample: dict[str, set[str]] = field(default_factory=dict)  # the first values of the columns in use
    complete: set[str] = field(default_factory=set)  # the columns whose sample has every value
    commas: bool = True  # some text may be a number with a comma in it
    not_normal: set[str] = field(default_factory=set)  # the columns of a text file that may spell a value two ways
    from_workbook: bool = False
    origins: dict[str, str] = field(default_factory=dict)  # the user's name for each temporary path

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(HIDDEN)]

    def explain(self, checks: list[RowCheck]) -> IntertxError | None:
        """The error for the first check that some row fails. Each check costs a pass over the input."""
        source = "input_file_name()" if "files" in self.facts else "''"
        for check in checks:
            rows = self.frame.selectExpr(f"{source} AS file", f"{check.value} AS value", f"{check.condition} AS failed")
            example = "min(named_struct('file', file, 'value', left(value, 200)))"
            count, first = rows.where("failed").selectExpr("count(1)", example).collect()[0]
            if count:
                file = f" of {redact(unquote(first.file)).removeprefix('file://')}" if first.file else ""
                place = f"in a row{with_origins(file, self.origins)} ({counted(count, 'such row')} in all)"
                return IntertxError(check.message(first.value, place))
        return None


def with_origins(text: str, origins: dict[str, str]) -> str:
    """The last that was unpacked goes first, as a workbook may itself come from an archive."""
    for temporary, origin in reversed(origins.items()):
        text = text.replace(temporary, origin)
    return text


def stacked(frames: list[DataFrame]) -> DataFrame:
    """The rows of all the frames. Columns are matched by name, and are null where a frame lacks them."""
    return reduce(lambda upper, lower: upper.unionByName(lower, allowMissingColumns=True), frames)
