"""Sheets spelt out as Arrow: lists of extended items, and rule text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.mining.arrays import group_rows, offsets
from intertx_spark.mining.findings import Legend, Sheet
from intertx_spark.options import Options


class Side(NamedTuple):
    """Lists of entries, and each entry's offsets once its itemset starts at 0 in every dimension."""

    ptr: pa.Array
    entry: ndarray
    low: list[ndarray]
    high: list[ndarray]


def in_consequent(sheet: Sheet) -> ndarray:
    assert sheet.consequent is not None
    bits = np.arange(sheet.entries.shape[1], dtype=sheet.consequent.dtype)
    as_bytes = sheet.consequent.astype("<u8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(as_bytes, axis=1, count=len(bits), bitorder="little").view(bool)


def leads(legend: Legend, sheet: Sheet) -> ndarray:
    if not legend.high[:, 0].any():
        return np.zeros(len(sheet), np.int8)
    chosen, never = in_consequent(sheet), np.iinfo(np.int32).max
    earliest = np.where(chosen, np.append(legend.low[:, 0], 0)[sheet.entries], never).min(axis=1)
    return (earliest - np.where(chosen, 0, np.append(legend.high[:, 0], 0)[sheet.entries]).max(axis=1)).astype(np.int32)


def side_of(legend: Legend, sheet: Sheet, chosen: ndarray | None = None) -> Side:
    padding = len(legend.item)
    rows = np.sort(sheet.entries if chosen is None else np.where(chosen, sheet.entries, padding), axis=1)
    if len(rows) and (rows[:, -1] < padding).all():
        sizes, entry = np.full(len(rows), rows.shape[1]), rows.ravel()
    else:
        sizes, entry = np.count_nonzero(rows < padding, axis=1), rows[rows < padding]
    low = [
        offset.astype(np.int32)[entry] if offset.any() else np.zeros(len(entry), np.int32) for offset in legend.low.T
    ]
    for axis, offset in enumerate(legend.low.T):
        if not legend.ranged and offset.min(initial=0) < 0:
            low[axis] -= np.repeat(np.append(offset, 0)[sheet.entries].min(axis=1), sizes).astype(np.int32)
    high = [offset.astype(np.int32)[entry] for offset in legend.high.T] if legend.ranged else low
    return Side(pa.array(offsets(sizes).astype(np.int32)), entry, low, high)


def rule_sides(legend: Legend, sheet: Sheet) -> tuple[Side, Side]:
    chosen = in_consequent(sheet)
    return side_of(legend, sheet, ~chosen), side_of(legend, sheet, chosen)


def _texts(legend: Legend, side: Side, options: Options) -> pa.Array:
    names = legend.item.cast(pa.string()) if legend.label is None else legend.label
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


def rule_texts(legend: Legend, sheet: Sheet, options: Options, sides: tuple[Side, Side] | None = None) -> pa.Array:
    antecedent, consequent = (_texts(legend, side, options) for side in sides or rule_sides(legend, sheet))
    return pc.binary_join_element_wise(antecedent, consequent, " => ")
