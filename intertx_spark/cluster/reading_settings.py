"""The Spark settings under which rows cross to Python. docs/deployment.md lists them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType

from intertx_spark.sessions import setting
from intertx_spark.sql.settings import by_default

_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
# The JVM only interprets a method of over 8,000 bytes, such as one that reads every format of a date.
_COMPILED_METHODS = {"spark.sql.codegen.hugeMethodLimit": "8000"}
# Spark's search for filters that it can infer takes time in the square of the columns: 20 s for 2,000.
_WITHOUT_CONSTRAINTS, _MANY_COLUMNS = {"spark.sql.constraintPropagation.enabled": "false"}, 100


def quick_batches(rows: DataFrame) -> AbstractContextManager[None]:
    """Lifts the limit on an Arrow batch's bytes. Spark 4 checks it after every row, which doubles the cost."""
    if setting(rows.sparkSession, _BATCH_ROWS) is not None:
        return nullcontext()  # the caller's batches may rely on the limit in bytes
    settings = {"spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1)}
    if any(isinstance(column.dataType, ArrayType) for column in rows.schema):
        settings[_BATCH_ROWS] = "1000"  # so that long lists still fit
    return by_default(rows.sparkSession, settings)


@contextmanager
def quick_reading(rows: DataFrame, input_columns: int) -> Iterator[None]:
    wide = _WITHOUT_CONSTRAINTS if input_columns > _MANY_COLUMNS else {}
    with by_default(rows.sparkSession, _COMPILED_METHODS | wide), quick_batches(rows):
        yield
