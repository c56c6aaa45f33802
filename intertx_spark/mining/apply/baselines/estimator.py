"""Chooses the baseline that suits the data, and the rules that get one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.clock import DAY, Clock
from intertx_spark.mining.apply.baselines.baskets import BasketBaselines
from intertx_spark.mining.apply.baselines.cycles import Name, cycles_for
from intertx_spark.mining.apply.baselines.firings import RulePatterns
from intertx_spark.mining.apply.baselines.series import SeriesBaselines
from intertx_spark.mining.apply.baselines.significance import Evidence
from intertx_spark.mining.apply.baselines.sizes import same_step_baselines
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.apply.scores import SCORE_COLUMNS, scores
from intertx_spark.mining.database.build import PreparedDatabase
from intertx_spark.mining.result import EncodedBatch

_USUAL_REACH, _LONGEST_REACH, _WINDOWS_NEARBY = 256, 28 * DAY, 5
# A rule's firings are sampled down to no fewer than these, and for a test to no fewer than these hits too.
_FIRINGS_FOR_A_BASELINE, _FIRINGS_FOR_A_TEST, _HITS_FOR_A_TEST = 500, 4_000, 2_000
_ROUNDS = (2, 20)  # times max_tested: the rules that the search may have looked at after each round
_DIGITS = 12  # the last bits of a sum depend on its order


class Baselines:
    """The baselines of rules in one database, whose items from code `lowest` on are the rule set's."""

    def __init__(
        self, prepared: PreparedDatabase, lowest: int, clock: Clock | None, trained: Sequence[Name] = ()
    ) -> None:
        options, stats, window = prepared.spec.options, prepared.stats, prepared.spec.window
        database = replace(
            prepared.database(lowest), blocks=prepared.series_blocks[0], block_count=prepared.series_blocks[1]
        )
        self.database, occurrences = database, int(prepared.vocabulary.most[lowest:].sum())
        self.method: BasketBaselines | SeriesBaselines
        if options.basket or not options.dimensions:
            self.method = BasketBaselines(database, occurrences, bool(options.series and options.basket))
            return
        axes = slice(0 if options.time else 1, None)
        ends, span = (int(stats.low[axes][0]), int(stats.high[axes][0])), int(window.reach[axes][0])
        usual = _USUAL_REACH if options.time else 0
        if clock and not clock.numeric:
            usual = min(usual, int(_LONGEST_REACH / clock.step.longest))
        reach = (
            max(options.shuffle_steps, 2 * span)
            if options.shuffle_steps
            else max(usual, _WINDOWS_NEARBY * max(span, 1))
        )
        cycles = cycles_for(database, options, clock, ends, trained) if clock and options.time else []
        self.method = SeriesBaselines(database, occurrences, axes, ends, reach, cycles, options.edges == "complete")

    def evidence(self, rule_set: RuleSet, firings: ndarray, hits: ndarray, tested: bool) -> Evidence:
        """For a set of one batch, whose rules fired and hit this often in the database."""
        firings, hits = firings.astype(float), hits.astype(float)
        share = (_FIRINGS_FOR_A_TEST if tested else _FIRINGS_FOR_A_BASELINE) / np.maximum(firings, 1)
        share = np.maximum(share, tested * _HITS_FOR_A_TEST / np.maximum(hits, 1))
        sides = RulePatterns.of(self.database, rule_set, share)
        if isinstance(self.method, BasketBaselines):
            evidence = self.method.evidence(sides, firings, hits)
        else:
            evidence, least = self.method.evidence(sides, firings, tested), same_step_baselines(self.database, rule_set)
            evidence.baseline = np.maximum(evidence.baseline, least)
            evidence.expected = np.maximum(evidence.expected, least * evidence.judged)
        return replace(evidence, baseline=evidence.baseline.round(_DIGITS))

    def facts(self) -> dict[str, Any]:
        if isinstance(method := self.method, BasketBaselines):
            return {"cycles": [], "shuffle_steps": None, "crowd": False}
        return {"cycles": [cycle.name for cycle in method.cycles], "shuffle_steps": method.reach, "crowd": method.crowd}


def with_baselines(all_rules: RuleSet, baselines: Baselines, count: int) -> tuple[list[EncodedBatch], dict[str, Any]]:
    """Gives a baseline to the `count` best rules by their score, and to as many of the two-item rules.

    A baseline can only lower a score, so the rules are tried in the order of their scores without one, until no other
    could overtake. The summary's entries that it returns have a note if the search stopped before that.
    """
    unranked = scores(**{name: all_rules.column(name) for name in SCORE_COLUMNS})
    within_reach = all_rules.top_and_top_pairs(unranked, _ROUNDS[-1] * count + 1)
    rule_set = all_rules.take(within_reach)
    figures = {name: rule_set.column(name) for name in SCORE_COLUMNS}
    bound, tried = scores(**figures), np.zeros(len(figures["baseline"]), bool)
    kinds, score = [np.ones(len(bound), bool), rule_set.sizes() == 2], bound.copy()

    def may_overtake(among: ndarray) -> ndarray:
        best = rule_set.top(score, among & tried, count)
        return among & ~tried & (bound >= (score[best].min() if len(best) == count else -np.inf))

    for times in _ROUNDS:
        new = [rule_set.top(bound, may_overtake(among), times * count - int((among & tried).sum())) for among in kinds]
        if len(places := np.union1d(*new)):
            some = rule_set.take(places)
            firings, hits = (some.column(name) for name in ("antecedent_freq", "freq"))
            figures["baseline"][places] = baselines.evidence(some, firings, hits, tested=False).baseline
            tried[places], score[places] = True, scores(**{name: column[places] for name, column in figures.items()})
    chosen = np.union1d(*(rule_set.top(score, among & tried, count) for among in kinds))
    chosen = chosen[~np.isnan(figures["baseline"][chosen])]
    facts, notes = baselines.facts(), []
    if (rivals := may_overtake(kinds[0])).any():
        sure = int((score[chosen] > bound[rivals].max()).sum())
        notes.append(
            f"The search for the best rules stopped after {_ROUNDS[-1] * count:,} of them. The first {sure:,} are sure "
            "to be the best; after those, a rule with no baseline might rank higher. "
            "Raise max_tested, or make fewer rules."
        )
    summary = {"rules": len(chosen), "beating": int((score[chosen] > 0).sum()), **facts}
    batches = all_rules.with_columns({"baseline": figures["baseline"][chosen]}, within_reach[chosen])
    return batches, {"cycles": summary.pop("cycles"), "baseline": summary, "notes": notes}
