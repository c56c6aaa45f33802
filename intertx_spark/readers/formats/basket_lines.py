"""How a line of basket text becomes items: its separator, its quotes, and which lines are not baskets."""

import re
from dataclasses import dataclass
from itertools import takewhile

from intertx_spark.errors import IntertxError
from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv.inspection import HEAD
from intertx_spark.readers.formats.csv.layout import Dialect, given_delimiter, refuse_arff
from intertx_spark.readers.raw import RowCheck
from intertx_spark.readers.text_files import open_text, read_lines
from intertx_spark.sql.expressions import any_of, literal
from intertx_spark.sql.regexes import rewritten

_DELIMITERS = "\t;|,"  # a tie goes to the one that is rarer in names
_COMMENTS = ("#", "%", "@")
_SPMF_HEADERS = ("@CONVERTED_FROM", "@ITEM=")
_EXCEL_HEADERS = tuple(f"sep={mark}" for mark in _DELIMITERS)
_CSV_SETTINGS = ("header", "sep", "delimiter", "quote", "escape", "comment", "multiline", "nullvalue", "encoding")
_NUMBERS = re.compile(r"[-\d\s,;|]+")
_BLANKS = r"\s+"
_QUOTED = '"(?:[^"]++|"")*+"'


@dataclass(frozen=True)
class BasketLines:
    delimiter: str | None  # None for FIMI, which has blanks and no quotes
    comments: tuple[str, ...]  # how the lines that are not baskets start
    unexpected: str  # separators that would leave the items of a line joined

    def is_comment(self, line: str) -> str:
        return any_of([f"startswith({line}, {literal(start)})" for start in self.comments])

    def items(self, line: str) -> str:
        """SQL for the line's items."""
        if not self.delimiter:
            return f"array_remove(split({line}, {literal(_BLANKS)}), '')"
        mark = re.escape(self.delimiter)
        plain = f"split(trim({line}), {literal(f' *{mark} *')})"
        field = literal(f"{mark} *({_QUOTED}(?= *(?:{mark}|$))|[^{mark}]*)")
        fields = f"regexp_extract_all(concat({literal(self.delimiter)}, {line}), {field}, 1)"
        inner = """replace(substring(x, 2, length(x) - 2), '""', '"')"""
        unquoted = f"""transform({fields}, x -> trim(if(x like '"%"', {inner}, x)))"""
        return f"""array_remove(if(contains({line}, '"'), {unquoted}, {plain}), '')"""

    def checks(self, line: str) -> list[RowCheck]:
        checks = [RowCheck(f"endswith(rtrim({line}), ' -1 -2')", line, _sequences)]
        if self.unexpected:
            bare = rewritten(line, _QUOTED, "") if self.delimiter else line
            found = [f"contains({line}, {mark}) and contains({bare}, {mark})" for mark in map(literal, self.unexpected)]
            checks.append(RowCheck(any_of(found), line, _other_separator))
        if self.delimiter:
            left_open = literal(Dialect(self.delimiter).open_line())
            checks.append(RowCheck(f"""contains({line}, '"') and {line} rlike {left_open}""", line, _open_quote))
        return checks


def _sequences(line: str, place: str) -> str:
    return (
        f"The line {line!r} {place} is in SPMF's sequence format, which cannot be read. Save a row for each sequence, "
        "position and item, and name those columns with series, time and items."
    )


def _other_separator(line: str, place: str) -> str:
    return (
        f"The line {line!r} {place} seems to have another separator than blanks. Read it with --format baskets, and "
        "name the separator with delimiter: a character, tab or space."
    )


def _open_quote(line: str, place: str) -> str:
    return f"The line {line!r} {place} leaves a quote open. Close it on that line: a basket cannot span lines."


