"""Chooses what to report: rules that improve on simpler ones, the top k, and closed or maximal itemsets."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy import ndarray

from intertx_spark.kernels.sides import Sides, submasks
from intertx_spark.kernels.trie import find_rows
from intertx_spark.mining.arrays import group_rows
from intertx_spark.mining.decode import rule_texts
from intertx_spark.mining.exact import margin_sign, ratio
from intertx_spark.mining.itemsets.trie import Itemsets
from intertx_spark.mining.result import EncodedBatch, ItemEncoder
from intertx_spark.mining.rules.generation import RuleRun, Rules
from intertx_spark.mining.rules.supports import SupportIndex, bit_count
from intertx_spark.options import Options


def _beats_simpler(run: RuleRun, rules: Rules, margin: Fraction, threshold: int, drop_one: bool) -> Rules:
    """The rules that beat those made by dropping one item from the antecedent or, unless `drop_one`, several."""
    supports, size = run.maker.supports, bit_count(rules.antecedent)
    work = np.cumsum(size if drop_one else 2.0**size) // run.database.context.tuning.rules_in_a_scan
    own_joint, own_given = (side.weighted_count for side in rules.counts[:2])
    beaten = np.zeros(len(rules), bool)
    for batch in np.split(np.arange(len(rules), dtype=np.int32), np.flatnonzero(np.diff(work)) + 1):
        row, antecedent = submasks(batch, rules.antecedent, drop_one)
        if supports.slots.ranged:
            at_origin = (1 << (rules.codes[row].view(np.uint32) < supports.constraints.items).sum(axis=1)) - 1
            row, antecedent = (values[antecedent & at_origin > 0] for values in (row, antecedent))
        sides = run.maker.sides(row, antecedent, rules.consequent[row])
        joint, given = (side.weighted_count for side in supports.count(run.database, rules.codes, list(sides[:2])))
        # Shifted, a subset can fall below a weighted threshold. Itemsets of ranges are never shifted.
        frequent = (joint >= threshold) | supports.slots.ranged
        gain = margin_sign(own_joint[row], own_given[row], joint, given, margin)
        beaten[row[frequent & (gain <= 0)]] = True
    return rules.take(np.flatnonzero(~beaten))


def may_improve(supports: SupportIndex, nodes: ndarray, most_consequent: int, at_once: int) -> ndarray:
    """Leaves out itemsets whose rules surely cannot improve on a simpler rule.

    If b occurs wherever a does, an antecedent with both is no better than one without b. If an itemset has more such
    pairs than a consequent has items, every antecedent contains one of them.
    """
    found, items = supports.itemsets, supports.constraints.items
    trie, pairs = found.trie, found.of_size(2)
    pairs = pairs[(found.counts.freq[pairs] == found.counts.freq[trie.parent[pairs]]) & (trie.code[pairs] < items)]
    if len(pairs) <= most_consequent or not len(nodes):
        return nodes
    implying = pd.Index(trie.code[trie.parent[pairs]].astype(np.int64) * items + trie.code[pairs])
    kept = []
    for some in np.array_split(nodes, -(-len(nodes) // at_once)):
        implied, taken = np.zeros(len(some), np.int64), np.zeros(len(some), bool)
        for a, b in pairwise(found.rows(some).T.astype(np.int64)):
            taken = ~taken & (b >= 0) & (a // items == b // items)
            taken[taken] = implying.get_indexer(a[taken] % items * items + b[taken] % items) >= 0
            implied += taken
        kept.append(some[implied <= most_consequent])
    return np.concatenate(kept)


def improving(run: RuleRun, rules: Rules, margin: Fraction, threshold: int) -> Rules:
    """The rules that beat the base rate and every simpler rule by more than `margin`. Cheap tests come first."""
    joint, given, base, population = (counts.weighted_count for counts in rules.counts)
    rules = rules.take(np.flatnonzero(margin_sign(joint, given, base, population, margin) > 0))
    for drop_one in (True, False):
        rules = _beats_simpler(run, rules, margin, threshold, drop_one)
    return rules


def top_k_rules(batches: Iterable[Rules], options: Options, found: Itemsets, encoder: ItemEncoder) -> Iterator[Rules]:
    """The top k by their itemsets' support, then confidence, then text."""
    best: list[Rules] = []
    k = options.top_k or 0
    for batch in filter(len, batches):
        rules = Rules.concatenate([*best, batch])
        weighted_count = found.counts.weighted_count[rules.node]
        rules = rules.take(np.flatnonzero(weighted_count >= np.sort(weighted_count)[-k:][0]))
        encoded = EncodedBatch(encoder.entries(rules.codes), {}, rules.consequent)
        keys = {
            "support": np.unique(found.counts.weighted_count[rules.node], return_inverse=True)[1],
            "confidence": ratio(rules.counts[0].weighted_count, rules.counts[1].weighted_count),
            "text": rule_texts(encoder.dictionary, encoded, options),
        }
        order = [("support", "descending"), ("confidence", "descending"), ("text", "ascending")]
        best = [rules.take(pa.table(keys | {"row": np.arange(len(rules))}).sort_by(order)["row"].to_numpy()[:k])]
    yield from best


def _without_one(supports: SupportIndex, rows: ndarray, dropped: int) -> tuple[ndarray, ndarray]:
    """The rows that are still itemsets without that column, and what they become."""
    mask = np.full(len(rows), (1 << rows.shape[1]) - 1 - (1 << dropped), np.int64)
    subsets = supports.patterns(rows, Sides(np.arange(len(rows), dtype=np.int32), mask, mask, np.zeros_like(mask)))[0]
    kept = np.flatnonzero(subsets[:, 0] < supports.constraints.items)
    return kept, subsets[kept]


def condensed(supports: SupportIndex, reported: ndarray, kind: str) -> ndarray:
    """By node, whether a reported itemset is closed, or maximal.

    Each itemset passes the highest freq of itself and its supersets on to its subsets. That includes subsets that are
    not reported, or not in the trie at all (`strays`), since templates, regions and weights leave gaps.
    """
    found = supports.itemsets
    freq = np.where(reported, found.counts.freq, 0).astype(np.int64)
    above = np.zeros(len(freq), np.int64)
    levels = list(found.by_size())
    strays, stray_freq = np.zeros((0, len(levels)), np.int32), np.zeros(0, np.int64)
    for size, nodes in reversed(levels[1:]):
        best = np.maximum(freq[nodes], above[nodes])
        rows = np.vstack([found.rows(nodes[best > 0]).reshape(-1, size), strays])
        best = np.concatenate([best[best > 0], stray_freq])
        lost, lost_freq = [np.zeros((0, size - 1), np.int32)], [np.zeros(0, np.int64)]
        for dropped in range(size if len(rows) else 0):
            kept, subsets = _without_one(supports, rows, dropped)
            node = find_rows(found.trie, supports.constraints, subsets)
            np.maximum.at(above, node[node >= 0], best[kept[node >= 0]])
            lost.append(subsets[node < 0])
            lost_freq.append(best[kept[node < 0]])
        number, example = group_rows(list(np.vstack(lost).T))
        strays, stray_freq = np.vstack(lost)[example], np.zeros(len(example), np.int64)
        np.maximum.at(stray_freq, number, np.concatenate(lost_freq))
    return reported & (above < (freq if kind == "closed" else 1))
