"""Writes the rows of `explain` to one file, in order. They pass through the driver a bounded part at a time."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import BinaryIO

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from intertx_spark.model.explanation_figures import as_json, with_times_as_text
from intertx_spark.model.export import csv_cells, writer_for
from intertx_spark.sql.expressions import quoted

_ROWS_ON_THE_DRIVER = 500_000


def _serialized(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch([pa.array([stream.getvalue().to_pybytes()])], ["batch"])


def _arrow_type(kind: T.DataType, zone: str) -> pa.DataType:
    return pa.timestamp("us", zone) if isinstance(kind, T.TimestampType) else to_arrow_type(kind)


def _tables(rows: DataFrame, schema: pa.Schema) -> Iterator[pa.Table]:
    for row in rows.mapInArrow(_serialized, "batch binary").toLocalIterator():
        yield pa.ipc.open_stream(row.batch).read_all().cast(schema)


def write_rows(file: BinaryIO, name: str, rows: DataFrame, count: int, zone: str) -> None:
    """`name` gives the format, and `count` is the number of rows."""
    write, suffix, columns = writer_for(name), PurePath(name).suffix.lower(), [*map(F.col, map(quoted, rows.columns))]
    rows = rows.repartitionByRange(count // _ROWS_ON_THE_DRIVER + 1, *columns).sortWithinPartitions(*columns)
    if suffix == ".csv":
        rows = with_times_as_text(rows, zone).toDF(*csv_cells(pa.chunked_array([rows.columns])).to_pylist())
    if suffix in (".csv", ".parquet"):
        schema = pa.schema([(column.name, _arrow_type(column.dataType, zone)) for column in rows.schema])
        write(file, schema, _tables(rows, schema))
        return
    for lines in _tables(rows.select(as_json(zone).alias("line")), pa.schema({"line": pa.string()})):
        file.write("".join(f"{line}\n" for line in lines["line"].to_pylist()).encode())
