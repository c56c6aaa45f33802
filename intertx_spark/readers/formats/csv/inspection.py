"""What must be known of CSV files before Spark parses them: a sample of their start, and a search of all their text."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError, counted
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location
from intertx_spark.items.normal_form import needs_no_normalizing
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv.item_columns import check_item_columns, fewest_fields
from intertx_spark.readers.formats.csv.layout import CsvLayout, Dialect, find_layout, with_unnamed
from intertx_spark.readers.inputs import Inputs
from intertx_spark.readers.roles import column_roles, folded
from intertx_spark.readers.text_files import CHUNK, decoded_line, encoding_of, is_wide, open_text, read_lines

HEAD = 2**16  # characters of every file, for its layout
SAMPLED = 2**21  # characters of all files together, for the columns' types
SEARCHED_ON_DRIVER = 2**30  # bytes. Spark searches a larger input
_SLOW_BYTE = 8  # what a compressed or remote byte counts for
_LONGEST_ROW = 2**27


@dataclass(frozen=True)
class ReadSettings:
    """How Spark must read a file."""

    layout: CsvLayout
    encoding: str
    multiline: bool  # some rows span lines, so the file cannot be split


@dataclass
class CsvInspection:
    options: Options
    sample: dict[str, set[str]] = field(default_factory=dict)  # by folded name
    sampled: int = 0
    sampled_all: bool = True
    normal: bool = True  # all of the text is known to be in normal form
    commas: bool = False  # some value may be a number with a comma in it
    unsearched: list[Location] = field(default_factory=list)

    def readings(self, spark: SparkSession, inputs: Inputs) -> dict[Location, ReadSettings]:
        readings, scan = inputs.files[0].nearby(lambda: (self._look_at_all(inputs.files), self))
        vars(self).update(vars(scan))  # a Connect server has filled in a copy
        alike: dict[tuple[Dialect, str], list[Location]] = defaultdict(list)
        for file in self.unsearched:
            alike[readings[file].layout.dialect, readings[file].encoding].append(file)
        for (dialect, encoding), files in alike.items():
            sizes = self._search_in_spark(spark, inputs.uris(files), dialect, encoding)
            # Only a reader that starts at the top of a file can tell a quoted line break from a quote left open.
            readings |= {file: self.look_at(file) for file in files if sizes and file.size() in sizes}
        return readings

    def _look_at_all(self, files: list[Location]) -> dict[Location, ReadSettings]:
        small = sum(file.size() * _byte_cost(file) for file in files) <= SEARCHED_ON_DRIVER
        return {file: self.look_at(file, to_end=small) for file in files}

    def look_at(self, file: Location, to_end: bool = True) -> ReadSettings:
        encoding = encoding_of(file, self.options.encoding)
        with open_text(file, encoding) as text:
            start = read_lines(text, HEAD)
            reading = ReadSettings(find_layout(start, self.options, file), encoding, is_wide(encoding))
            sampled = self.sampled < SAMPLED
            start += read_lines(text, SAMPLED - self.sampled) if sampled else ""
            more = read_lines(text, 1)
            if more and not (to_end or is_wide(encoding)):
                self.unsearched.append(file)
            elif self._search(file, reading, start + more, text):
                reading = replace(reading, multiline=True)
        self.sampled_all &= sampled and not more
        if sampled and reading.layout.names:
            self.sampled += len(start)
            self._take_sample(file, reading.layout, start, not more)
        return reading

    def _take_sample(self, file: Location, layout: CsvLayout, text: str, whole: bool) -> None:
        rows = [row for row in layout.dialect.rows(text) if tuple(row) not in layout.above]
        if not whole:
            del rows[-1:]  # it may have been cut inside quotes
        width, fewest = len(layout.names), fewest_fields(layout, self.options)
        if ragged := [row for row in rows if not fewest <= len(row) <= width]:
            count = counted(len(ragged), "such row") + (" in it" if whole else " in its first part")
            place = f"in {file} ({count})"
            raise IntertxError(malformed(layout.dialect.delimiter.join(ragged[0])[:200], place, width))
        check_item_columns(rows, layout, self.options, file)
        used = column_roles(self.options)
        for at, name in enumerate(map(folded, with_unnamed(layout.names))):
            if name in used:
                self.sample.setdefault(name, set()).update(row[at] for row in rows if at < len(row))

    def _search(self, file: Location, reading: ReadSettings, chunk: str, rest: IO[str]) -> bool:
        """Reads to the file's end, and tells whether a row spans lines. An open quote would swallow rows: an error."""
        dialect, spans, before = reading.layout.dialect, False, 0
        while chunk:
            at = 0
            suspect = self._may_end_in_quotes(chunk, dialect)
            while suspect and (line := re.compile(dialect.open_line()).search(chunk, at)):
                at = line.end()
                if dialect.comment and line[0].startswith(dialect.comment):
                    continue
                while not (row := re.compile(dialect.whole_row()).match(chunk, line.start())):
                    if len(chunk) - at > _LONGEST_ROW or not (more := read_lines(rest, len(chunk) - line.start())):
                        raise _left_open(file, reading.encoding, before + line.start(), line[0])
                    chunk += more
                    self._may_end_in_quotes(more, dialect)
                spans, at = True, row.end()
            self.normal = self.normal and needs_no_normalizing(chunk)
            before += len(chunk)
            chunk = read_lines(rest, CHUNK)
        return spans

    def _may_end_in_quotes(self, text: str, dialect: Dialect) -> bool:
        """Whether some line does. It also notes commas in numbers, so that most text is searched once or never."""
        quoted = bool(dialect.quote) and dialect.quote in text
        patterns = [dialect.open_line(possessive=False)] if quoted else []
        if not self.commas and (quoted if dialect.delimiter == "," else "," in text):
            patterns.append(dialect.comma_in_number())
        if not (patterns and _holds(text, "|".join(patterns))):
            return False
        self.commas = self.commas or _holds(text, dialect.comma_in_number())
        return quoted

    def _search_in_spark(self, spark: SparkSession, uris: list[str], dialect: Dialect, encoding: str) -> set[int]:
        """The files with bad bytes or a line that ends in quotes, by size, as Spark's paths differ from ours."""
        line, valid = decoded_line(encoding)
        quoted = line.contains(dialect.quote) if dialect.quote else F.lit(False)
        suspect = ~valid | (quoted & line.rlike(dialect.open_line())) if dialect.quote else ~valid
        commas = (quoted if dialect.delimiter == "," else line.contains(",")) & line.rlike(dialect.comma_in_number())
        sizes, has_commas, is_ascii = (
            spark.read.text(uris, recursiveFileLookup=True)
            .select(F.when(suspect, F.col("_metadata.file_size")), commas, F.length(line) == F.octet_length(line))
            .toDF("size", "commas", "ascii")
            .agg(F.collect_set("size"), F.max("commas"), F.min("ascii"))
            .collect()[0]
        )
        self.commas |= bool(has_commas)
        self.normal &= bool(is_ascii)
        return set(sizes)


def _byte_cost(file: Location) -> int:
    return 1 if isinstance(file, LocalLocation) and not file.name.endswith((".gz", ".bz2")) else _SLOW_BYTE


def _holds(text: str, pattern: str) -> bool:
    """Arrow's search is many times as fast as Python's."""
    return bool(pc.match_substring_regex(pa.array([text]), pattern)[0].as_py())


def _left_open(file: Location, encoding: str, offset: int, line: str) -> IntertxError:
    with open_text(file, encoding) as text:
        number = 1 + sum(text.read(min(CHUNK, offset - at)).count("\n") for at in range(0, offset, CHUNK))
    return IntertxError(
        f"Line {number:,} of {file} opens a quote that is not closed at the end of a field: "
        f"{line.rstrip()[:200]!r}. Close it, and write a quote inside quotes twice."
    )


def malformed(row: str, place: str, width: int | None = None) -> str:
    fields = f"the {counted(width, 'field')} that its file's columns need" if width else "a field for each column"
    return (
        f"The line {row!r} {place} does not have {fields}. If each line is a basket of items, with no header, use "
        "--format baskets. Otherwise name the right delimiter, put quotes around text that holds it, or mend the line."
    )
