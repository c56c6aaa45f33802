"""What the driver learns by reading the start of CSV input itself, within fixed bounds."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from intertx_spark.errors import IntertxError, counted
from intertx_spark.files import Location
from intertx_spark.options import Options
from intertx_spark.prepare import numerals
from intertx_spark.prepare.csv_layout import Dialect, Layout, find_layout, setting, with_unnamed
from intertx_spark.prepare.roles import column_roles, folded
from intertx_spark.prepare.text_files import REPLACEMENT, chunks, encoding_of, is_wide, open_text

# In characters. Every file's head is read; the other two are shared by all files, first come first served.
HEAD = 2**16
SAMPLED = 2**21  # parsed, for the columns' types
SCANNED = 2**27  # searched for quoted line breaks and bad bytes
_CELLS_FOR_DECIMALS = 5000


@dataclass(frozen=True)
class Reading:
    """How Spark must read a file."""

    layout: Layout
    encoding: str
    multiline: bool  # some rows span lines, so the file cannot be split


@dataclass
class Scan:
    options: Options
    sample: dict[str, set[str]] = field(default_factory=dict)  # by folded name
    cells: set[str] = field(default_factory=set)  # of all columns, to tell the decimal mark
    sampled: int = 0
    scanned: int = 0
    sampled_all: bool = True
    scanned_all: bool = True
    damaged: bool = False  # sound text holds the sign that Spark puts in place of bad bytes
    decomposed: bool = False  # some accents are stored apart from their letters
    delimiters: set[str] = field(default_factory=set)

    @property
    def decimal(self) -> str | None:
        mark = numerals.proven_mark(self.cells)
        # In a comma-separated file, "1,5" is as likely a list as a number.
        return None if mark == "," and "," in self.delimiters else mark

    @cached_property
    def _unbounded(self) -> bool:
        return setting(self.options, "scan") == "all" or (setting(self.options, "multiline") or "").lower() == "true"

    def look_at(self, file: Location) -> Reading:
        encoding = encoding_of(file, self.options.encoding)
        with open_text(file, encoding) as text:
            head = next(chunks(text, HEAD), "")
            layout = find_layout(head, self.options, file)
            sample = head + (next(chunks(text, SAMPLED - self.sampled), "") if self.sampled < SAMPLED else "")
            length, suspect = 0, False
            for chunk in chain([sample], chunks(text)):
                length += len(chunk)
                suspect = suspect or _breaks_in_quotes(chunk, layout.dialect)
                self.damaged |= REPLACEMENT in chunk
                self.decomposed |= not unicodedata.is_normalized("NFC", chunk)
                # Spark's own check for bad bytes is of no use on damaged text, so all of that is checked here.
                if self.scanned + length >= SCANNED and not (self._unbounded or self.damaged):
                    break
            ended = not text.read(1)
        multiline = suspect and _has_multiline_rows(file, encoding, layout.dialect, length)
        self.scanned += length
        self.scanned_all &= ended
        self.delimiters.add(layout.dialect.delimiter)
        whole = ended and length == len(sample) and self.sampled < SAMPLED
        self.sampled_all &= whole
        if self.sampled < SAMPLED and layout.names:
            self.sampled += len(sample)
            self._take_sample(file, layout, sample, whole)
        return Reading(layout, encoding, multiline or is_wide(encoding))

    def _take_sample(self, file: Location, layout: Layout, text: str, whole: bool) -> None:
        rows = [row for row in layout.dialect.rows(text) if tuple(row) not in layout.above]
        if not whole:
            del rows[-1:]  # it may have been cut inside quotes
        width = len(layout.names)
        if ragged := [row for row in rows if len(row) != width]:
            count = counted(len(ragged), "such row") + (" in it" if whole else " in its first part")
            place = f"in {file} ({count})"
            raise IntertxError(malformed(layout.dialect.delimiter.join(ragged[0])[:200], place, width))
        used = column_roles(self.options)
        for at, name in enumerate(map(folded, with_unnamed(layout.names))):
            if name in used:
                self.sample.setdefault(name, set()).update(row[at] for row in rows)
        if len(self.cells) < _CELLS_FOR_DECIMALS:
            self.cells.update(islice((cell for row in rows for cell in row), _CELLS_FOR_DECIMALS))


def malformed(row: str, place: str, width: int | None = None) -> str:
    fields = f"the {counted(width, 'field')} that its file's columns need" if width else "a field for each column"
    return (
        f"The line {row!r} {place} does not have {fields}. Correct or remove it, put quotes around text that holds "
        "the separator, or name the right delimiter."
    )


def _breaks_in_quotes(text: str, dialect: Dialect) -> bool:
    """A quick test, which an inch mark can set off too."""
    if not dialect.quote or dialect.quote not in text:
        return False
    escapes = dialect.escape != dialect.quote and dialect.escape in text
    parts = text.split(dialect.quote)
    return escapes or len(parts) % 2 == 0 or "\n" in "".join(parts[1::2])


def _has_multiline_rows(file: Location, encoding: str, dialect: Dialect, length: int) -> bool:
    """Whether a row in the first `length` characters spans lines. A quote left open would swallow rows: an error."""
    quote, escape, delimiter = map(re.escape, (dialect.quote, dialect.escape, dialect.delimiter))
    escaped = quote * 2 if quote == escape else f"{escape}."
    cell = f"(?: *{quote}(?:[^{quote}{escape}]|{escaped})*+{quote} *|(?! *{quote})[^{delimiter}\n]*+)"
    well_quoted = re.compile(f"{cell}(?:{delimiter}{cell})*\n?", re.DOTALL)
    lines: list[str] = []
    found, number = False, 1

    def noted(source: Iterator[str]) -> Iterator[str]:
        for line in source:
            lines.append(line)
            yield line

    with open_text(file, encoding) as text:
        for row in dialect.records(noted(text)):
            record = "".join(lines)
            spans = any("\n" in value for value in row)
            left_open = record.count(dialect.quote) == 1 and re.search(f"(?:^|{delimiter}) *{quote}", record)
            if (spans or left_open) and not well_quoted.fullmatch(record):
                raise IntertxError(
                    f"Line {number:,} of {file} opens a quote that is not closed at the end of a field: "
                    f"{lines[0].rstrip()[:200]!r}. Close it, and write a quote inside quotes twice."
                )
            found |= spans
            number, length = number + len(lines), length - len(record)
            lines.clear()
            if length <= 0:
                break
    return found
