"""Writes the rows of `explain` to one file, in order. They pass through the driver a bounded part at a time."""

from pathlib import PurePath
from typing import BinaryIO

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.model.explanation_figures import as_json, with_times_as_text
from intertx_spark.model.export import csv_cells, writer_for
from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.streaming import arrow_schema, arrow_tables

_ROWS_ON_THE_DRIVER = 500_000


def write_rows(file: BinaryIO, name: str, rows: DataFrame, count: int, zone: str) -> None:
    """`name` gives the format, and `count` is the number of rows."""
    write, suffix, columns = writer_for(name), PurePath(name).suffix.lower(), [*map(F.col, map(quoted, rows.columns))]
    rows = rows.repartitionByRange(count // _ROWS_ON_THE_DRIVER + 1, *columns).sortWithinPartitions(*columns)
    if suffix == ".csv":
        rows = with_times_as_text(rows, zone).toDF(*csv_cells(pa.chunked_array([rows.columns])).to_pylist())
    if suffix in (".csv", ".parquet"):
        schema = arrow_schema(rows, zone)
        write(file, schema, arrow_tables(rows, schema))
        return
    for lines in arrow_tables(rows.select(as_json(zone).alias("line")), pa.schema({"line": pa.string()})):
        file.write("".join(f"{line}\n" for line in lines["line"].to_pylist()).encode())
