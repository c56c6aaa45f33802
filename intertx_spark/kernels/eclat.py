"""Zaki's Eclat on bitmaps: a depth-first search for the frequent itemsets that start with given pairs."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import ONE, BitWeights, bits_so_far, intersect_unless, load_weights, lowest_bit, weigh
from intertx_spark.kernels.counting import STACK, Scratch
from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.occurrences import WINDOW, Windows, project
from intertx_spark.kernels.trie import CONSEQUENT_ONLY, KEY, CandidateConstraints, Trie, has_role, may_join
from intertx_spark.kernels.windows import BASE, END, START

DONE, OUTPUT_FULL, POOL_FULL, TOO_DEEP, OUT_OF_WORK = range(5)


class EclatParams(NamedTuple):
    threshold: int
    max_weight: int  # the largest weight of a window, or 0 without weights
    max_length: int
    most_work: int  # words to AND before giving up
    occurrence_cost: int  # reading one occurrence's codes takes as long as ANDing this many words


class NewNodes(NamedTuple):
    """The frequent itemsets found, as trie nodes. A parent is an index into these arrays, or `~node` for a pair."""

    parent: ndarray
    code: ndarray
    freq: ndarray
    weighted_count: ndarray


class Stack(NamedTuple):
    """The search's stack. Each level is a class of itemsets with one prefix, support in a range of the pool's rows."""

    code: ndarray  # by row
    node: ndarray
    first: ndarray  # by level
    next: ndarray
    consequents: ndarray
    tried: ndarray  # by size: the candidates below the current pair
    totals: ndarray  # nodes written; words ANDed
    so_far: ndarray  # the running bit count of the row being extended, by stretch of words
    stop: ndarray  # one number, which another thread sets to end the search


@helper
def _count_in_windows(windows: Windows, first: int, row: int, words: int, scratch: Scratch) -> None:
    """Count in `scratch.word` how often each code occurs in the windows that are set in the bitmap `row`."""
    for word in range(words):
        rest = scratch.pool[row * words + word]
        while rest:
            occurrence = np.uint64(first + (word << 6) + lowest_bit(rest))
            base, start = windows.occurrences[occurrence, BASE], windows.occurrences[occurrence, START]
            for at in range(np.uint64(start), np.uint64(windows.occurrences[occurrence, END])):
                scratch.word[np.uint32(scratch.row_of[np.uint32(windows.codes[at] - base)])] += ONE
            rest &= rest - ONE


@helper
def _extend_pair(
    windows: Windows, first: int, row: int, rows: int, needs_key: bool, constraints: CandidateConstraints,
    params: EclatParams, words: int, scratch: Scratch, bits: BitWeights, stack: Stack, found: NewNodes,
) -> int:  # fmt: skip
    """Write every frequent itemset that starts with the pair in `row`."""
    pool, least = scratch.pool, (params.threshold - 1) // max(params.max_weight, 1) + 1
    constrained = len(constraints.role) + len(constraints.related) + len(constraints.near) + constraints.origin_in_range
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
        if stack.totals[1] > params.most_work or stack.stop[0]:
            return OUT_OF_WORK
        consequents = stack.consequents[level] + has_role(constraints, stack.code[own], CONSEQUENT_ONLY)
        keyless, top, tried = needs_key and level == 0, end, 0
        begin, support = 2 if keyless else own + 1, bits_so_far(pool, own, words, stack.so_far)
        if support < least or (keyless and not has_role(constraints, stack.code[own], KEY)):
            continue
        # In sparse data, reading the few windows of this itemset costs less than intersecting it with every sibling.
        sparse = support * params.occurrence_cost < (end - begin) * (words + 16)
        if sparse:
            for each in range(rows):
                scratch.word[each] = 0
            _count_in_windows(windows, first, own, words, scratch)
        stack.totals[1] += min(support * params.occurrence_cost, (end - begin) * (words + 16))
        for sibling in range(begin, end):
            if constrained and not may_join(constraints, stack.code[own], stack.code[sibling], keyless, consequents):
                continue
            tried += 1
            if sparse and scratch.word[np.uint32(scratch.row_of[np.uint32(stack.code[sibling])])] < np.uint64(least):
                continue
            weighted_count = freq = intersect_unless(pool, own, sibling, top, words, stack.so_far, support - least)
            if params.max_weight:
                weighted_count = weigh(pool, top, words, freq, bits) if freq >= least else 0
            if weighted_count >= params.threshold:
                found.parent[size], found.code[size], found.freq[size] = stack.node[own], stack.code[sibling], freq
                if params.max_weight:
                    found.weighted_count[size] = weighted_count
                stack.code[top], stack.node[top] = stack.code[sibling], size
                size += 1
                top += 1
        stack.tried[level + 3] += tried
        if top > end + 1 and level + 3 < params.max_length:
            level += 1
            stack.first[level + 1], stack.next[level], stack.consequents[level] = top, end, consequents


@kernel
def run_eclat(
    windows: Windows, weight: ndarray, trie: Trie, constraints: CandidateConstraints, pairs: ndarray,
    params: EclatParams, scratch: Scratch, bits: BitWeights, stack: Stack, found: NewNodes, pair_counts: ndarray,
    tried: ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Count each of `pairs` (ascending nodes) and search below it. Returns how many are done, and why it stopped.

    `scratch` is left dirty and cannot be used again.
    """
    pool, anchor_node = scratch.pool, -1
    words = rows = first = first_pair = 0
    needs_key = False
    for index in range(len(pairs)):
        if stack.stop[0]:
            return index, OUT_OF_WORK
        if trie.parent[pairs[index]] != anchor_node:
            for row in range(2, rows):
                scratch.row_of[stack.code[row]] = 0
            anchor_node = trie.parent[pairs[index]]
            anchor = trie.code[anchor_node]
            first_pair, rows = trie.first_child[anchor_node], trie.children[anchor_node] + 2
            first, last = windows.occurrence_ptr[anchor], windows.occurrence_ptr[anchor + 1]
            if rows * ((last - first + 63) >> 6) > len(pool):
                return index, POOL_FULL
            for row in range(2, rows):
                stack.code[row], stack.node[row] = trie.code[first_pair + row - 2], ~(first_pair + row - 2)
                scratch.row_of[stack.code[row]] = row
            words = project(windows, first, last, scratch.row_of, rows, scratch.word, pool)
            if params.max_weight and words:
                load_weights(bits, weight, windows.occurrences[:, WINDOW], first, last)
            needs_key = len(constraints.role) > 0 and not has_role(constraints, anchor, KEY)
            stack.consequents[0] = has_role(constraints, anchor, CONSEQUENT_ONLY)
        row = pairs[index] - first_pair + 2
        freq = bits_so_far(pool, row, words, stack.so_far)
        pair_counts[0, index] = freq
        pair_counts[1, index] = weigh(pool, row, words, freq, bits) if params.max_weight and freq else freq
        if params.max_length > 2 and freq:
            for size in range(STACK):
                stack.tried[size] = 0
            reason = _extend_pair(
                windows, first, row, rows, needs_key, constraints, params, words, scratch, bits, stack, found
            )
            if reason != DONE:
                return index, reason
            for size in range(STACK):
                tried[size] += stack.tried[size]
    return len(pairs), DONE
