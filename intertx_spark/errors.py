"""The two errors that users see, functions that tell which one a failure is, and helpers for their messages."""

import errno
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches

_BAD_PATH_TYPES = (FileNotFoundError, FileExistsError, PermissionError, NotADirectoryError, IsADirectoryError)
_BAD_PATH_NUMBERS = (errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL, errno.EILSEQ)

_TRANSIENT = re.compile(
    r"\bjava\.net\.(?!URISyntax|MalformedURL)\w+Exception|\bjavax\.net\.ssl\.SSLException|\bExecutorLostFailure"
    r"|\.\w*(Time[oO]ut|FetchFailed|ClosedChannel|ConnectionClosed?|NoHttpResponse|InterruptedIO|BlockMissing|SafeMode"
    r"|Standby|Retriable|QuotaExceeded|DiskError|DiskOutOfSpace|Throttled|AWSStatus500|AWSNoResponse|SQLTransient\w*"
    r"|SQLRecoverable|Communications)Exception\b|\.\w*OutOfMemoryError|\.FSError\b|^MemoryError"
    r"|(Exception|Error): .*(No space left on device|Disk quota exceeded|Input/output error|Too many open files"
    r"|File too large|Stale file handle|Cannot allocate memory|Connection (reset|refused|timed out)|Broken pipe"
    r"|Premature end of Content-Length|Status Code: (429|5\d\d)|Python worker exited unexpectedly)",
    re.MULTILINE,
)
# These Spark errors quote a value from the data. In a log, that value may itself look like a network error.
_QUOTES_A_ROW = re.compile(r"\[(CAST_|CANNOT_PARSE|USER_RAISED|MALFORMED_RECORD)")


class IntertxError(ValueError):
    """Bad input or options. The message names the option or column, the value found and the way out."""


class RunFailure(RuntimeError):
    """The run failed though its input and options may be right, so running it again can succeed."""


def is_bad_path(error: OSError) -> bool:
    """Whether the path is missing, forbidden, of the wrong kind, read-only or badly named, so a retry would fail."""
    return isinstance(error, _BAD_PATH_TYPES) or error.errno in _BAD_PATH_NUMBERS


def transient_cause(trace: str) -> str | None:
    """The last line of a JVM stack trace that names a failure of the network, the disk, memory or an executor."""
    if _QUOTES_A_ROW.search(trace):
        return None
    causes = [line for line in trace.splitlines() if not line.lstrip().startswith("at ") and _TRANSIENT.search(line)]
    return causes[-1].removeprefix("Caused by: ").strip(": \t") if causes else None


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


def where_advice(given: str | None, condition: str) -> str:
    """The option `where` with one more condition, quoted to be pasted: in double quotes a shell runs `a name`."""
    return f"where={shlex.quote(f'({given}) and {condition}' if given else condition)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
