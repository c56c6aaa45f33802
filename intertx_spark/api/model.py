"""The result of a run, fresh or loaded."""

import warnings
import weakref
from collections.abc import Callable
from os import PathLike
from threading import Thread
from typing import Any, Self

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.cluster.resources import SparkResources, is_one_machine, named_jobs
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.paths import location
from intertx_spark.model.applying import Applier
from intertx_spark.model.ranking import best_rules
from intertx_spark.model.table_sources import EncodedTable, SavedTable
from intertx_spark.options import Options
from intertx_spark.report import REPORT, notebook_summary, render
from intertx_spark.storage import folders
from intertx_spark.storage.saved import SavedResult

_MOST_WRITERS = 8  # each holds a sheet, spelt out


def _free_in_background(resources: SparkResources) -> None:
    """For a dropped model. Its DataFrames may still be in use, so their broadcasts are left to Spark's own cleaner.

    Garbage can be collected in the middle of a call to the JVM, whose connection must not be used again by that thread.
    """
    Thread(target=resources.stored.close, daemon=True).start()


class Model:
    """Frequent itemsets and rules, as Spark DataFrames, with a summary of the run. It never rereads the input."""

    def __init__(
        self,
        spark: SparkSession,
        summary: dict[str, Any],
        tables: dict[str, EncodedTable | SavedTable],
        learned: dict[str, pa.Table],
    ) -> None:
        """`learned` has the small tables that go with the rules: the hierarchy and the items' labels."""
        self.summary = summary
        self._spark, self._tables, self._learned = spark, tables, learned
        self._resources = SparkResources(spark.sparkContext)
        self._frames: dict[str, DataFrame] = {}
        weakref.finalize(self, _free_in_background, self._resources).atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    @property
    def itemsets(self) -> DataFrame:
        """`items`, `freq` and `support`."""
        return self._frame("itemsets")

    @property
    def rules(self) -> DataFrame:
        """`rule`, `antecedent`, `consequent`, `lead` and the measures."""
        return self._frame("rules")

    def _frame(self, table: str) -> DataFrame:
        if table not in self._frames:
            self._frames[table] = self._tables[table].frame(self._spark, self._resources)
        return self._frames[table]

    def _applier(self) -> Applier:
        return Applier(self._spark, self.summary, self._tables["rules"], self._learned)

    def best_rules(self, count: int = 12) -> pa.Table:
        """The rules that most surely beat their base rate: at most three for a consequent, unless it was fixed."""
        fixed = Options.of_run(self.summary).consequent
        return best_rules(self._tables["rules"].pages(), count, None if fixed else 3)

    def evaluated(
        self, source: Any = None, *, progress: Callable[[str], None] | None = None, **options: Any
    ) -> "Model":
        """This model with its rules' figures in other data, as `evaluate` gives them, ready to be saved."""
        with named_jobs(self._spark.sparkContext, progress) as announce:
            rules, summary = self._applier().evaluate(source, options, announce)
        return Model(self._spark, summary, {**self._tables, "rules": rules}, self._learned)

    def evaluate(self, source: Any = None, **options: Any) -> DataFrame:
        """The rules with their `prediction_rate`, `p_value` and other figures in held-out data.

        `source` is prepared as the training data was. The options may say how to read it, replace `where`, and set
        `shuffle_steps`, `max_tested` and `seed`. It costs one scan, and a few more for the p-values.
        """
        tested = self.evaluated(source, **options)
        if overlap := tested.summary["evaluation"]["overlap"]:
            warnings.warn(overlap, stacklevel=2)
        self._resources.callback(tested.unpersist)
        return tested.rules

    def predict(self, source: Any = None, *, every_step: bool = False, **options: Any) -> DataFrame:
        """What the rules expect after each series' latest step; for baskets, the items to suggest.

        There is a row for each series, target and item, with the most confident rule. With `every_step`, all that
        they ever expected is listed, with whether it `came_true`. The rows are made each time they are used.
        """
        with named_jobs(self._spark.sparkContext) as announce:
            announce("Predicting")
            return self._applier().predict(source, options, every_step, self._resources)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the tables, the summary and the report to a folder. `overwrite` replaces an earlier result there."""
        with named_jobs(self._spark.sparkContext) as announce:
            announce("Saving the result")
            context = self._spark.sparkContext
            nearby = is_one_machine(context) and isinstance(location(str(path), self._spark), LocalLocation)
            threads = min(context.defaultParallelism, _MOST_WRITERS) * nearby
            at_hand = {name: table.for_the_driver(threads) for name, table in self._tables.items()}
            tables = {name: self._frame(name) if table is None else table for name, table in at_hand.items()}
            saved = folders.save(str(path), self._spark, tables | self._learned, self.summary, overwrite, self._report)
        self.summary = saved.summary
        for name, table in self._tables.items():
            if isinstance(table, SavedTable):
                # The files that the table came from may just have been replaced.
                self._tables[name] = SavedTable(name, saved)
                self._frames.pop(name, None)

    def _report(self, staged: SavedResult) -> dict[str, bytes]:
        return {REPORT: render(staged.summary, self._tables["rules"].pages, self._learned.get("labels"))}

    def unpersist(self) -> None:
        """Free what the model holds on the cluster. Ask the model again for DataFrames that were taken before."""
        self._resources.close()
        self._frames = {}

    def _repr_html_(self) -> str:
        return notebook_summary(self.summary, self.best_rules(8), self._learned.get("labels"))

    def __repr__(self) -> str:
        counts = (f"{self.summary[name]:,} {name}" for name in ("rules", "itemsets", "transactions"))
        return "<intertx model: {} and {} from {}>".format(*counts)