def _check_options(options: Options, fields: bool) -> None:
    for name in ("delimiter", "item_separator"):
        if not fields and (value := getattr(options, name)):
            raise IntertxError(
                f"{name} is {value!r}, but the format fimi has blanks between items. "
                "Use --format baskets, which takes a delimiter."
            )
    if options.columns:
        raise IntertxError("columns is given, but basket text has no columns to name. Leave it out.")
    for name in options.reader_options:
        if name.lower() in _CSV_SETTINGS:
            raise IntertxError(
                f"reader_options has {name!r}, which basket text cannot honour. Leave it out. The options delimiter "
                "and encoding apply, and a file with a header is CSV: --format csv --items '*'."
            )


def _first_lines(file: Location, encoding: str) -> list[str]:
    with open_text(file, encoding) as text:
        # Spark checks the bytes of every line, and counts the bad ones.
        text.reconfigure(errors="replace")  # type: ignore[attr-defined]
        head = read_lines(text, HEAD)
    refuse_arff(head, file)
    return [line for line in map(str.rstrip, head.split("\n")) if line]


def _commonest_delimiter(lines: list[str]) -> str | None:
    bare = [re.sub(_QUOTED, "", line) for line in lines]
    counts = {mark: sum(mark in line for line in bare) for mark in _DELIMITERS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _below_titles(lines: list[str], options: Options, file: Location) -> list[str]:
    """Words above baskets of numbers are a title. Above baskets of words, nothing tells a title from a basket."""
    titles = list(takewhile(lambda line: not _NUMBERS.fullmatch(line), lines))
    rest = lines[len(titles) :]
    if not titles or len(rest) < 3 * len(titles) or not all(map(_NUMBERS.fullmatch, rest)):
        return lines
    if not options.where:
        raise IntertxError(
            f"{file} has baskets of numbers, but starts with {titles[0][:200]!r}, which seems to be a title or header. "
            """Remove it, or give where="forall(items, x -> x rlike '^[-0-9]+$')". """
            'If it is a basket, give where="true".'
        )
    return rest


def basket_lines(files: list[Location], encoding: str, options: Options) -> BasketLines:
    """The layout that the options and the files' first lines give."""
    fields = (options.format or "").lower() == "baskets"
    _check_options(options, fields)
    found: dict[str, Location] = {}
    numbers, any_data = True, False
    for file in files:
        lines = [line for line in _first_lines(file, encoding) if not line.startswith(_COMMENTS)]
        lines = _below_titles(lines, options, file)
        numbers &= all(map(_NUMBERS.fullmatch, lines))
        any_data |= bool(lines)
        if lines and all(re.fullmatch(r"[-<>\d ]+ -1(?: -2)?", line) for line in lines):
            raise IntertxError(_sequences(lines[0][:200], f"of {file}"))
        if lines and all(re.fullmatch(r"[\d ]+:[\d.]+:[\d. ]+", line) for line in lines) and " " in lines[0]:
            raise IntertxError(f"{file} is in SPMF's utility format, which cannot be read. Cut each line at its colon.")
        named = next((line for line in lines if "\t" in line and re.search(r"[^\W\d] [^\W\d]", line)), None)
        if named and not fields:
            raise IntertxError(_other_separator(named[:200], f"of {file}"))
        if mark := _commonest_delimiter(lines or _first_lines(file, encoding)):
            found[mark] = file
    # SPMF's items are numbers. Among words, #sale and @home are items.
    numbers &= any_data
    comments: tuple[str, ...] = _COMMENTS if numbers else _SPMF_HEADERS
    if not fields:
        return BasketLines(None, comments, ",;|")
    comments += _EXCEL_HEADERS
    if options.delimiter:
        return BasketLines(given_delimiter(options.delimiter, '"'), comments, "")
    if len(found) > 1:
        (one, first), (other, second), *_ = found.items()
        raise IntertxError(f"{first} seems to have {one!r} between items, but {second} {other!r}. Give delimiter.")
    if found:
        return BasketLines(next(iter(found)), comments, "")
    return BasketLines(" ", comments, _DELIMITERS) if numbers else BasketLines(",", comments, "\t;|")
