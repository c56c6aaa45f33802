"""One table as Parquet files, written by the driver's threads or by Spark."""

import uuid
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from intertx_spark.errors import IntertxError
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location
from intertx_spark.mining.bag import Threads, stop_flag
from intertx_spark.sessions import is_connect

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Writable: TypeAlias = "DataFrame | pa.Table | list[pa.RecordBatchReader]"
# A row group is what the driver holds at once when it reads a table back.
_ROW_GROUP_ROWS = 1 << 17
_ROW_GROUP_BYTES = 16 << 20


def visible(folder: Location) -> list[Location]:
    """The entries that Parquet readers see. They skip names that start with _ or a dot."""
    return [entry for entry in folder.children() if not entry.name.startswith(("_", "."))]


def _write_part(part: tuple[Location, pa.Table | pa.RecordBatchReader]) -> None:
    place, rows = part
    with place.create() as file, pq.ParquetWriter(file, rows.schema, compression="snappy") as writer:
        for some in [rows] if isinstance(rows, pa.Table) else rows:
            if stop_flag()[0]:
                return
            writer.write(some, _ROW_GROUP_ROWS)


def write_table(table: Writable, folder: Location) -> dict[str, int]:
    """Writes uniquely named files, and returns their sizes. Each stream of a list is written by its own thread."""
    if not isinstance(table, pa.Table | list) and is_connect(table.sparkSession) and isinstance(folder, LocalLocation):
        from intertx_spark.sql.streaming import arrow_schema, arrow_tables

        # The client's disk is out of the executors' reach.
        tables = arrow_tables(table, schema := arrow_schema(table, "UTC"))
        table = [pa.RecordBatchReader.from_batches(schema, (batch for some in tables for batch in some.to_batches()))]
    if isinstance(table, pa.Table | list):
        folder.make_dirs()
        streams = table if isinstance(table, list) else [table]
        files = [folder / f"part-{number:05d}-{uuid.uuid4()}.snappy.parquet" for number in range(len(streams))]
        Threads(len(streams)).spread(_write_part, list(zip(files, streams, strict=True)))
    else:
        from intertx_spark.fs.hadoop import job_io_as_os_errors

        writer = table.write.option("compression", "snappy").option("parquet.block.size", _ROW_GROUP_BYTES)
        with job_io_as_os_errors(table.sparkSession):
            writer.parquet(folder.plain_uri)
    parts = {file.name: file.size() for file in visible(folder)}
    if not parts:
        # Spark writes a file even for no rows, so the executors wrote to disks of their own.
        raise IntertxError(
            f"The driver cannot see the files that the executors wrote to {folder}. "
            "Give an output on a file system that they share."
        )
    return parts
