"""Regular expressions that are tried both on the driver's sample and, by Spark, on every row."""

import re

from intertx_spark.sql.expressions import literal


def fits(pattern: str, value: str) -> bool:
    return re.fullmatch(pattern, value) is not None


def matches(value: str, pattern: str) -> str:
    """SQL for `fits`."""
    return f"({value} RLIKE {literal(f'^(?:{pattern})$')})"


def rewritten(value: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({value}, {literal(pattern)}, {literal(replacement)})"
