"""The columns that the user's SQL parses with a datetime pattern, which must reach it as they are written."""

import re
from collections.abc import Iterator
from dataclasses import replace

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.roles import Role, column_roles, folded

_PARSER = re.compile(r"(?i)\b(?:(?:try_)?to_(?:date|timestamp(?:_ntz|_ltz)?)|(?:to_)?unix_timestamp)\s*\(")
_BRACKETS = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|[()]""")
_TEXT_AND_PATTERN = re.compile(r"""(?s)(.*),\s*(?:'([^']*)'|"([^"]*)")\s*""")
_JOINED = re.compile(r"(?i)\s*(?:concat(?:_ws)?\s*\(|[^(]*\|\|)")
_AS_CONVERTED = "yyyy-MM-dd"  # a pattern that starts so reads a date column's text, however the file spells it


def _parsed_texts(sql: str) -> Iterator[str]:
    """The first argument of each call such as `to_timestamp(text, 'pattern')`."""
    for call in _PARSER.finditer(sql):
        depth = 1
        for token in _BRACKETS.finditer(sql, call.end()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if not depth:
                found = _TEXT_AND_PATTERN.fullmatch(sql, call.end(), token.start())
                if found and not (found[2] or found[3] or "").startswith(_AS_CONVERTED):
                    yield found[1]
                break


def _reads(sql: str, column: str) -> bool:
    return Role.SQL in column_roles(replace(Options(), where=sql)).get(folded(column), Role(0))


class ParsedInSql:
    def __init__(self, options: Options, pattern: str | None) -> None:
        """`pattern` is the time_format, which parses a time column that `derive` joins from several."""
        self._texts: list[str] = []
        self._rest: list[str] = []
        for name, sql in reversed([*options.derive.items(), ("", options.where or "")]):
            by_format = pattern and not pattern.startswith(_AS_CONVERTED) and name == options.time
            parsed = by_format or any(_reads(later, name) for later in self._texts)
            texts = [sql] if parsed and _JOINED.match(sql) else list(_parsed_texts(sql))
            for text in texts:
                sql = re.sub(rf"(?:^|(?<=\()){re.escape(text)}(?=,|$)", "''", sql)
            self._texts += texts
            self._rest.append(sql)

    def only(self, column: str) -> bool:
        """Whether the SQL does nothing else with the column."""
        return any(_reads(text, column) for text in self._texts) and not any(_reads(sql, column) for sql in self._rest)

    def check_may_be_date(self, column: str) -> None:
        """A parser takes a date as it is, but not the text that is made from one."""
        for text in self._texts:
            if _reads(text, column) and _JOINED.match(text):
                raise IntertxError(
                    f"Column {column!r} is parsed as text in {text.strip()}, and used as a date elsewhere in derive or "
                    "where. Use the parsed time there instead."
                )
