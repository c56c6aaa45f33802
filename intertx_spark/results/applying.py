"""Applying a model's rules to other data: to test them there, or to predict."""

import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.frames import frame_of_bag
from intertx_spark.cluster.holdings import Holdings
from intertx_spark.cluster.loading import load
from intertx_spark.errors import IntertxError, listing
from intertx_spark.mining import prediction
from intertx_spark.mining.data import on_scene
from intertx_spark.mining.evaluation import evaluate
from intertx_spark.mining.hierarchy import Hierarchy
from intertx_spark.mining.problem import Progress
from intertx_spark.mining.rulebook import Rulebook
from intertx_spark.mining.staging import in_blocks
from intertx_spark.mining.vocabulary import Vocabulary
from intertx_spark.mining.window import Window
from intertx_spark.options import CHANGEABLE, GROUP_OF, WEIGHTS, Options
from intertx_spark.prepare.forecast_columns import in_users_terms, named_rows
from intertx_spark.prepare.rows import Prepared, prepare
from intertx_spark.results.holders import InSheets, OnDisk
from intertx_spark.results.ranking import scores
from intertx_spark.results.reloading import rulebook_of
from intertx_spark.results.tables import Form, labelled
from intertx_spark.values import several


def _suffixes(paths: Any) -> set[str]:
    return {"".join(PurePath(path).suffixes[-2:]) for path in several(paths) if isinstance(path, str | PurePath)}


def _overlap(summary: dict[str, Any], steps: list[int] | None, files: list[str] | None) -> str | None:
    advice = "so its figures flatter the rules. Test on later data, or use holdout_from."
    trained = summary["steps"]
    if trained and steps and (shared := min(trained[1], steps[1]) - max(trained[0], steps[0]) + 1) > 0:
        return (
            f"{shared / (steps[1] - steps[0] + 1):.0%} of the test data's time overlaps the training data's, {advice}"
        )
    if not trained and set(files or ()) & set(summary["input"].get("files", ())):
        return f"The test data overlaps the training data, as both read the same files, {advice}"
    return None


@dataclass
class Applier:
    spark: SparkSession
    summary: dict[str, Any]
    rules: InSheets | OnDisk
    learned: dict[str, pa.Table]

    @cached_property
    def trained(self) -> Options:
        return Options.of_run(self.summary)

    @cached_property
    def _item_type(self) -> pa.DataType:
        if isinstance(self.rules, InSheets):
            return self.rules.form.item_type
        return next(self.rules.pages()).take(np.arange(0)).schema.field("consequent").type.value_type.field("item").type

    @cached_property
    def _book(self) -> Rulebook:
        window = Window.of(self.trained)
        if self.summary.get("ranges_skip_origin"):
            window = replace(window, origin_in_range=False)
        if isinstance(self.rules, InSheets):
            return Rulebook.of(self.rules.form.legend, self.rules.sheets, window)
        book = rulebook_of(self.rules.pages(), self.trained, window, self._item_type)
        return replace(book, legend=labelled(book.legend, self.learned.get("labels")))

    @cached_property
    def _hierarchy(self) -> Hierarchy | None:
        links = self.learned.get("hierarchy")
        return None if links is None else Hierarchy(links, self.trained.level, self.trained.under)

    def _prepared(self, source: Any, given: dict[str, Any]) -> Prepared:
        Options.parse(given, check=False)
        if fixed := [name for name in given if name not in CHANGEABLE]:
            raise IntertxError(f"The model fixes {listing(fixed)}. Only these may be given: {listing(CHANGEABLE)}.")
        dropped = {
            "table",
            "reader_options",
            "holdout_from",
            "label",
            *(n for n, g in GROUP_OF.items() if g == WEIGHTS),
        }
        if _suffixes(source) != _suffixes(self.summary["input"].get("files", [])) or not _suffixes(source):
            dropped |= {"format", "delimiter", "columns"}
        kept = {name: value for name, value in self.summary["options"].items() if name not in dropped}
        kept["step"] = self.trained.step  # dates need none, but the new data may hold them as timestamps
        return prepare(self.spark, source, Options.parse(kept | given, check=False), self.summary)

    def evaluate(self, source: Any, given: dict[str, Any], progress: Progress) -> tuple[InSheets, dict[str, Any]]:
        progress("Reading the test data")
        return self.evaluate_prepared(self._prepared(source, given), progress, check_overlap=True)

    def evaluate_prepared(
        self, test: Prepared, progress: Progress, check_overlap: bool
    ) -> tuple[InSheets, dict[str, Any]]:
        """The rules with their figures in the test data, and the summary that goes with them."""
        started, book, options = time.perf_counter(), self._book, replace(test.options, algorithm="auto", weight=None)
        test = replace(test, table=replace(test.table, options=options))
        with Holdings(self.spark.sparkContext) as holdings:
            loaded = load(test, len(book.window), holdings)
            progress(f"Testing {sum(map(len, book.sheets)):,} rules")
            names = "confidence", "antecedent_freq", "consequent_support"
            merits = [scores(*(sheet.columns[name] for name in names)) for sheet in book.sheets]
            sheets, facts = evaluate(loaded, book, options, self._hierarchy, merits)
        overlap = _overlap(self.summary, facts["steps"], test.table.facts.get("files")) if check_overlap else None
        facts |= {"input": test.table.facts, "overlap": overlap, "seconds": round(time.perf_counter() - started, 3)}
        facts["holdout_from"] = None if check_overlap else self.trained.holdout_from
        facts["notes"] = facts["notes"] + (
            [overlap] if overlap else [] if facts["transactions"] else ["The test data has no transactions."]
        )
        form = Form(book.legend, self.trained, self._item_type, tested=True)
        return InSheets("rules", form, sheets), self.summary | {"evaluation": facts}

    def predict(self, source: Any, given: dict[str, Any], every_step: bool, holdings: Holdings) -> DataFrame:
        """The blocks stay in `holdings`, and the predictions are made from them on demand."""
        book, prepared = self._book, self._prepared(source, given)
        (rows, names), window = named_rows(prepared, holdings.keep), book.window
        loaded, schema = (
            load(prepared, len(window), holdings, rows),
            prediction.schema(self._item_type, len(window.reach)),
        )
        if loaded is None or not book.sheets:
            forecasts = self.spark.createDataFrame([], from_arrow_schema(schema))
        else:
            vocabulary = Vocabulary.of(loaded.census.items, self._hierarchy, book.items)
            keyed = prepared.options if prepared.options.dimensions else replace(prepared.options, basket="items")
            data = in_blocks(loaded, keyed, vocabulary, window, 2 * window.reach)
            predictor = prediction.Predictor.of(book, data, self.trained, self._item_type, every_step)
            task = partial(on_scene, predictor.batches, data.setting)
            forecasts = frame_of_bag(self.spark, holdings, data.blocks, task, schema)
        return in_users_terms(forecasts, prepared, names, window.ranged)
