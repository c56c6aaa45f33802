"""What a format's reader hands on: rows whose text is not yet typed, and what may be wrong with them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame

from intertx_spark.errors import IntertxError, counted
from intertx_spark.fs.credentials import redact

HIDDEN = "__intertx_"  # starts the names of the readers' own columns
FAULTY = f"{HIDDEN}faulty"  # an optional column, never null: the row is malformed, or holds a value that does not parse


@dataclass(frozen=True)
class Flaw:
    """A fault that only the rows can show. `condition` and `value` are SQL over the raw frame."""

    condition: str
    value: str
    message: Callable[[str, str], str]  # from the value found, and the place and number of such rows


@dataclass
class RawInput:
    frame: DataFrame
    facts: dict[str, Any]
    flaws: list[Flaw] = field(default_factory=list)
    untyped: bool = False  # the format has no types, so text may stand for numbers or dates
    sample: dict[str, set[str]] = field(default_factory=dict)  # the first values of the columns in use
    complete: set[str] = field(default_factory=set)  # the columns whose sample has every value
    commas: bool = True  # some text may be a number with a comma in it
    beyond_ascii: set[str] = field(default_factory=set)  # the columns of a text file that may spell a value two ways

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(HIDDEN)]

    def explain(self, flaws: list[Flaw]) -> IntertxError | None:
        """The first of these flaws that some row has. Each costs a pass over the input."""
        source = "input_file_name()" if "files" in self.facts else "''"
        for flaw in flaws:
            rows = self.frame.selectExpr(f"{source} AS file", f"{flaw.value} AS value", f"{flaw.condition} AS flawed")
            example = "min(named_struct('file', file, 'value', left(value, 200)))"
            count, first = rows.where("flawed").selectExpr("count(1)", example).collect()[0]
            if count:
                file = f" of {redact(unquote(first.file)).removeprefix('file://')}" if first.file else ""
                return IntertxError(flaw.message(first.value, f"in a row{file} ({counted(count, 'such row')} in all)"))
        return None
