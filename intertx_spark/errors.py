"""The one error that users are meant to see, and helpers for wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


class IntertxError(ValueError):
    """Bad input or options. The message names the option or column, the value found and the way out."""


def listing(names: Iterable[object], most: int = 30) -> str:
    """Names joined by commas, with the middle of a long list left out."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts = [*texts[: most - 3], f"... {len(texts) - most:,} more ...", *texts[-3:]]
    return ", ".join(texts)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to `name`, or nothing."""
    by_folded = {text.casefold(): text for text in known}
    near = [repr(by_folded[text]) for text in get_close_matches(name.casefold(), by_folded, n=3, cutoff=0.5)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
