"""Applying a model's rules to other data: to test them there, or to predict."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.backends import resources_of
from intertx_spark.cluster.frames import frame_of_bag
from intertx_spark.cluster.loading import keyless_rows, load
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.errors import IntertxError, listing
from intertx_spark.mining import notes
from intertx_spark.mining.apply import prediction
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.expectations import shared_now
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.database.block_view import ScanContext, on_view
from intertx_spark.mining.database.blocks import split_into_blocks
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.itemsets.params import Progress
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.model.reloading import item_type_of, rule_set_of, trained_window
from intertx_spark.model.table_sources import EncodedTable, SavedTable
from intertx_spark.model.tables import TableDecoder, labelled
from intertx_spark.options.declarations import CHANGEABLE, GROUP_OF, WEIGHTS, Options
from intertx_spark.options.parsing import read_value
from intertx_spark.options.values import several, whole
from intertx_spark.prepare.forecast_columns import in_users_terms, most_confident, named_rows
from intertx_spark.prepare.history import history
from intertx_spark.prepare.rows import PreparedInput, prepare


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
    rules: EncodedTable | SavedTable
    learned: dict[str, pa.Table]
    said: list[str] = field(default_factory=list)  # the notes of `predict`

    @cached_property
    def trained(self) -> Options:
        return Options.of_run(self.summary)

    @cached_property
    def _item_type(self) -> pa.DataType:
        return item_type_of(self.rules.schema())

    @cached_property
    def rule_set(self) -> RuleSet:
        window = trained_window(self.trained, self.summary)
        if isinstance(self.rules, EncodedTable):
            return RuleSet.of(self.rules.form.dictionary, self.rules.batches, window)
        rule_set = rule_set_of(self.rules.pages(), self.trained, window, self._item_type)
        return replace(rule_set, dictionary=labelled(rule_set.dictionary, self.learned.get("labels")))

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        links = self.learned.get("hierarchy")
        return None if links is None else Hierarchy(links, self.trained.level, self.trained.under)

    def _options(self, source: Any, given: dict[str, Any], partition_column: str | None = None) -> Options:
        Options.parse(given)
        if fixed := [name for name in given if name not in CHANGEABLE]:
            raise IntertxError(f"The model fixes {listing(fixed)}. Only these may be given: {listing(CHANGEABLE)}.")
        dropped = {
            "table",
            "reader_options",
            "holdout_from",
            "label",
            "execution",
            *(n for n, g in GROUP_OF.items() if g == WEIGHTS),
        }
        if _suffixes(source) != _suffixes(self.summary["input"].get("files", [])) or not _suffixes(source):
            dropped |= {"format", "delimiter", "columns"}
        kept = {name: value for name, value in self.summary["options"].items() if name not in dropped}
        kept["step"] = self.trained.step  # dates need none, but the new data may hold them as timestamps
        kept["partition_column"] = partition_column
        return Options.parse(kept | given)

    def prepared(self, source: Any, given: dict[str, Any]) -> PreparedInput:
        return prepare(self.spark, source, self._options(source, given), self.summary)

    def evaluate(self, source: Any, given: dict[str, Any], progress: Progress) -> tuple[EncodedTable, dict[str, Any]]:
        progress("Reading the test data")
        return self.evaluate_prepared(self.prepared(source, given), progress, check_overlap=True)

    def evaluate_prepared(
        self, test: PreparedInput, progress: Progress, check_overlap: bool
    ) -> tuple[EncodedTable, dict[str, Any]]:
        """The rules with their figures in the test data, and the summary that goes with them."""
        started, rule_set = time.perf_counter(), self.rule_set
        options = replace(test.options, algorithm="auto", weight=None)
        test = replace(test, table=replace(test.table, options=options))
        with resources_of(self.spark) as resources:
            loaded = load(test, len(rule_set.window), resources)
            progress(f"Testing {sum(map(len, rule_set.batches)):,} rules")
            spec = MiningSpec(options, rule_set.window, self.hierarchy)
            batches, facts = evaluate(loaded, rule_set, spec, self.summary.get("cycles", ()))
        overlap = _overlap(self.summary, facts["steps"], test.table.facts.get("files")) if check_overlap else None
        facts |= {"input": test.table.facts, "overlap": overlap, "seconds": round(time.perf_counter() - started, 3)}
        facts["holdout_from"] = None if check_overlap else self.trained.holdout_from
        facts["notes"] = facts["notes"] + (
            [overlap] if overlap else [] if facts["transactions"] else ["The test data has no transactions."]
        )
        form = TableDecoder(rule_set.dictionary, self.trained, self._item_type, tested=True)
        return EncodedTable("rules", form, batches), self.summary | {"evaluation": facts}

    def _history(self, source: Any, given: dict[str, Any], every_step: bool) -> tuple[PreparedInput, int | None]:
        """The rows to predict from, and the step that `as_of` makes the present one."""
        asked, others = Options.parse(given), {n: v for n, v in given.items() if n not in ("as_of", "partition_column")}
        options = self._options(source, others, asked.partition_column)
        return history(self.spark, source, options, self.summary, self.rule_set.window, asked.as_of, every_step)

    def predict(
        self, source: Any, given: dict[str, Any], every_step: bool, top: int | None, resources: SparkResources
    ) -> DataFrame:
        """The blocks stay in `resources`, and the predictions are made from them on demand."""
        top = None if top is None else read_value("top", whole(1, 2**31 - 1), top)
        rule_set, (prepared, step) = self.rule_set, self._history(source, given, every_step)
        (rows, names), window = named_rows(prepared, keyless_rows(prepared, resources)), rule_set.window
        loaded = load(prepared, len(window), resources, rows)
        schema = prediction.schema(self._item_type, len(window.reach))
        if (as_of := Options.parse(given).as_of) is not None and (clock := prepared.clock):
            if loaded:
                self.said += notes.about_staleness(clock, loaded.input_stats.last_step, as_of, clock.step)
            else:
                self.said.append(notes.about_no_rows(as_of, "the steps that the rules look back on"))
        if loaded is None or not rule_set.batches:
            forecasts = self.spark.createDataFrame([], from_arrow_schema(schema))
        else:
            vocabulary = Vocabulary.of(loaded.input_stats.items, self.hierarchy, rule_set.items)
            keyed = prepared.options if prepared.options.dimensions else replace(prepared.options, basket="items")
            blocks = split_into_blocks(loaded, MiningSpec(keyed, window), vocabulary, 2 * window.reach)
            database = TransactionDatabase(*blocks, ScanContext(window, items=len(rule_set.items)), loaded.workers)
            now = shared_now(loaded, database, prepared.options, step)
            predictor = prediction.Predictor.of(rule_set, database, self.trained, self._item_type, every_step, now)
            task = partial(on_view, predictor.batches, database.context)
            forecasts = frame_of_bag(resources, database.blocks, task, schema)
        if top:
            forecasts = most_confident(forecasts, top, every_step)
        return in_users_terms(forecasts, prepared, names, window.ranged)
