"""The result tables' schemas, and decoding into Arrow. It runs on executors, and needs neither Spark nor Numba."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.items.patterns import display_names
from intertx_spark.mining.decode import Side, in_consequent, rule_sides, rule_texts, side_of
from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch, ItemDictionary
from intertx_spark.model.measures import MEASURES, measure
from intertx_spark.options import Options


def offset_names(options: Options) -> list[str]:
    return ["lag", *(f"d_{column}" for column in options.space)]


def labelled(dictionary: ItemDictionary, labels: pa.Table | None) -> ItemDictionary:
    return dictionary if labels is None else replace(dictionary, label=display_names(dictionary.item, labels))


@dataclass(frozen=True)
class TableDecoder:
    """Turns encoded batches, in which items are integers, into rows of the itemsets or rules table."""

    dictionary: ItemDictionary
    options: Options
    item_type: pa.DataType
    tested: bool = False

    @property
    def side_type(self) -> pa.DataType:
        endings = ("", "_end") if self.dictionary.ranged else ("",)
        offsets = [(name + ending, pa.int32()) for name in offset_names(self.options) for ending in endings]
        return pa.list_(pa.field("element", pa.struct([("item", self.item_type), *offsets])))

    def schema(self, table: str) -> pa.Schema:
        unweighted = [("unweighted_support", pa.float64())] if self.options.weighted else []
        if table == "itemsets":
            return pa.schema([("items", self.side_type), ("freq", pa.int64()), ("support", pa.float64()), *unweighted])
        sides = [("rule", pa.string()), ("antecedent", self.side_type), ("consequent", self.side_type)]
        counts = [("lead", pa.int32()), ("freq", pa.int64()), ("antecedent_freq", pa.int64())]
        tests = [(name, pa.int64()) for name in TEST_COUNTS] + [(name, pa.float64()) for name in TEST_SHARES]
        shares = [(name, pa.float64()) for name in (*MEASURES, "baseline")]
        return pa.schema([*sides, *counts, *shares, *unweighted, *(tests if self.tested else [])])

    def lists(self, side: Side) -> pa.Array:
        ends = zip(side.low, side.high, strict=True) if self.dictionary.ranged else zip(side.low)
        columns = [self.dictionary.item.cast(self.item_type).take(side.entry), *(end for both in ends for end in both)]
        structs = pa.StructArray.from_arrays(columns, fields=list(self.side_type.value_type))
        return pa.ListArray.from_arrays(side.ptr, structs, type=self.side_type)

    def batch(self, batch: EncodedBatch) -> pa.RecordBatch:
        if batch.consequent is None:
            schema, columns = self.schema("itemsets"), [self.lists(side_of(self.dictionary, batch))]
        else:
            sides = rule_sides(self.dictionary, batch)
            schema = self.schema("rules")
            columns = [rule_texts(self.dictionary, batch, self.options, sides), *map(self.lists, sides)]
        for field in list(schema)[len(columns) :]:
            columns.append(
                pa.array(
                    measure(batch.columns, field.name), field.type, from_pandas=field.name in (*TEST_SHARES, "baseline")
                )
            )
        return pa.RecordBatch.from_arrays(columns, schema=schema)


@dataclass(frozen=True)
class EncodedPage:
    """An encoded batch with the interface of a saved table's page."""

    form: TableDecoder
    batch: EncodedBatch

    def __len__(self) -> int:
        return len(self.batch)

    def numbers(self, names: Any) -> dict[str, ndarray]:
        return {name: measure(self.batch.columns, name) for name in names}

    def sides(self, name: str, rows: Any) -> pa.Array:
        batch = self.batch.take(rows)
        return self.form.lists(side_of(self.form.dictionary, batch, in_consequent(batch) == (name == "consequent")))

    def take(self, rows: Any) -> pa.Table:
        return pa.Table.from_batches([self.form.batch(self.batch.take(np.asarray(rows, np.int64)))])
