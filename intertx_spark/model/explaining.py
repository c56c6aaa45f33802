"""`Model.explain`: lists when and where one rule of a model held and failed."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.frames import frame_of_bag
from intertx_spark.cluster.loading import keyless_rows, load
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.errors import IntertxError, suggestion
from intertx_spark.mining.apply.explanation import Explainer, schema
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.database.block_view import on_view
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.decode import rule_texts
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.model.applying import Applier
from intertx_spark.options import Options
from intertx_spark.prepare.forecast_columns import cell_start, named_rows, step_start
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sql.expressions import quoted, reading_rows

_KEYS = ["series", "series_check"]
_COMPARED_TEXTS = 500  # difflib is slow


def _without_offsets(text: str) -> str:
    return re.sub(r"@\([^)]*\)|@[-\d.]+|\s", "", text.casefold())


def find_rule(rule_set: RuleSet, text: object, options: Options) -> RuleSet:
    """The set of the one rule with this text. Only rules whose items are all named in it are decoded."""
    if not isinstance(text, str):
        raise IntertxError(f"rule is of type {type(text).__name__}. Give a rule's text, as in the column `rule`.")
    if not any(map(len, rule_set.batches)):
        raise IntertxError(f"rule is {text!r}, but the model has no rules. Mine with lower thresholds.")
    dictionary, folded = rule_set.dictionary, text.casefold()
    names = (dictionary.item.cast(pa.string()) if dictionary.label is None else dictionary.label).to_pylist()
    named = np.array([name.casefold() in folded for name in names])
    unnamed = np.append(~named, False)
    for batch in rule_set.batches:
        if len(some := batch.take(np.flatnonzero(~unnamed[batch.entries].any(axis=1)))):
            row = rule_texts(dictionary, some, options).index(text).as_py()
            if row >= 0:
                return replace(rule_set, batches=[some.take(slice(row, row + 1))])
    # The likeliest are the rules whose items make up most of the text, and of those the shortest.
    worth = np.append(np.where(named, [*map(len, names)], -1), 0)
    likeness = np.concatenate([worth[batch.entries].sum(axis=1) for batch in rule_set.batches])
    [likely] = rule_set.take(np.sort(np.argsort(-likeness, kind="stable")[:_COMPARED_TEXTS])).batches
    texts = rule_texts(dictionary, likely, options).to_pylist()
    at_other_lags = [other for other in texts if _without_offsets(other) == _without_offsets(text)]
    near = f" Did you mean {' or '.join(map(repr, at_other_lags[:3]))}?" if at_other_lags else suggestion(text, texts)
    raise IntertxError(
        f"rule is {text!r}, which is not a rule of the model.{near} "
        "Copy the text from the column `rule`, or from intertx show."
    )


def _named_rows(prepared: PreparedInput, resources: SparkResources) -> tuple[DataFrame | None, DataFrame | None]:
    """Any special rows to load, and the columns behind their keys, unless the keys say all. It reads the input once."""
    columns = prepared.naming_columns
    if len(columns) == 1 and isinstance(prepared.kind(columns[0]), T.IntegralType):
        return None, None
    if columns:
        prepared = replace(prepared, frame=resources.keep(prepared.frame))
        return named_rows(prepared, prepared.rows())
    rows, _ = named_rows(prepared, keyless_rows(prepared, resources))
    if rows is None:
        return None, None
    # Each row is a basket, and those with the same items must stay apart.
    rows = resources.keep(rows.withColumn("series_check", F.monotonically_increasing_id()))
    return rows, rows.selectExpr(*_KEYS, "struct(items) as name")


@dataclass
class Explanation:
    """A rule, and the data in which to look for it. What is loaded stays in `resources`."""

    rule: RuleSet
    explainer: Explainer
    prepared: PreparedInput
    spec: MiningSpec
    loaded: LoadedInput | None
    names: DataFrame | None
    resources: SparkResources

    @staticmethod
    def of(applier: Applier, text: str, source: Any, given: dict[str, Any], resources: SparkResources) -> "Explanation":
        rule = find_rule(applier.rule_set, text, applier.trained)
        prepared = applier.prepared(source, given)
        with reading_rows():
            rows, names = _named_rows(prepared, resources)
        options = replace(prepared.options, algorithm="auto")
        if not (options.dimensions or options.basket):
            options = replace(options, basket="items")
        spec = MiningSpec(options, rule.window, applier.hierarchy)
        loaded = load(prepared, len(rule.window), resources, rows)
        explainer = Explainer.of(rule, options.edges == "complete")
        return Explanation(rule, explainer, prepared, spec, loaded, names, resources)

    @property
    def has_gaps(self) -> bool:
        return self.rule.window.ranged and bool(self.rule.window.reach[0])

    def database(self, more_steps: int = 0) -> TransactionDatabase | None:
        return None if self.loaded is None else self.explainer.database(self.loaded, self.spec, more_steps)

    @staticmethod
    def column_name(name: str) -> str:
        """What the rows call a column of the data."""
        return f"{name}_" if name.lower() in ("held", "gap") else name

    def _columns(self) -> dict[str, str]:
        """SQL for the series, time and place as the input has them, by their names there."""
        prepared, options = self.prepared, self.prepared.options
        if self.names is None:
            columns = {
                name: f"cast(series as {prepared.kind(name).simpleString()})" for name in prepared.naming_columns
            }
        else:
            columns = {name: f"name.{quoted(name)}" for name in prepared.naming_columns or ["items"]}
        if options.time and prepared.clock:
            columns.setdefault(options.time, step_start("position_0", prepared.clock, prepared.kind(options.time)))
        for axis, (name, size) in enumerate(options.space.items(), 1):
            columns[name] = cell_start(f"position_{axis}", Fraction(str(size)), prepared.kind(name))
        return columns

    def rows(self, database: TransactionDatabase | None) -> DataFrame:
        """The executors make them from the blocks on demand."""
        spark, encoded = self.prepared.frame.sparkSession, schema(len(self.rule.window.reach))
        if database is None:
            rows = spark.createDataFrame([], from_arrow_schema(encoded))
        else:
            task = partial(on_view, self.explainer.batches, database.context)
            rows = frame_of_bag(self.resources, database.blocks, task, encoded)
        if self.names is not None:
            rows = rows.join(self.names, _KEYS)
        columns = [f"{sql} as {quoted(self.column_name(name))}" for name, sql in self._columns().items()]
        columns += ["held", "gap"] if self.has_gaps else ["held"]
        return rows.selectExpr(*columns)


def explain(applier: Applier, rule: str, source: Any, given: dict[str, Any], resources: SparkResources) -> DataFrame:
    """A row for each reference point at which the rule's antecedent held."""
    explanation = Explanation.of(applier, rule, source, given, resources)
    return explanation.rows(explanation.database())
