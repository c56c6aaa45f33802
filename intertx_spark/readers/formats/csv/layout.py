"""How a CSV file is laid out, as told by its first lines: the separator, the header and what stands above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from intertx_spark.errors import IntertxError, counted, listing
from intertx_spark.options import Options
from intertx_spark.readers.roles import folded, named_columns
from intertx_spark.readers.wildcards import matching_names

_DELIMITERS = ",;\t|"
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "pipe": "|", "space": " "}
_LOOKED_AT = 200
_BLANKS = "".join(map(chr, range(33)))  # what Spark's reader takes off both ends of a field

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'
    escape: str = '"'
    comment: str = ""

    def records(self, lines: Iterable[str]) -> Iterator[Row]:
        """The fields as they stand, blank rows included."""
        # The limit is the process's own, and by default refuses a field of 128 kB.
        csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
        return csv.reader(
            (line for line in lines if not line.startswith(self.comment)) if self.comment else lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=None if self.escape == self.quote else self.escape or None,
            skipinitialspace=self.delimiter != " ",
        )

    def rows(self, text: str) -> Iterator[Row]:
        """The rows that hold something, without blanks around their fields."""
        return filter(any, ([field.strip(_BLANKS) for field in row] for row in self.records(io.StringIO(text))))

    def open_line(self, possessive: bool = True) -> str:
        """A pattern for a line that ends inside quotes. Java needs it possessive, which Arrow does not know."""
        quote, escape, delimiter = map(re.escape, (self.quote, self.escape, self.delimiter))
        star, blanks = "*+" if possessive else "*", "" if self.delimiter == " " else " *"
        opened = f"{quote}(?:[^{quote}{escape}\n]|{quote * 2 if quote == escape else f'{escape}.'}){star}"
        closed, rest = f"{opened}{quote}", f"[^{delimiter}\n]*"
        cell = f"{blanks}(?:{closed}(?:[^{quote}{delimiter}\n]{rest})?|[^ {quote}{delimiter}\n]{rest})?"
        return f"(?m:^(?:{cell}{delimiter}){star}{blanks}{opened}{'' if quote == escape else f'{escape}?'}$)"

    def whole_row(self) -> str:
        """A pattern for a row, of any number of lines, whose quotes all close at the ends of their fields."""
        quote, escape, delimiter = map(re.escape, (self.quote, self.escape, self.delimiter))
        escaped = quote * 2 if quote == escape else f"{escape}."
        cell = f"(?: *{quote}(?:[^{quote}{escape}]|{escaped})*+{quote} *|(?! *{quote})[^{delimiter}\n]*+)"
        return rf"(?s){cell}(?:{delimiter}{cell})*(?:\n|\Z)"

    def comma_in_number(self) -> str:
        """A pattern found in any text that has a number with a comma in it, and in little other."""
        if self.delimiter != "," or not self.quote:
            return "[0-9],|,[0-9]"
        quote = re.escape(self.quote)
        return f"{quote}[^{quote},\n]*(?:[0-9],|,[0-9][^{quote},\n]*{quote})"


@dataclass(frozen=True)
class CsvLayout:
    dialect: Dialect
    names: tuple[str, ...]  # one for each field of a data row; empty where the header gives none
    above: tuple[tuple[str, ...], ...]  # the rows before the data: any titles, and then the header


def with_unnamed(names: Iterable[str]) -> list[str]:
    """The names, with Spark's own for the columns that have none."""
    return [name or f"_c{at}" for at, name in enumerate(names)]


def setting(options: Options, *names: str) -> str | None:
    return next((value for name, value in options.reader_options.items() if name.lower() in names), None)


def _dialects(head: str, options: Options) -> list[Dialect]:
    quote = setting(options, "quote")
    quote = '"' if quote is None else quote
    dialect = Dialect(",", quote, setting(options, "escape") or quote, setting(options, "comment") or "")
    declared = re.match(r'"?sep=(.)"?\n', head, re.IGNORECASE)
    given = options.delimiter or setting(options, "sep", "delimiter") or (declared and declared[1])
    if not given:
        return [replace(dialect, delimiter=each) for each in _DELIMITERS if each in head or each == ","]
    return [replace(dialect, delimiter=given_delimiter(given, quote))]


def given_delimiter(given: str, quote: str) -> str:
    delimiter = DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in f"\r\n{quote}":
        raise IntertxError(f"delimiter is {given!r}. Give one character, such as ';', or the word tab.")
    return delimiter


def refuse_arff(head: str, file: object) -> None:
    if re.match(r"(?i)(?:\s|%.*)*+@relation\s", head):
        raise IntertxError(
            f"{file} is in Weka's ARFF format, which cannot be read. Save the lines below @data as CSV, under a "
            "header of the attributes' names, and use flags or categories."
        )


def _filled(row: Row) -> int:
    """The number of fields up to the last that holds something."""
    return max((at + 1 for at, field in enumerate(row) if field), default=0)


def _commonest(numbers: Iterable[int]) -> int:
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))


def _header_at(rows: list[Row], wanted: set[str], wildcards: list[str]) -> int:
    """The first row with the most of the wanted names, and among those one that reaches as far as the data does."""
    reach = _commonest(map(_filled, rows))
    ranks = [
        (
            len(wanted.intersection(map(folded, row))),
            any(matching_names(pattern, row) for pattern in wildcards),
            _filled(row) >= reach,
        )
        for row in rows[: _LOOKED_AT // 2]
    ]
    return ranks.index(max(ranks))


def _candidate(dialect: Dialect, head: str, options: Options) -> tuple[tuple, CsvLayout]:
    """The layout if this is the dialect, and how well it fits."""
    rows = list(islice(dialect.rows(head), _LOOKED_AT))
    if not rows:
        return (-1,), CsvLayout(dialect, (), ())
    wanted = {folded(name) for _, name in named_columns(options)}
    if options.columns:
        names = list(options.columns)
        start = int(list(map(folded, rows[0])) == list(map(folded, names)))
    else:
        start = _header_at(rows, wanted, [name for name in options.items if "*" in name]) + 1
        names = rows[start - 1]
    data, named = rows[start:], _filled(names)
    # Separators at the end of the header alone, or of the data rows alone, add no column.
    width = _commonest(map(len, data)) if data else len(names)
    if width < named or (width > len(names) and any(_filled(row) > len(names) for row in data)):
        width = len(names)
    even = sum(len(row) == width for row in data) / len(data) if data else 1
    fit = (len(wanted.intersection(map(folded, names))), named > 1, even * (named > 1), named)
    return fit, CsvLayout(dialect, tuple([*names, *[""] * width][:width]), tuple(map(tuple, rows[:start])))


def find_layout(head: str, options: Options, file: object) -> CsvLayout:
    """The layout of a file that starts with `head`. It has no names if the file holds nothing."""
    if "\0" in head[:2] or head[:200].count("\0") > 50:
        raise IntertxError(f"{file} is not text in {options.encoding}. Name its encoding or its format.")
    refuse_arff(head, file)
    candidates = [_candidate(dialect, head, options) for dialect in _dialects(head, options)]
    layout = max(candidates, key=lambda candidate: candidate[0])[1]
    if options.columns and layout.names:
        found = _commonest(map(len, islice(layout.dialect.rows(head), _LOOKED_AT)))
        if found != len(layout.names):
            raise IntertxError(
                f"columns has {counted(len(options.columns), 'name')} ({listing(options.columns)}), but the rows of "
                f"{file} have {counted(found, 'field')}. Give a name for each, in order."
            )
    return layout
