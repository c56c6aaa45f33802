"""The places where a model's table can lie: on the driver as integers, or on disk."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.cluster.frames import frame_of
from intertx_spark.cluster.holdings import Holdings
from intertx_spark.mining.findings import Sheet
from intertx_spark.results.saved import Page, Saved
from intertx_spark.results.tables import Form, SheetPage

WRITTEN_BY_THE_DRIVER = 200_000  # rows; starting Spark's writer takes longer than that


@dataclass
class InSheets:
    """The executors spell the sheets out whenever the table is used."""

    name: str
    form: Form
    sheets: list[Sheet]

    def frame(self, spark: SparkSession, holdings: Holdings) -> DataFrame:
        return frame_of(spark, holdings, self.sheets, self.form.batch, self.form.schema(self.name))

    def pages(self) -> Iterator[Page]:
        return (SheetPage(self.form, sheet) for sheet in self.sheets)

    def for_the_driver(self, threads: int) -> pa.Table | list[pa.RecordBatchReader] | None:
        """The table if it is small, or a stream for each thread. None leaves it to Spark's slower writer."""
        schema = self.form.schema(self.name)
        if sum(map(len, self.sheets)) <= WRITTEN_BY_THE_DRIVER:
            return pa.Table.from_batches(map(self.form.batch, self.sheets), schema)
        shares = [self.sheets[first::threads] for first in range(min(threads, len(self.sheets)))]
        return [pa.RecordBatchReader.from_batches(schema, map(self.form.batch, share)) for share in shares] or None


@dataclass
class OnDisk:
    name: str
    saved: Saved

    def frame(self, spark: SparkSession, holdings: Holdings) -> DataFrame:
        return self.saved.frame(spark, self.name)

    def pages(self) -> Iterator[Page]:
        return self.saved.pages(self.name)

    def for_the_driver(self, threads: int) -> pa.Table | None:
        return self.saved.whole(self.name) if sum(map(len, self.pages())) <= WRITTEN_BY_THE_DRIVER else None
