"""Evaluation and prediction against naive code, on data cut into many small blocks."""

import pickle
from dataclasses import replace
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark.clock import Clock, Span
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.prediction import Predictor
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.database.block_view import ScanContext
from intertx_spark.mining.database.blocks import split_into_blocks
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.result import MiningResult
from intertx_spark.model.reloading import rule_set_of
from intertx_spark.model.tables import EncodedPage, TableDecoder
from tests.support.in_memory import as_naive, loaded_from, mine_rows, records, table_of
from tests.support.naive import Naive
from tests.support.random_data import random_options, random_rows, random_tuning


def loaded(rows):
    return loaded_from(table_of(rows), Clock(Span.parse(1)), partitions=2, threads=2)


def evaluated(job, rule_set, rows):
    batches, _ = evaluate(loaded(rows), rule_set, job)
    form = TableDecoder(rule_set.dictionary, job.options, pa.string(), tested=True)
    return [row for batch in batches for row in form.batch(batch).to_pylist()]


def trained(random, axes, feature, **extra):
    """A job, its rules (half of the time by way of their saved form), other rows, and the naive view of those."""
    rows, test_rows = random_rows(random, axes), random_rows(random, axes)
    options = random_options(random, rows, {feature})[0] | {"max_length": 3} | extra
    job, result = mine_rows(rows, options)
    rule_set = RuleSet.of(result.dictionary, result.rules, job.window)
    if random.random() < 0.5:
        pages = [
            EncodedPage(TableDecoder(rule_set.dictionary, job.options, pa.string()), batch)
            for batch in rule_set.batches
        ]
        rule_set = rule_set_of(pages, job.options, job.window, pa.string())
    return job, rule_set, test_rows, Naive(test_rows, options)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("feature", ["plain", "within", "hierarchy"])
def test_evaluation(axes, feature):
    checked = 0
    for random in (Random(f"{axes} {feature} {seed}") for seed in range(10)):
        job, rule_set, rows, naive = trained(
            random, axes, feature, max_tested=3, shuffle_steps=random.choice([3, 5, 50])
        )
        rules = evaluated(replace(job, tuning=random_tuning(random)), rule_set, rows)
        assert sum(rule["test_baseline"] is not None for rule in rules) <= 6
        for rule in rules[:60] + [rule for rule in rules if rule["p_value"]]:
            x, y = as_naive(rule["antecedent"]), as_naive(rule["consequent"])
            points = naive.fits(x + y) if job.options.edges == "complete" else set(naive.points)
            given = naive.holds(x) & points
            assert (rule["test_freq"], rule["test_antecedent_freq"]) == (len(given & naive.holds(y)), len(given))
            assert rule["prediction_rate"] == (rule["test_freq"] / len(given) if given else None)
            if figures := naive.figures(x, y):
                assert rule["test_lift"] == pytest.approx(float(figures[2] / figures[3]))
                checked += 1
            if rule["lead"] > 0 and len(y) == 1:
                later = y[0][:2] if naive.ranged else ((rule["lead"], *naive.origin[1:]),) * 2
                echo = naive.figures(((naive.origin, naive.origin, y[0][2]),), ((*later, y[0][2]),))
                assert (rule["persistence_rate"] or 0) == pytest.approx(float(echo[2]) if echo else 0)
    assert checked > 20


def naive_predictions(naive, rules, lagged, every_step):
    best = {}
    for rule in rules if not lagged else [rule for rule in rules if rule["lead"] > 0]:
        x = as_naive(rule["antecedent"])
        corner = naive.corner(x)
        for series, point in naive.holds(naive.shifted(x, corner)):
            for low, high, item in naive.shifted(as_naive(rule["consequent"]), corner):
                first, last = (tuple(map(sum, zip(point, end, strict=True))) for end in (low, high))
                box = naive.boxes[series]
                true = (series, point) in naive.where((low, high, item))
                to_come = last[0] > box[0][-1]
                on_map = naive.ranged or all(at in side for at, side in zip(first[1:], box[1:], strict=True))
                if on_map and (every_step or (not true and last[0] >= box[0][-1] + lagged)):
                    key = (
                        series,
                        first[0] - box[0][-1],
                        first[1:],
                        last[1:],
                        item,
                        None if to_come and not true else true,
                    )
                    key += (
                        naive.step_at.get((series, first[0])) if naive.options["holes"] == "skip" else first[0],
                        low * naive.ranged,
                    )
                    best[key] = max(best.get(key, 0), rule["confidence"])
    return sorted(((*key[:-1], confidence) for key, confidence in best.items()), key=str)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("feature", ["plain", "within", "hierarchy"])
def test_prediction(axes, feature):
    total = 0
    for random in (Random(f"{axes} {feature} {seed}") for seed in range(20)):
        (job, rule_set, rows, naive), every_step = trained(random, axes, feature), random.random() < 0.5
        if not rule_set.batches:
            continue
        source, job = loaded(rows), replace(job, tuning=random_tuning(random))
        vocabulary = Vocabulary.of(source.input_stats.items, job.hierarchy, rule_set.items)
        blocks = split_into_blocks(source, job, vocabulary, 2 * job.window.reach)
        context = ScanContext(job.window, items=len(rule_set.items), tuning=job.tuning)
        database = TransactionDatabase(*blocks, context, source.workers)
        predictor = pickle.loads(pickle.dumps(Predictor.of(rule_set, database, job.options, pa.string(), every_step)))
        found = [
            row for batches in database.collect(predictor.batches) for batch in batches for row in batch.to_pylist()
        ]
        ends = [[tuple(row[f"{end}_{axis}"] for axis in range(1, axes)) for end in ("low", "high")] for row in found]
        got = [
            (row["series"], row["steps_ahead"], *both, row["item"], row["came_true"], row["low_0"], row["confidence"])
            for row, both in zip(found, ends, strict=True)
        ]
        rules = records(job, MiningResult(rule_set.dictionary, rules=rule_set.batches), "rules")
        assert sorted(got, key=str) == naive_predictions(naive, rules, bool(job.window.reach[0]), every_step)
        total += len(got)
    assert total > 20


def sticky_rows(seed, steps=4000, signals=20, stay=0.9):
    flips = np.random.default_rng(seed).random((steps, signals)) > stay
    on = np.cumsum(flips, axis=0) % 2 == 1
    planted = np.roll(on[:, 0], 2) & (np.random.default_rng(seed + 1).random(steps) < 0.5)
    return [(0, (t,), [f"s{n}" for n in np.flatnonzero(on[t])] + ["effect"] * int(planted[t])) for t in range(steps)]


def test_chance_rules_on_sticky_signals_are_rarely_significant_and_a_planted_one_is():
    options = {"maxspan": 2, "min_count": 1, "max_length": 2, "min_confidence": 0, "min_lead": 2, "repeats": False}
    job, result = mine_rows(sticky_rows(1), options)
    rules = evaluated(job, RuleSet.of(result.dictionary, result.rules, job.window), sticky_rows(3))
    chance = [rule["p_value"] for rule in rules if "effect" not in rule["rule"]]
    assert len(chance) == 380
    assert np.mean(np.array(chance) < 0.05) < 0.06
    assert [rule["q_value"] < 0.05 for rule in rules if rule["rule"] == "s0@0 => effect@2"] == [True]
