"""The places where a model's table can lie: on the driver as integers, or on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from intertx_spark.cluster.frames import frame_of
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.server import server_sees
from intertx_spark.mining.result import EncodedBatch
from intertx_spark.mining.tuning import TUNING
from intertx_spark.model.links import links
from intertx_spark.model.query import TablePage
from intertx_spark.model.tables import EncodedPage, TableDecoder
from intertx_spark.options import Options
from intertx_spark.sessions import is_connect
from intertx_spark.storage.folders import MODEL_TABLES
from intertx_spark.storage.saved import Page, SavedResult


@dataclass
class EncodedTable:
    """Batches of integers on the driver. The executors decode them whenever the table is used."""

    name: str
    form: TableDecoder
    batches: list[EncodedBatch]

    def frame(self, resources: SparkResources) -> DataFrame:
        return frame_of(resources, self.batches, self.form.batch, self.form.schema(self.name))

    def schema(self) -> pa.Schema:
        return self.form.schema(self.name)

    def pages(self) -> Iterator[Page]:
        return (EncodedPage(self.form, batch) for batch in self.batches)

    def for_the_driver(self, threads: int) -> pa.Table | list[pa.RecordBatchReader] | None:
        """The table if it is small, or a stream for each thread. None leaves it to Spark's slower writer."""
        schema = self.form.schema(self.name)
        if sum(map(len, self.batches)) <= TUNING.get().written_by_the_driver:
            return pa.Table.from_batches(map(self.form.batch, self.batches), schema)
        shares = [self.batches[first::threads] for first in range(min(threads, len(self.batches)))]
        return [pa.RecordBatchReader.from_batches(schema, map(self.form.batch, share)) for share in shares] or None


@dataclass
class SavedTable:
    name: str
    saved: SavedResult

    def frame(self, resources: SparkResources) -> DataFrame:
        spark, local = resources.spark, isinstance(self.saved.location, LocalLocation)
        if is_connect(spark) and local and not server_sees(spark, self.saved.files(self.name)):
            return frame_of_table(resources, self.saved.whole(self.name))
        return self.saved.frame(spark, self.name)

    def schema(self) -> pa.Schema:
        return next(self.pages()).take(np.arange(0)).schema

    def pages(self) -> Iterator[Page]:
        return self.saved.pages(self.name)

    def for_the_driver(self, threads: int) -> pa.Table | None:
        return (
            self.saved.whole(self.name) if sum(map(len, self.pages())) <= TUNING.get().written_by_the_driver else None
        )


def saved_tables(saved: SavedResult) -> tuple[dict[str, EncodedTable | SavedTable], dict[str, pa.Table]]:
    """A saved model's two tables, and the small ones that were learned with it: its hierarchy and labels."""
    learned = {name: saved.whole(name) for name in saved.tables if name not in MODEL_TABLES}
    return {name: SavedTable(name, saved) for name in MODEL_TABLES}, learned


@dataclass(frozen=True)
class _ArrowRows:
    """Arrow rows with the `take` of an encoded batch."""

    rows: pa.RecordBatch

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: slice) -> "_ArrowRows":
        # A plain slice would be pickled with all of the batch.
        return _ArrowRows(self.rows.take(np.arange(len(self))[rows]))


def frame_of_table(resources: SparkResources, table: pa.Table) -> DataFrame:
    return frame_of(resources, [_ArrowRows(batch) for batch in table.to_batches()], attrgetter("rows"), table.schema)


def links_frame(
    resources: SparkResources,
    rules: EncodedTable | SavedTable,
    summary: dict[str, Any],
    labels: pa.Table | None,
) -> DataFrame:
    """The links as a DataFrame, with the most extra hits first. With no link, it still has all its columns."""
    table = links([TablePage(rules.schema().empty_table()), *rules.pages()], labels, Options.of_run(summary))
    return frame_of_table(resources, table.combine_chunks())
