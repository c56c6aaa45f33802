"""Decodes encoded batches into Arrow: lists of extended items, and rule text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.mining.arrays import group_rows, offsets
from intertx_spark.mining.result import EncodedBatch, ItemDictionary
from intertx_spark.options import Options


class Side(NamedTuple):
    """Lists of dictionary entries, with their offsets shifted so that each itemset starts at 0 in every dimension."""

    ptr: pa.Array
    entry: ndarray
    low: list[ndarray]
    high: list[ndarray]


def in_consequent(batch: EncodedBatch) -> ndarray:
    assert batch.consequent is not None
    bits = np.arange(batch.entries.shape[1], dtype=batch.consequent.dtype)
    as_bytes = batch.consequent.astype("<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=len(bits), bitorder="little").view(bool)


def leads(dictionary: ItemDictionary, batch: EncodedBatch) -> ndarray:
    """For each rule, the steps from its antecedent's last item to its consequent's first."""
    if not dictionary.high[:, 0].any():
        return np.zeros(len(batch), np.int8)
    chosen, never = in_consequent(batch), np.iinfo(np.int32).max
    earliest = np.where(chosen, np.append(dictionary.low[:, 0], 0)[batch.entries], never).min(axis=1)
    latest = np.where(chosen, 0, np.append(dictionary.high[:, 0], 0)[batch.entries]).max(axis=1)
    return (earliest - latest).astype(np.int32)


def side_of(dictionary: ItemDictionary, batch: EncodedBatch, chosen: ndarray | None = None) -> Side:
    padding = len(dictionary.item)
    rows = np.sort(batch.entries if chosen is None else np.where(chosen, batch.entries, padding), axis=1)
    if len(rows) and (rows[:, -1] < padding).all():
        sizes, entry = np.full(len(rows), rows.shape[1]), rows.ravel()
    else:
        sizes, entry = np.count_nonzero(rows < padding, axis=1), rows[rows < padding]
    low = [
        offset.astype(np.int32)[entry] if offset.any() else np.zeros(len(entry), np.int32)
        for offset in dictionary.low.T
    ]
    for axis, offset in enumerate(dictionary.low.T):
        if not dictionary.ranged and offset.min(initial=0) < 0:
            low[axis] -= np.repeat(np.append(offset, 0)[batch.entries].min(axis=1), sizes).astype(np.int32)
    high = [offset.astype(np.int32)[entry] for offset in dictionary.high.T] if dictionary.ranged else low
    return Side(pa.array(offsets(sizes).astype(np.int32)), entry, low, high)


def rule_sides(dictionary: ItemDictionary, batch: EncodedBatch) -> tuple[Side, Side]:
    chosen = in_consequent(batch)
    return side_of(dictionary, batch, ~chosen), side_of(dictionary, batch, chosen)


def side_texts(dictionary: ItemDictionary, side: Side, options: Options) -> pa.Array:
    names = dictionary.item.cast(pa.string()) if dictionary.label is None else dictionary.label
    number = side.entry
    if options.lagged:
        number, example = group_rows([side.entry.astype(np.int64), *side.low[1:]])
        parts = []
        for low, high in list(zip(side.low, side.high, strict=True))[0 if options.time else 1 :]:
            first, last = (pa.array(ends[example]).cast(pa.string()) for ends in (low, high))
            parts.append(pc.if_else(pc.equal(first, last), first, pc.binary_join_element_wise(first, last, "..")))
        opening, closing = ("@", "") if len(parts) == 1 else ("@(", ")")
        offset = pc.binary_join_element_wise(*parts, ",")
        names = pc.binary_join_element_wise(names.take(side.entry[example]), opening, offset, closing, "")
    return pc.binary_join(pa.ListArray.from_arrays(side.ptr, names.take(number)), ", ")


def rule_texts(
    dictionary: ItemDictionary, batch: EncodedBatch, options: Options, sides: tuple[Side, Side] | None = None
) -> pa.Array:
    antecedent, consequent = (side_texts(dictionary, side, options) for side in sides or rule_sides(dictionary, batch))
    return pc.binary_join_element_wise(antecedent, consequent, " => ")
