"""Splits frequent itemsets into antecedent and consequent, and keeps the splits that are confident enough."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.sides import RuleForm, Sides, grow_consequents
from intertx_spark.mining.arrays import offsets, padded
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.exact import at_least, ratio
from intertx_spark.mining.itemsets.trie import Counts
from intertx_spark.mining.rules.supports import SupportIndex


class RuleSides(NamedTuple):
    """The four counts behind a rule's measures. `base` over `population` is the consequent's base rate."""

    joint: Sides
    antecedent: Sides
    base: Sides
    population: Sides

    @staticmethod
    def of(row: ndarray, antecedent: ndarray, consequent: ndarray, complete: bool, ranged: bool) -> "RuleSides":
        whole, nothing = antecedent | consequent, np.zeros_like(antecedent)
        everywhere = whole if complete else nothing
        for_base = whole if complete else nothing if ranged else antecedent
        return RuleSides(
            Sides(row, whole, whole, everywhere),
            Sides(row, antecedent, whole, everywhere),
            Sides(row, consequent, whole, for_base),
            Sides(row, nothing, whole, for_base),
        )


@dataclass
class Rules:
    """Rules as itemsets with a bit mask for each side.

    A proposed rule has `located`: the trie node of each of its RuleSides, or -1. Once counted it has `counts` instead.
    """

    codes: ndarray
    node: ndarray
    antecedent: ndarray
    consequent: ndarray
    located: list[ndarray]
    counts: list[Counts]

    def __len__(self) -> int:
        return len(self.node)

    def take(self, rows: ndarray) -> "Rules":
        located, counts = [nodes[rows] for nodes in self.located], [counts.take(rows) for counts in self.counts]
        return Rules(self.codes[rows], self.node[rows], self.antecedent[rows], self.consequent[rows], located, counts)

    @staticmethod
    def concatenate(parts: list["Rules"]) -> "Rules":
        if len(parts) == 1:
            return parts[0]
        node, antecedent, consequent = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("node", "antecedent", "consequent")
        )
        located = [np.concatenate(nodes) for nodes in zip(*(part.located for part in parts), strict=True)]
        counts = [Counts.concatenate(list(some)) for some in zip(*(part.counts for part in parts), strict=True)]
        return Rules(padded([part.codes for part in parts]), node, antecedent, consequent, located, counts)


@dataclass(frozen=True)
class RuleMaker:
    """Proposes rules from the counts in the trie alone, so it can run on any worker."""

    supports: SupportIndex
    form: RuleForm
    min_confidence: Fraction
    max_consequent: int
    complete: bool

    def sides(self, row: ndarray, antecedent: ndarray, consequent: ndarray) -> RuleSides:
        return RuleSides.of(row, antecedent, consequent, self.complete, self.supports.slots.ranged)

    def propose(self, nodes: ndarray) -> tuple[Rules, float]:
        """The splits of these itemsets that may be confident, and the best confidence among those that are not."""
        supports, weighted_count = self.supports, self.supports.itemsets.counts.weighted_count
        codes, sizes = supports.itemsets.rows(nodes), supports.itemsets.trie.depth[nodes].astype(np.int64)
        rows, masks = np.arange(len(nodes), dtype=np.int32), np.zeros(len(nodes), np.int64)
        proposed, best = [], -1.0
        for _ in range(min(self.max_consequent, codes.shape[1] - 1)):
            rows, masks, is_rule = grow_consequents(
                codes, sizes, rows, masks, supports.constraints.items, supports.slots, self.form
            )
            tried = np.flatnonzero(is_rule)
            row, consequent = rows[tried], masks[tried]
            antecedent = ((1 << sizes[row]) - 1) ^ consequent
            sides = self.sides(row, antecedent, consequent)
            joint = supports.locate(codes, sides.joint) if self.complete and supports.slots.ranged else nodes[row]
            given = supports.locate(codes, sides.antecedent)
            settled = np.flatnonzero((joint >= 0) & (given >= 0))
            above, below = weighted_count[joint[settled]], weighted_count[given[settled]]
            failed = ~at_least(above, below, self.min_confidence)
            best = max(best, float(ratio(above[failed], below[failed]).max(initial=-1)))
            kept = np.delete(np.arange(len(tried)), settled[failed])
            row, antecedent, consequent = row[kept], antecedent[kept], consequent[kept]
            rest = [supports.locate(codes, side) for side in self.sides(row, antecedent, consequent)[2:]]
            located = [joint[kept], given[kept], *rest]
            proposed.append(Rules(codes[row], nodes[row], antecedent, consequent, located, []))
            # A longer consequent leaves a shorter antecedent, which can only hold more often.
            rows, masks = np.delete(rows, tried[settled[failed]]), np.delete(masks, tried[settled[failed]])
        return Rules.concatenate(proposed), best


def _chunks(maker: RuleMaker, nodes: ndarray, chunk_splits: int) -> tuple[list[ndarray], int]:
    """The nodes in chunks of equally long itemsets, and an upper bound on the splits of all of them."""
    depth = maker.supports.itemsets.trie.depth[nodes]
    nodes, ends = nodes[np.argsort(depth, kind="stable")], offsets(np.bincount(depth))
    chunks, total = [], 0
    for size in range(2, len(ends) - 1):
        splits = sum(math.comb(size, taken) for taken in range(1, min(maker.max_consequent, size - 1) + 1))
        stride = max(chunk_splits // splits, 1)
        chunks += [nodes[at : min(at + stride, ends[size + 1])] for at in range(ends[size], ends[size + 1], stride)]
        total += splits * int(ends[size + 1] - ends[size])
    return chunks, total


@dataclass
class RuleRun:
    """Makes rules in batches, and scans the database for the counts that the trie lacks."""

    database: TransactionDatabase
    maker: RuleMaker
    best_confidence: float = -1.0

    def _proposals(self, nodes: ndarray) -> Iterator[Rules]:
        workers, tuning = self.database.workers, self.database.context.tuning
        chunks, splits = _chunks(self.maker, nodes, tuning.splits_in_a_chunk)
        alone = workers.remote and splits < tuning.splits_worth_a_job
        at_once = min(8 * workers.count, 32)
        for first in range(0, len(chunks), at_once):
            wave = chunks[first : first + at_once]
            for rules, best in map(self.maker.propose, wave) if alone else workers.spread(self.maker.propose, wave):
                self.best_confidence = max(self.best_confidence, best)
                if len(rules):
                    yield rules

    def _settle(self, rules: Rules) -> Rules:
        sides = self.maker.sides(np.arange(len(rules), dtype=np.int32), rules.antecedent, rules.consequent)
        rules.counts = self.maker.supports.count(self.database, rules.codes, list(sides), rules.located)
        rules.located = []
        joint, given = rules.counts[0].weighted_count, rules.counts[1].weighted_count
        self.best_confidence = max(self.best_confidence, float(np.fmax.reduce(ratio(joint, given), initial=-1)))
        passed = at_least(joint, given, self.maker.min_confidence) & (joint > 0)
        return rules if passed.all() else rules.take(np.flatnonzero(passed))

    def batches(self, nodes: ndarray) -> Iterator[Rules]:
        """The rules of these itemsets, shorter ones first. Those that need a scan are gathered to share one."""
        waiting: list[Rules] = []
        for rules in self._proposals(nodes):
            waiting.append(rules)
            needs_scan = any((nodes < 0).any() for nodes in waiting[0].located)
            if not needs_scan or sum(map(len, waiting)) >= self.database.context.tuning.rules_in_a_scan:
                yield self._settle(Rules.concatenate(waiting))
                waiting = []
        if waiting:
            yield self._settle(Rules.concatenate(waiting))


def with_lift(rules: Rules, min_lift: Fraction) -> Rules:
    """The rules whose lift is at least `min_lift`. Floats decide all but the near ties, and integers decide those."""
    counts = [side.weighted_count for side in rules.counts]
    lift = ratio(*counts[:2]) / ratio(*counts[2:])
    passed, near = lift >= float(min_lift), np.isclose(lift, float(min_lift), rtol=1e-9, atol=0)
    joint, given, base, population = (side[near].astype(object) for side in counts)
    passed[near] = joint * population * min_lift.denominator >= given * base * min_lift.numerator
    return rules.take(np.flatnonzero(passed))


def _plain(counts: ndarray) -> ndarray:
    return counts.astype(np.int32 if counts.max(initial=0) < 2**31 else np.int64)


def itemset_figures(counts: Counts, everything: Counts) -> dict[str, ndarray]:
    figures = {"freq": _plain(counts.freq), "support": ratio(counts.weighted_count, everything.weighted_count)}
    if counts.weighted_count is not counts.freq:
        figures["unweighted_support"] = ratio(counts.freq, everything.freq)
    return figures


def rule_figures(rules: Rules, everything: Counts, complete: bool) -> dict[str, ndarray]:
    joint, given, base, population = rules.counts
    total = population if complete else everything
    return itemset_figures(joint, total) | {
        "antecedent_freq": _plain(given.freq),
        "confidence": ratio(joint.weighted_count, given.weighted_count),
        "antecedent_support": ratio(given.weighted_count, total.weighted_count),
        "consequent_support": ratio(base.weighted_count, population.weighted_count),
    }
