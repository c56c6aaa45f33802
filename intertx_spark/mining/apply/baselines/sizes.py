"""Counting by the size of the transaction, and the baseline of a consequent that shares its step with the antecedent.

In a log of purchases, any two products share a step far more often than the steps nearby suggest: the customer went
shopping. So such a consequent is also compared with transactions that hold as many other items.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import TILE, Program, count_steps
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.trie import bit_weights, marks, program_for, tile_scratch, trie_of

CLASS_RATIO, CLASSES = 1.15, 84  # classes of size, which reach past the largest transaction allowed
_EXACT = 16  # sizes up to this are classes of their own

Classifier = Callable[[ndarray], ndarray]


def _count_block(program: Program, steps: ndarray, classify: Classifier, view: BlockView) -> ndarray:
    codes, weighted = view.context.codes, view.context.weighting is not None
    size_class = np.minimum(classify(view.block.basket_sizes[view.owned]), CLASSES - 1).astype(np.uint8)
    scratch, bits = tile_scratch(program, codes), bit_weights(TILE)
    totals = np.zeros((CLASSES, 1 + weighted, len(program.depth) + 1), np.int64)
    np.add.at(totals[:, -1, -1], size_class, view.origin_weights)
    for chunk in view.chunks(marks(codes, program.anchors, program.codes)):
        of_window = size_class[chunk.origin]
        ends = np.cumsum(np.bincount(of_window))
        for number, rows in enumerate(np.split(np.argsort(of_window, kind="stable"), ends[:-1])):
            if len(rows):
                some = chunk._replace(origin=chunk.origin[rows], extents=chunk.extents.take(rows, axis=0))
                freq, weighted_count = totals[number, 0], totals[number, 1:].ravel()
                count_steps(some.indexed(), view.weights(some), program, scratch, bits, freq, weighted_count)
    return totals[:, -1, np.append(steps, -1)]


def count_by_size(database: TransactionDatabase, patterns: ndarray, classify: Classifier) -> ndarray:
    """One scan. By class of size, the weighted count of each row of items, and last that of all transactions."""
    program, steps = program_for(*trie_of(patterns), database.context.codes)
    return database.sum(partial(_count_block, program, steps, classify), (CLASSES, len(steps) + 1)).astype(float)


def _exact_if_small(sizes: ndarray) -> ndarray:
    of_size = np.arange(sizes.max(initial=0) + 1)
    return np.minimum(of_size, _EXACT + np.log(np.maximum(of_size / _EXACT, 1)) / np.log(CLASS_RATIO))[sizes]


def same_step_baselines(database: TransactionDatabase, rule_set: RuleSet) -> ndarray:
    """For a set of one batch. It is 0 unless the whole consequent shares its offset with an antecedent's item."""
    splits, baselines = rule_set.splits(*rule_set.batches), np.zeros(len(rule_set.batches[0]))
    slot, item = np.divmod(splits.codes, len(rule_set.items))
    own_slot = splits.first_of(splits.consequent) // len(rule_set.items)
    in_step, in_y = slot == own_slot[:, None], splits.consequent[:, None] >> np.arange(slot.shape[1]) & 1 > 0
    exact = (own_slot == 0) | (not rule_set.window.ranged)
    rules = np.flatnonzero(exact & (in_step & ~in_y).any(axis=1) & ~(in_y & ~in_step).any(axis=1))
    if not len(rules):
        return baselines
    # Sorted as unsigned numbers, the padding of -1 comes last.
    sides = [np.where(side, item, -1)[rules].astype(np.uint32) for side in (in_step & ~in_y, in_y, in_step)]
    counts = count_by_size(database, np.sort(np.vstack(sides), axis=1).view(np.int32), _exact_if_small)
    x, y, both = np.split(counts[:, :-1], 3, axis=1)
    size = np.arange(CLASSES)[:, None]
    with_y = np.where(size + in_y[rules].sum(axis=1) < _EXACT, size + in_y[rules].sum(axis=1), size)
    y_beside, both_beside = (np.take_along_axis(some, with_y, axis=0) for some in (y, both))
    rate, fired = y_beside / np.maximum(y_beside + counts[:, -1:] - y, 1), both_beside + x - both
    baselines[rules] = (rate * fired).sum(axis=0) / np.maximum(fired.sum(axis=0), 1)
    return baselines
