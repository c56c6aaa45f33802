"""Several items in one cell of text."""

import re

from intertx_spark.readers.formats.csv.layout import DELIMITER_NAMES
from intertx_spark.sql.expressions import literal
from intertx_spark.sql.regexes import rewritten

_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
# Python prints lists, sets and tuples. Round brackets alone are too common in names to be taken for one.
_PRINTED = r"""(?s)^(?:\[[^\]]*\]|\{[^}]*\}|[\[{(]\s*['"].*['"],?\s*[\]})])$"""


def split_cell(cell: str, separator: str) -> str:
    """SQL for the cell's items. A printed list loses its brackets and quotes, and is not split inside quotes."""
    separator = DELIMITER_NAMES.get(separator.lower(), separator)
    # People write both "tea, jam" and "tea,jam" in one file, and items are trimmed anyway.
    separator = separator.strip() if separator.strip() in (",", ";", "|") else separator
    mark, text = re.escape(separator), f"trim({cell})"
    inside = f"concat({literal(separator)}, substring({text}, 2, length({text}) - 2))"
    part = literal(rf"(?s)(?:{mark}|,)\s*((?:{_STRING})(?=\s*(?:{mark}|,|$))|(?:(?!{mark}|,).)*+)")
    unescaped = rewritten("substring(part, 2, length(part) - 2)", r"""\\(['"\\])""", "$1")
    is_string = literal(f"(?s)^(?:{_STRING})$")
    parts = f"regexp_extract_all({inside}, {part}, 1)"
    printed = f"transform({parts}, part -> if(part rlike {is_string}, {unescaped}, part))"
    is_printed = f"left({text}, 1) in ('[', '{{', '(') and {text} rlike {literal(_PRINTED)}"
    return f"if({is_printed}, {printed}, split({cell}, {literal(mark)}))"
