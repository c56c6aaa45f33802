"""Splitting itemsets into rules, and finding what to count for the support of an antecedent or a consequent.

An itemset is a row of ascending codes, padded with -1, and so in order of lag. A bit mask picks some of its items.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import popcount
from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.trie import ABSENT, CandidateConstraints, Trie, find, reanchor

FAR = 1 << 40


class Slots(NamedTuple):
    """Each slot's least and greatest offsets, by dimension with time first. They differ only for ranges."""

    low: ndarray
    high: ndarray
    ranged: bool


class RuleForm(NamedTuple):
    """The constraints on a rule: its lead time, and the templates."""

    min_lead: int
    max_lead: int
    repeats: bool
    in_antecedent: ndarray  # by code; these three are empty when there is no such template
    in_consequent: ndarray
    required: ndarray  # by pattern and code


class Sides(NamedTuple):
    """Parts of itemsets to count. Each has three masks over its row: the items to count, the whole rule, and the
    items whose offsets must lie within the series.
    """

    row: ndarray
    counted: ndarray
    whole: ndarray
    fitted: ndarray


@helper
def _allowed(marks: ndarray, code: int) -> bool:
    return len(marks) == 0 or marks[code]


@helper
def _is_rule(
    codes: ndarray, size: int, consequent: int, earliest: int, items: int, slots: Slots, form: RuleForm
) -> bool:
    latest, at_origin = -FAR, False
    for at in range(size):
        if consequent >> at & 1:
            continue
        if not _allowed(form.in_antecedent, codes[at]):
            return False
        if codes[at] < items:
            latest, at_origin = max(latest, 0), True
        else:
            latest = max(latest, slots.high[codes[at] // items, 0])
        for other in range(0 if form.repeats else size):
            if consequent >> other & 1 and codes[other] % items == codes[at] % items:
                return False
    for pattern in range(len(form.required)):
        met = False
        for at in range(size):
            met |= not consequent >> at & 1 and form.required[pattern, codes[at]]
        if not met:
            return False
    return (at_origin or not slots.ranged) and form.min_lead <= earliest - latest <= form.max_lead


@kernel
def grow_consequents(
    codes: ndarray, sizes: ndarray, rows: ndarray, masks: ndarray, items: int, slots: Slots, form: RuleForm
) -> tuple[ndarray, ndarray, ndarray]:
    """Extend each consequent by one earlier item, in every way that can still lead to a rule.

    Returns the rows, the new masks, and whether each is a rule as it stands.
    """
    most = len(rows) * codes.shape[1]
    out_row, out_mask, is_rule = np.empty(most, np.int32), np.empty(most, np.int64), np.empty(most, np.bool_)
    count = 0
    for index in range(len(rows)):
        row, mask, size = codes[rows[index]], masks[index], sizes[rows[index]]
        passed = -FAR  # the latest lag of the items that were passed over, and so stay in the antecedent
        for at in range(size - 1, -1, -1):
            if mask >> at & 1:
                continue
            slot = row[at] // items
            if mask & ((1 << at) - 1) == 0:
                if slots.low[slot, 0] - passed < form.min_lead:
                    break
                grown = mask | 1 << at
                if _allowed(form.in_consequent, row[at]) and grown != (1 << size) - 1:
                    out_row[count], out_mask[count] = rows[index], grown
                    is_rule[count] = _is_rule(row, size, grown, slots.low[slot, 0], items, slots, form)
                    count += 1
                if not _allowed(form.in_antecedent, row[at]):
                    break
            passed = max(passed, slots.high[slot, 0])
    return out_row[:count], out_mask[:count], is_rule[:count]


@helper
def _bounds(codes: ndarray, mask: int, items: int, slots: Slots, axis: int) -> tuple[int, int]:
    low, high = FAR, -FAR
    for at in range(len(codes)):
        if mask >> at & 1:
            slot = codes[at] // items
            low, high = min(low, slots.low[slot, axis]), max(high, slots.high[slot, axis])
    return low, high


@helper
def _side_pattern(
    codes: ndarray,
    sides: Sides,
    index: int,
    constraints: CandidateConstraints,
    slots: Slots,
    out: ndarray,
    margin: ndarray,
) -> int:
    """Write a side as an itemset of its own, and the margin that its anchor needs from the edges of the series.

    The margin is 0 where the side's own items imply it. An empty side stands for the reference point. Returns the
    side's size.
    """
    size, axes, items = 0, slots.low.shape[1], constraints.items
    for at in range(len(codes)):
        if sides.counted[index] >> at & 1:
            out[size] = codes[at]
            size += 1
    for axis in range(axes if len(slots.low) > 1 else 0):
        fit_low, fit_high = _bounds(codes, sides.fitted[index], items, slots, axis)
        if slots.ranged:
            margin[axis], margin[axes + axis] = max(-fit_low, 0), max(fit_high, 0)
            continue
        corner = _bounds(codes, sides.whole[index], items, slots, axis)[0]
        low = high = anchor = corner
        if size:
            low, high = _bounds(codes, sides.counted[index], items, slots, axis)
            anchor = slots.low[out[0] // items, axis]
        margin[axis] = anchor - corner if corner < low else 0
        margin[axes + axis] = fit_high - anchor if fit_high > high else 0
    if size and out[0] >= items and not slots.ranged:
        reanchor(constraints, out, size)
    return size


@kernel
def locate_sides(codes: ndarray, sides: Sides, trie: Trie, constraints: CandidateConstraints, slots: Slots) -> ndarray:
    """The trie node that has each side's counts, or a negative number if the side must be counted."""
    nodes = np.empty(len(sides.row), np.int32)
    side, margin = np.empty(codes.shape[1], np.int32), np.zeros(2 * slots.low.shape[1], np.int32)
    for index in range(len(nodes)):
        size = _side_pattern(codes[sides.row[index]], sides, index, constraints, slots, side, margin)
        nodes[index] = ABSENT if margin.any() else find(trie, constraints, side, size)
    return nodes


@kernel
def side_patterns(
    codes: ndarray, sides: Sides, width: int, constraints: CandidateConstraints, slots: Slots
) -> tuple[ndarray, ndarray]:
    """Each side as an itemset of its own, and the margins that it needs before and after its anchor."""
    out = np.full((len(sides.row), width), -1, np.int32)
    margin = np.zeros((len(sides.row), 2 * slots.low.shape[1]), np.int32)
    for index in range(len(out)):
        _side_pattern(codes[sides.row[index]], sides, index, constraints, slots, out[index], margin[index])
    return out, margin


@kernel
def submasks(rows: ndarray, masks: ndarray, drop_one: bool) -> tuple[ndarray, ndarray]:
    """The non-empty submasks of each row's mask that lack exactly one bit if `drop_one`, and else two or more."""
    most = 0
    for row in rows:
        most += popcount(masks[row]) if drop_one else 1 << popcount(masks[row])
    out_row, out_mask = np.empty(most, np.int32), np.empty(most, np.int64)
    count = 0
    for row in rows:
        mask = rest = masks[row]
        while rest:
            part = mask ^ (rest & -rest) if drop_one else rest
            if part and (drop_one or popcount(mask ^ part) > 1):
                out_row[count], out_mask[count] = row, part
                count += 1
            rest = (rest - 1) & (rest if drop_one else mask)
    return out_row[:count], out_mask[:count]
