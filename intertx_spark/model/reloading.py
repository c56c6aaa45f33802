"""Encodes saved rules as integers again, so that they can be selected, or counted on other data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import ragged_range
from intertx_spark.mining.database.vocabulary import index_of
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch, ItemEncoder
from intertx_spark.model.table_sources import EncodedTable
from intertx_spark.model.tables import TableDecoder, labelled, offset_names
from intertx_spark.options import Options
from intertx_spark.storage.saved import Page

_STORED = ["lead", "freq", "antecedent_freq", "support", "confidence", "antecedent_support", "consequent_support"]


class _PageArrays(NamedTuple):
    items: pa.Array
    item: ndarray  # a row for each rule, antecedent first, padded with -1
    slot: ndarray
    consequent: ndarray
    columns: dict[str, ndarray]


def trained_window(options: Options, summary: dict[str, Any]) -> Window:
    """The window that a model was mined with. In format 1, a range from 0 left out step 0."""
    window = Window.of(options)
    return replace(window, origin_in_range=False) if summary.get("ranges_skip_origin") else window


def item_type_of(rules: pa.Schema) -> pa.DataType:
    return rules.field("consequent").type.value_type.field("item").type


def _arrays(table: pa.Table, options: Options, window: Window, more: Sequence[str]) -> _PageArrays:
    sides = [table[name].combine_chunks() for name in ("antecedent", "consequent")]
    x_size, y_size = (pc.list_value_length(side).to_numpy().astype(np.int64) for side in sides)
    (x_row, x_column), (y_row, y_column) = ragged_range(x_size), ragged_range(y_size)
    row, column = np.concatenate([x_row, y_row]), np.concatenate([x_column, y_column + x_size[y_row]])
    entries = pa.concat_arrays([side.flatten() for side in sides])
    low, high = (
        np.stack([entries.field(name + ending).to_numpy() for name in offset_names(options)], axis=1).astype(np.int64)
        for ending in ("", "_end" if window.ranged else "")
    )
    if not window.ranged:
        place = np.ravel_multi_index(tuple(low.T), window.reach + 1)
        first = np.full(len(table), place.max())
        np.minimum.at(first, row, place)
        low = high = low - np.stack(np.unravel_index(first, window.reach + 1), axis=1)[row]
    encoded = entries.field("item").dictionary_encode()
    item, slot = np.full((2, len(table), int(column.max()) + 1), -1, np.int32)
    item[row, column], slot[row, column] = encoded.indices.to_numpy(), window.slot_of(low, high)
    names = [*_STORED, "baseline", *more, *(["unweighted_support"] if options.weighted else [])]
    columns = {name: table[name].to_numpy() for name in names}
    return _PageArrays(encoded.dictionary, item, slot, ((1 << y_size) - 1) << x_size, columns)


def rule_set_of(
    pages: Iterable[Page], options: Options, window: Window, item_type: pa.DataType, more: Sequence[str] = ()
) -> RuleSet:
    """`more` names columns to keep besides those of a model that has not been evaluated."""
    arrays = [_arrays(page.take(np.arange(len(page))), options, window, more) for page in pages if len(page)]
    items = pa.concat_arrays([pa.array([], item_type), *(page.items for page in arrays)]).unique()
    codes = [
        np.where(page.item < 0, -1, page.slot * len(items) + index_of(page.items, items)[page.item]) for page in arrays
    ]
    used = np.concatenate([np.zeros(0, np.int64), *(np.unique(rows[rows >= 0]) for rows in codes)])
    encoder = ItemEncoder(used, items, *window.slots)
    batches = [
        EncodedBatch(encoder.entries(rows), page.columns, page.consequent)
        for rows, page in zip(codes, arrays, strict=True)
    ]
    return RuleSet.of(encoder.dictionary, batches, window)


@dataclass(frozen=True)
class _Format1Decoder(TableDecoder):
    """Keeps the columns of format 1's test, which today's tables lack."""

    old: tuple[str, ...] = ()

    def schema(self, table: str) -> pa.Schema:
        return pa.schema([*super().schema(table), *(pa.field(name, pa.float64()) for name in self.old)])

    def batch(self, batch: EncodedBatch) -> pa.RecordBatch:
        rows = super().batch(batch)
        old = [pa.array(batch.columns[name], pa.float64(), from_pandas=True) for name in self.old]
        return pa.RecordBatch.from_arrays([*rows.columns[: -len(old)], *old], schema=rows.schema)


def encoded_rules(
    pages: Iterable[Page], schema: pa.Schema, summary: dict[str, Any], labels: pa.Table | None
) -> EncodedTable:
    """Saved rules with all their columns, as the table of a model that was just mined or evaluated."""
    options, item_type = Options.of_run(summary), item_type_of(schema)
    window = trained_window(options, summary)
    tests = [name for name in schema.names if name in (*TEST_COUNTS, *TEST_SHARES)]
    old = tuple(name for name in schema.names if name.startswith("old_"))
    rule_set = rule_set_of(pages, options, window, item_type, [*tests, *old])
    form = labelled(rule_set.dictionary, labels), options, item_type, bool(tests)
    return EncodedTable("rules", _Format1Decoder(*form, old) if old else TableDecoder(*form), rule_set.batches)
