"""Finishing the search depth first, for data small enough to go to the candidates."""

from typing import NamedTuple

from numpy import ndarray

from intertx_spark.kernels.bits import BitWeights, intersect, load_weights, weigh
from intertx_spark.kernels.counting import STACK, Scratch
from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.tree import CONSEQUENT_ONLY, KEY, Grammar, Tree, has_role, may_join
from intertx_spark.kernels.windows import Windows, project

DONE, OUTPUT_FULL, POOL_FULL, TOO_DEEP, OUT_OF_WORK = range(5)


class Goal(NamedTuple):
    threshold: int
    heaviest: int  # the largest weight of an origin, or 0 without weights
    max_length: int
    most_work: int  # words to AND before giving up


class Found(NamedTuple):
    """New nodes. A parent is an index into these arrays, or `~node` for a pair of the tree."""

    parent: ndarray
    code: ndarray
    freq: ndarray
    mass: ndarray


class Descent(NamedTuple):
    """The stack: levels of siblings, each a range of the pool's rows."""

    code: ndarray  # by row
    node: ndarray
    first: ndarray  # by level
    next: ndarray
    consequents: ndarray
    tried: ndarray  # by size: the candidates below the current pair
    totals: ndarray  # nodes written; words ANDed


@helper
def _below_pair(
    row: int, rows: int, needs_key: bool, grammar: Grammar, goal: Goal, words: int, pool: ndarray,
    bits: BitWeights, stack: Descent, found: Found,
) -> int:  # fmt: skip
    """Write every frequent itemset that starts with the pair in `row`."""
    level, size, capacity = 0, stack.totals[0], min(len(pool) // words, len(stack.code))
    stack.first[0], stack.first[1], stack.next[0] = 2, rows, row
    while True:
        own, end = stack.next[level], stack.first[level + 1]
        if level == 0 and own > row:
            stack.totals[0] = size
            return DONE
        if level and own >= end - 1:
            level -= 1
            continue
        stack.next[level] += 1
        if size + end - stack.first[level] > len(found.code):
            return OUTPUT_FULL
        if end + end - stack.first[level] > capacity:
            return POOL_FULL
        if level + 4 >= STACK:
            return TOO_DEEP
        if stack.totals[1] > goal.most_work:
            return OUT_OF_WORK
        consequents = stack.consequents[level] + has_role(grammar, stack.code[own], CONSEQUENT_ONLY)
        keyless, top, tried = needs_key and level == 0, end, 0
        for sibling in range(2 if keyless else own + 1, end):
            if not may_join(grammar, stack.code[own], stack.code[sibling], keyless, consequents):
                continue
            tried += 1
            mass = freq = intersect(pool, own, sibling, top, words)
            if goal.heaviest:
                mass = weigh(pool, top, words, freq, bits) if freq * goal.heaviest >= goal.threshold else 0
            if mass >= goal.threshold:
                found.parent[size], found.code[size], found.freq[size] = stack.node[own], stack.code[sibling], freq
                if goal.heaviest:
                    found.mass[size] = mass
                stack.code[top], stack.node[top] = stack.code[sibling], size
                size += 1
                top += 1
        stack.tried[level + 3] += tried
        stack.totals[1] += tried * (words + 16)
        if top > end + 1 and level + 3 < goal.max_length:
            level += 1
            stack.first[level + 1], stack.next[level], stack.consequents[level] = top, end, consequents


@kernel
def descend(
    windows: Windows, weight: ndarray, tree: Tree, grammar: Grammar, pairs: ndarray, goal: Goal, scratch: Scratch,
    bits: BitWeights, stack: Descent, found: Found, pair_counts: ndarray, tried: ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Count each of `pairs` (ascending nodes) and search below it. Returns how many are done, and why it stopped."""
    pool, anchor_node = scratch.pool, -1
    words = rows = first_pair = 0
    needs_key = False
    for index in range(len(pairs)):
        if tree.parent[pairs[index]] != anchor_node:
            anchor_node = tree.parent[pairs[index]]
            anchor, first_pair, rows = (
                tree.code[anchor_node],
                tree.first_child[anchor_node],
                tree.children[anchor_node] + 2,
            )
            first, last = windows.visit_ptr[anchor], windows.visit_ptr[anchor + 1]
            if rows * ((last - first + 63) >> 6) > len(pool):
                return index, POOL_FULL
            for row in range(2, rows):
                stack.code[row], stack.node[row] = tree.code[first_pair + row - 2], ~(first_pair + row - 2)
                scratch.row_of[stack.code[row]] = row
            words = project(windows, first, last, scratch.row_of, rows, scratch.word, pool)
            for row in range(2, rows):
                scratch.row_of[stack.code[row]] = 0
            if goal.heaviest:
                load_weights(bits, weight, windows.visit_window, first, last)
            needs_key = len(grammar.role) > 0 and not has_role(grammar, anchor, KEY)
            stack.consequents[0] = has_role(grammar, anchor, CONSEQUENT_ONLY)
        row = pairs[index] - first_pair + 2
        freq = intersect(pool, row, row, row, words)
        pair_counts[0, index], pair_counts[1, index] = (
            freq,
            weigh(pool, row, words, freq, bits) if goal.heaviest else freq,
        )
        if goal.max_length > 2:
            for size in range(STACK):
                stack.tried[size] = 0
            reason = _below_pair(row, rows, needs_key, grammar, goal, words, pool, bits, stack, found)
            if reason != DONE:
                return index, reason
            for size in range(STACK):
                tried[size] += stack.tried[size]
    return len(pairs), DONE
