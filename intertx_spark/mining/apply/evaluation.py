"""Counting existing rules in held-out data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.mining.apply.baselines.cycles import Name
from intertx_spark.mining.apply.baselines.estimator import Baselines
from intertx_spark.mining.apply.baselines.significance import p_and_q_values
from intertx_spark.mining.apply.rule_set import RuleSet, Splits
from intertx_spark.mining.apply.scorecard import scorecard, scorecard_halo
from intertx_spark.mining.apply.scores import CERTIFYING_Q, SCORE_COLUMNS, rank_keys
from intertx_spark.mining.arrays import padded
from intertx_spark.mining.database.build import LoadedInput, build_database
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.exact import ratio
from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch
from intertx_spark.mining.rules.generation import RuleSides
from intertx_spark.mining.spec import MiningSpec

_TOO_SHORT = (
    "The test data is too short to tell: no rule could be certified there, even if it had always been right. "
    "Test on more steps or more series."
)


def _following_themselves(rule_set: RuleSet, splits: Splits, lead: ndarray) -> Splits:
    """For each rule, the rule that its consequent's first item follows itself at its lead, or in its range."""
    slot, item = np.divmod(splits.first_of(splits.consequent), len(rule_set.items))
    if not rule_set.window.ranged:
        offset = np.zeros((len(splits), len(rule_set.window.reach)), np.int64)
        offset[:, 0] = lead
        slot = rule_set.window.slot_of(offset, offset)
    return Splits.following_themselves(slot * len(rule_set.items) + item, len(rule_set.items))


def _counted(
    database: TransactionDatabase, rule_set: RuleSet, batch: EncodedBatch, complete: bool
) -> dict[str, ndarray]:
    splits, forecasts = rule_set.splits(batch), np.flatnonzero(batch.columns["lead"] > 0)
    echoes = _following_themselves(rule_set, splits.take(forecasts), batch.columns["lead"][forecasts])
    ranged = rule_set.window.ranged
    own = RuleSides.of(splits.rows, splits.antecedent, splits.consequent, complete, ranged)
    echo = RuleSides.of(echoes.rows + len(splits), echoes.antecedent, echoes.consequent, complete, ranged)
    counts = rule_set.supports(database).count(database, padded([splits.codes, echoes.codes]), [*own, *echo[:2]])
    joint, given, base, population, again, once = (some.freq for some in counts)
    persistence = np.full(len(batch), np.nan)
    persistence[forecasts] = ratio(again, once)
    return {
        "test_freq": joint.astype(np.int64),
        "test_antecedent_freq": given.astype(np.int64),
        "prediction_rate": ratio(joint, given),
        "test_base_rate": ratio(base, population),
        "test_lift": ratio(ratio(joint, given), ratio(base, population)),
        "persistence_rate": persistence,
    }


def _batches(rule_set: RuleSet, rules_in_a_scan: int) -> Iterator[EncodedBatch]:
    waiting: list[EncodedBatch] = []
    for number, batch in enumerate(rule_set.batches, 1):
        waiting.append(batch)
        if number == len(rule_set.batches) or sum(map(len, waiting)) >= rules_in_a_scan // 2:
            yield rule_set.joined(waiting)
            waiting = []


def _in_no_data(batch: EncodedBatch) -> EncodedBatch:
    zeros, nulls = np.zeros(len(batch), np.int64), np.full(len(batch), np.nan)
    return batch.with_columns(dict.fromkeys(TEST_COUNTS, zeros) | dict.fromkeys(TEST_SHARES, nulls))


def _tested(rule_set: RuleSet, baselines: Baselines, count: int) -> tuple[list[EncodedBatch], dict[str, Any]]:
    """Tests the `count` best rules of the training data, and as many two-item rules."""
    keys = rank_keys(**{name: rule_set.column(name) for name in SCORE_COLUMNS})
    places = rule_set.top_and_top_pairs(keys, count)
    some = rule_set.take(places)
    evidence = baselines.evidence(some, some.column("test_antecedent_freq"), some.column("test_freq"), tested=True)
    columns, facts = {"test_baseline": evidence.baseline}, baselines.facts()
    if (values := p_and_q_values(evidence)) is None:
        return rule_set.with_columns(columns, places), facts | {"too_short": True, "notes": [_TOO_SHORT]}
    facts |= {"tested": len(places), "significant": int((values[1] <= CERTIFYING_Q).sum())}
    return rule_set.with_columns(columns | {"p_value": values[0], "q_value": values[1]}, places), facts


def evaluate(
    loaded: LoadedInput | None, rule_set: RuleSet, spec: MiningSpec, trained_cycles: Sequence[Name] = ()
) -> tuple[list[EncodedBatch], dict[str, Any]]:
    """The rules with their figures in the loaded data, unweighted, and the summary's entries about that."""
    options = replace(spec.options, period=None, weights=None, half_life=None, weight=None)
    facts: dict[str, Any] = dict.fromkeys(("rows", "transactions", "tested", "significant"), 0)
    facts |= {"steps": None, "cycles": [], "shuffle_steps": None, "crowd": False, "too_short": False, "notes": []}
    facts["scorecard"] = []
    facts["plan"] = {"execution": loaded.execution if loaded else options.execution.replace("auto", "driver")}
    if loaded is None:
        return list(map(_in_no_data, rule_set.batches)), facts
    prepared = build_database(loaded, replace(spec, options=options), rule_set.items, scorecard_halo(spec.window))
    database, stats = prepared.database(), prepared.stats
    facts |= {"rows": loaded.input_stats.rows, "transactions": database.points}
    if not database.points:
        return list(map(_in_no_data, rule_set.batches)), facts
    facts["steps"] = [stats.first_step, stats.last_step] if options.time else None
    batches = [
        _in_no_data(batch).with_columns(_counted(database, rule_set, batch, options.edges == "complete"))
        for batch in _batches(rule_set, spec.tuning.rules_in_a_scan)
    ]
    facts["scorecard"] = scorecard(loaded, database, replace(rule_set, batches=batches), options)
    if batches and options.max_tested:
        baselines = Baselines(prepared, 0, loaded.clock, trained_cycles)
        batches, verdict = _tested(replace(rule_set, batches=batches), baselines, options.max_tested)
        facts |= verdict
    return [part for batch in batches for part in batch.split(spec.tuning.encoded_batch_rows)], facts
