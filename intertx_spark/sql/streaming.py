"""A DataFrame's rows as Arrow on the driver, a partition at a time."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type


def _serialized(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch([pa.array([stream.getvalue().to_pybytes()])], ["batch"])


def arrow_schema(rows: DataFrame, zone: str) -> pa.Schema:
    def arrow_type(kind: T.DataType) -> pa.DataType:
        return pa.timestamp("us", zone) if isinstance(kind, T.TimestampType) else to_arrow_type(kind)

    return pa.schema([(column.name, arrow_type(column.dataType)) for column in rows.schema])


def arrow_tables(rows: DataFrame, schema: pa.Schema) -> Iterator[pa.Table]:
    for row in rows.mapInArrow(_serialized, "batch binary").toLocalIterator():
        yield pa.ipc.open_stream(row.batch).read_all().cast(schema)
