"""Whether a column's numbers have a decimal point or a decimal comma."""

from dataclasses import dataclass
from functools import cached_property

from intertx_spark.errors import IntertxError
from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.types import numerals
from intertx_spark.readers.types.converting import as_text
from intertx_spark.sql.regexes import matches


@dataclass
class DecimalMarks:
    raw: RawInput
    reader_options: dict[str, str]
    trained: str | None  # the mark of the model's training data

    @cached_property
    def given(self) -> str | None:
        given = self.reader_options.get("decimal")
        if given not in (None, ".", ","):
            raise IntertxError(f"decimal in reader_options must be a point or a comma, but is {given!r}.")
        return given

    @property
    def comma_possible(self) -> bool:
        """Whether the input, or the model's training data, may have a decimal comma."""
        return self.raw.commas or self.trained == ","

    def of(self, values: list[str]) -> str | None:
        """The mark of a column with these numbers, or None if nothing tells."""
        if mark := self.given or numerals.proven_mark(values):
            return mark
        commas, points = (any(sign in value for value in values) for sign in ",.")
        if (commas or points) and self.comma_possible and self._of_file:
            return self._of_file
        delimiter = self.raw.facts.get("delimiter", ",")
        if commas:
            return "," if delimiter == ";" and not points else self.trained
        return "." if delimiter == "," else self.trained

    @cached_property
    def _of_file(self) -> str | None:
        """The mark that more of a CSV input's cells need. It costs one pass over all of them."""
        if "delimiter" not in self.raw.facts:
            return None
        cells = self.raw.frame.selectExpr(f"explode(array({', '.join(map(as_text, self.raw.columns))})) AS value")
        point, comma = (f"int({matches('value', numerals.NUMBER[mark])})" for mark in ".,")
        lead = cells.selectExpr(f"sum({point} - {comma})").collect()[0][0] or 0
        # In a comma-separated file, "1,5" is as likely a list as a number.
        return "." if lead > 0 else "," if lead < 0 and self.raw.facts["delimiter"] != "," else None
