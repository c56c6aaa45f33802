"""The result of a run, fresh or loaded."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.cluster.frames import frame_of
from intertx_spark.cluster.holdings import Holdings, named_jobs
from intertx_spark.mining.findings import Sheet
from intertx_spark.options import Options
from intertx_spark.results import storage
from intertx_spark.results.ranking import best_rules
from intertx_spark.results.saved import Page, Saved
from intertx_spark.results.tables import Form, SheetPage

_WRITTEN_BY_THE_DRIVER = 200_000  # rows; starting Spark's writer takes longer than that


class Sheets:
    """Tables that the driver holds as integers, and the executors spell out on demand."""

    def __init__(self, form: Form, tables: dict[str, list[Sheet]], extra: dict[str, pa.Table]) -> None:
        self.form, self.tables, self.extra = form, tables, extra

    def pages(self, table: str) -> Iterator[Page]:
        return (SheetPage(self.form, sheet) for sheet in self.tables[table])

    def small(self, table: str) -> pa.Table | None:
        if sum(map(len, self.tables[table])) > _WRITTEN_BY_THE_DRIVER:
            return None
        return pa.Table.from_batches(map(self.form.batch, self.tables[table]), self.form.schema(table))


class Model:
    """Frequent itemsets and rules, as Spark DataFrames, with a summary of the run. It never rereads the input."""

    def __init__(self, spark: SparkSession, summary: dict[str, Any], content: Sheets | Saved) -> None:
        self.summary = summary
        self._spark, self._content = spark, content
        self._holdings = Holdings(spark.sparkContext)
        self._frames: dict[str, DataFrame] = {}

    @property
    def itemsets(self) -> DataFrame:
        """`items`, `freq` and `support`."""
        return self._frame("itemsets")

    @property
    def rules(self) -> DataFrame:
        """`rule`, `antecedent`, `consequent`, `lead` and the measures."""
        return self._frame("rules")

    @property
    def options(self) -> Options:
        return Options.parse(self.summary["options"], check=False)

    def _frame(self, table: str) -> DataFrame:
        content = self._content
        if table not in self._frames and isinstance(content, Saved):
            self._frames[table] = content.frame(self._spark, table)
        elif table not in self._frames and isinstance(content, Sheets):
            parts, form = content.tables[table], content.form
            self._frames[table] = frame_of(self._spark, self._holdings, parts, form.batch, form.schema(table))
        return self._frames[table]

    def best_rules(self, count: int = 12) -> pa.Table:
        """The rules that most surely beat their base rate: at most three for a consequent, unless it was fixed."""
        return best_rules(self._content.pages("rules"), count, None if self.options.consequent else 3)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the tables and the summary to a folder. With `overwrite`, an earlier result there is replaced."""
        content = self._content
        tables: dict[str, DataFrame | pa.Table] = dict(content.extra) if isinstance(content, Sheets) else {}
        for name in content.tables:
            small = content.small(name) if isinstance(content, Sheets) else None
            tables[name] = self._frame(name) if small is None else small
        with named_jobs(self._spark.sparkContext) as name_jobs:
            name_jobs("Saving")
            saved = storage.save(str(path), self._spark, tables, self.summary, overwrite)
        if isinstance(content, Saved):
            # The files that the tables came from may just have been replaced.
            self._content, self._frames = saved, {}

    def unpersist(self) -> None:
        """Free what the model holds on the cluster. Ask the model again for DataFrames that were taken before."""
        self._holdings.close()
        self._frames = {}

    def __repr__(self) -> str:
        counts = (f"{self.summary[name]:,} {name}" for name in ("rules", "itemsets", "transactions"))
        return "<intertx model: {} and {} from {}>".format(*counts)
