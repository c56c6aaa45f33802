"""Writing Spark SQL safely, and wording its errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from intertx_spark.errors import IntertxError, RunFailure, transient_cause
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.hadoop import trace_of
from intertx_spark.sessions import is_connect

# The faults of an expression or a file, as opposed to those of the cluster.
_DATA_FAULT = re.compile(
    r"\[(CAST_|CANNOT_PARSE|DIVIDE_BY|REMAINDER_BY|ARITHMETIC_|NUMERIC_VALUE|INVALID_ARRAY|INVALID_FORMAT|DATETIME_|"
    r"USER_RAISED|INCONSISTENT_BEHAVIOR|FAILED_READ_FILE|CANNOT_READ_FILE|MALFORMED_RECORD).*"
)


def quoted(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def literal(text: str) -> str:
    """Text as SQL, whatever the session's rules for escapes."""
    return f"'{text}'" if re.fullmatch(r"[\w .=:,+<>/-]*", text) else f"string(X'{text.encode().hex()}')"


def any_of(conditions: list[str]) -> str:
    """Whether any holds; never null. A long chain of ORs would overflow the planner's stack."""
    if len(conditions) > 8:
        return f"coalesce(greatest({', '.join(conditions)}), false)"
    return f"coalesce({' OR '.join(f'({condition})' for condition in conditions)}, false)"


def is_value(column: str, kind: T.DataType) -> str:
    if isinstance(kind, T.FloatType | T.DoubleType):
        return f"abs({quoted(column)}) < double('inf')"
    return f"{quoted(column)} is not null"


def floor_div(value: str, by: object) -> str:
    return value if by == 1 else f"(({value}) div {by} - if(({value}) % {by} < 0, 1, 0))"


def _first_sentences(message: str) -> str:
    line = re.sub(r"^\[[\w.]+\] | ?SQLSTATE: \w+.*|; line \d+ pos \d+;?", "", message.strip().splitlines()[0])
    return redact(re.sub(r" If necessary set .*|(, )?`__intertx_\w+`", "", line).replace("[, ", "["))


def is_transient(error: Exception) -> bool:
    """Whether a failure's cause is the network, the disk, memory or a lost executor."""
    return transient_cause(trace_of(error)) is not None


def analysed(frame: DataFrame) -> DataFrame:
    """Raises a query's faults now, as classic Spark does. Spark Connect would wait until the frame is used."""
    if is_connect(frame.sparkSession):
        frame.selectExpr("0").schema  # noqa: B018 (the client knows a filter's own schema without asking)
    return frame


@contextmanager
def users_sql(option: str, text: str) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        if is_transient(error):  # a catalog that cannot be reached
            raise
        raise IntertxError(f"{option} has {text!r}, which Spark cannot use: {_first_sentences(str(error))}") from None


@contextmanager
def reading_rows() -> Iterator[None]:
    """Turns a job's failure on the user's data or SQL into one message."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        if cause := transient_cause(trace_of(error)):
            raise RunFailure(f"Spark failed while it read the input: {redact(cause)}") from error
        if not (fault := _DATA_FAULT.search(str(error))):
            raise
        in_file = "FILE" in fault[1] or "RECORD" in fault[1]
        subject = "The input cannot be read" if in_file else "where, derive or the input's own SQL fails on a row"
        raise IntertxError(f"{subject}: {_first_sentences(fault[0])}") from None
