"""Counting existing rules in held-out data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.mining.apply.rotation import rotation_p_values
from intertx_spark.mining.apply.rule_set import RuleSet, Splits
from intertx_spark.mining.apply.significance import benjamini_hochberg, fisher
from intertx_spark.mining.arrays import padded
from intertx_spark.mining.database.build import LoadedInput, build_database
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.exact import ratio
from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch
from intertx_spark.mining.rules.generation import RuleSides
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.options import Options

_SHORTEST_SEGMENT, _WINDOWS_IN_A_SEGMENT = 256, 5


def _following_themselves(rule_set: RuleSet, splits: Splits, lead: ndarray) -> Splits:
    """For each rule, the rule that its consequent's first item follows itself at its lead, or in its range."""
    slot, item = np.divmod(splits.first_of(splits.consequent), len(rule_set.items))
    if not rule_set.window.ranged:
        offset = np.zeros((len(splits), len(rule_set.window.reach)), np.int64)
        offset[:, 0] = lead
        slot = rule_set.window.slot_of(offset, offset)
    ones = np.ones(len(splits), np.int64)
    return Splits(np.stack([item, slot * len(rule_set.items) + item], axis=1).astype(np.int32), ones, 2 * ones)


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
        "test_population": population.astype(float),
    }


def _batches(rule_set: RuleSet, rules_in_a_scan: int) -> Iterator[EncodedBatch]:
    waiting: list[EncodedBatch] = []
    for number, batch in enumerate(rule_set.batches, 1):
        waiting.append(batch)
        if number == len(rule_set.batches) or sum(map(len, waiting)) >= rules_in_a_scan // 2:
            yield rule_set.joined(waiting)
            waiting = []


def shuffle_steps(options: Options, reach: int) -> int | None:
    """The length of the segments that are rotated, or None where Fisher's test serves."""
    if not options.time or options.basket:
        return None
    return options.shuffle_steps or min(max(_SHORTEST_SEGMENT, _WINDOWS_IN_A_SEGMENT * reach), limits.SHUFFLE_STEPS)


def _p_values(database: TransactionDatabase, rule_set: RuleSet, options: Options, segment: int | None) -> ndarray:
    [batch] = rule_set.batches
    test = batch.columns
    if segment:
        return rotation_p_values(database, rule_set, segment, options)
    with_consequent = np.rint(np.nan_to_num(test["test_base_rate"]) * test["test_population"])
    return fisher(test["test_freq"], test["test_antecedent_freq"], with_consequent, test["test_population"])


def _in_no_data(batch: EncodedBatch) -> EncodedBatch:
    zeros, nulls = np.zeros(len(batch), np.int64), np.full(len(batch), np.nan)
    return batch.with_columns(dict.fromkeys(TEST_COUNTS, zeros) | dict.fromkeys(TEST_SHARES, nulls))


def evaluate(
    loaded: LoadedInput | None, rule_set: RuleSet, spec: MiningSpec, scores: list[ndarray]
) -> tuple[list[EncodedBatch], dict[str, Any]]:
    """The rules with their figures in the loaded data. Those with the best `scores` are tested against chance."""
    options = replace(spec.options, period=None, weights=None, half_life=None, weight=None)
    segment, halo = shuffle_steps(options, int(rule_set.window.reach[0])), rule_set.window.reach.copy()
    facts: dict[str, Any] = dict.fromkeys(("rows", "transactions", "tested", "significant"), 0)
    facts |= {"steps": None, "shuffle_steps": segment, "notes": []}
    facts["plan"] = {"execution": loaded.execution if loaded else options.execution.replace("auto", "driver")}
    if loaded is None:
        return list(map(_in_no_data, rule_set.batches)), facts
    if segment and options.max_tested:
        halo *= 2
        halo[0] += segment
    prepared = build_database(loaded, replace(spec, options=options), rule_set.items, halo)
    database, stats = prepared.database(), prepared.stats
    facts |= {"rows": loaded.input_stats.rows, "transactions": database.points}
    if not database.points:
        return list(map(_in_no_data, rule_set.batches)), facts
    facts["steps"] = [stats.first_step, stats.last_step] if options.time else None
    counted = [
        batch.with_columns(_counted(database, rule_set, batch, options.edges == "complete"))
        for batch in _batches(rule_set, spec.tuning.rules_in_a_scan)
    ]
    p, q = np.full((2, sum(map(len, counted))), np.nan)
    # A rotation would visit every step of such a range, only to find the consequent where it was.
    longest = int((rule_set.window.slots.high - rule_set.window.slots.low)[:, 0].max())
    if options.max_tested and segment and min(longest, stats.last_step - stats.first_step) >= limits.SHUFFLE_STEPS:
        facts["notes"] = [
            f"No rule has a p-value, since within has a range of over {limits.SHUFFLE_STEPS:,} steps, which is too "
            "long to test. Use a longer step."
        ]
    elif counted and options.max_tested:
        tested, places = replace(rule_set, batches=counted).best(scores, options.max_tested)
        p[places] = _p_values(database, tested, options, segment)
        q[places], facts["tested"] = benjamini_hochberg(p[places]), len(places)
    facts["significant"] = int((q <= 0.05).sum())
    ends = np.cumsum([*map(len, counted)])
    batches = [
        batch.with_columns({"p_value": p[end - len(batch) : end], "q_value": q[end - len(batch) : end]})
        for batch, end in zip(counted, ends, strict=True)
    ]
    return [part for batch in batches for part in batch.split(spec.tuning.encoded_batch_rows)], facts
