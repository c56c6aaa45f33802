"""Keeps credentials out of messages and summaries."""

import re

_CREDENTIALS = [
    (re.compile(r"(jdbc:[^\s;]*);(?:\{[^}]*\}|[^\s'\"])*"), r"\1"),
    # A secret key may hold a slash, so only a port number ends the search for the @. Azure's lone name before the @
    # is a container.
    (re.compile(r"://[^\s/:]*:(?!\d*/)[^\s@]*@(?:[^\s/]*@)?"), "://"),
    (re.compile(r"(?i)(\b(?:abfss?|wasbs?)://[\w$-]+@(?![^\s/?]*@))|(://)[^\s/?]*@"), r"\1\2"),
    (re.compile(r"(\w:/[^\s?]*)\?[^\s'\"]*"), r"\1"),
    (re.compile(r"(\bsc://[^\s;]*);[^\s'\"]*"), r"\1"),
    (re.compile(r"(jdbc:oracle:\w+:)[^\s@]+@"), r"\1@"),
]


def redact(text: str) -> str:
    """The text without the user info, query or JDBC properties of any URI in it."""
    for pattern, kept in _CREDENTIALS:
        text = pattern.sub(kept, text)
    return text
