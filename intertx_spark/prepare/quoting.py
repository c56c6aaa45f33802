"""Names and text as they must be written in Spark SQL."""


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    # Spark substitutes ${...} even inside a string, so the brace goes in by its code.
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007b") + "'"


def matches(value: str, pattern: str) -> str:
    """SQL for Python's `re.fullmatch`."""
    return f"({value} RLIKE {literal(f'^(?:{pattern})$')})"


def rewritten(value: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({value}, {literal(pattern)}, {literal(replacement)})"
