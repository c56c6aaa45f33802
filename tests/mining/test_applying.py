"""Evaluation and prediction against naive code, on data cut into many small blocks."""

import pickle
from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark import limits
from intertx_spark.clock import Clock, Span
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.expectations import shared_now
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
    if len(test_rows) % 3 == 0:  # series that count their own events
        starts = {name: min(at[0] for other, at, _ in test_rows if other == name) for name, _, _ in test_rows}
        test_rows = [(name, (at[0] - starts[name], *at[1:]), items) for name, at, items in test_rows]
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


def naive_now(naive):
    """By series. Time is a number here."""
    boxes, options = naive.boxes, naive.options
    counts_events = len(boxes) > 1 and len({box[0][0] for box in boxes.values()}) == 1 and "until" not in options
    last = max(box[0][-1] for box in boxes.values())
    return {name: box[0][-1] if counts_events or options["holes"] == "skip" else last for name, box in boxes.items()}


def naive_predictions(naive, rules, lagged, every_step):
    now = naive_now(naive)
    best = {}
    for rule in rules if not lagged else [rule for rule in rules if rule["lead"] > 0]:
        x = as_naive(rule["antecedent"])
        corner = naive.corner(x)
        for series, point in naive.holds(naive.shifted(x, corner)):
            for low, high, item in naive.shifted(as_naive(rule["consequent"]), corner):
                first, last = (tuple(map(sum, zip(point, end, strict=True))) for end in (low, high))
                box = naive.boxes[series]
                true = (series, point) in naive.where((low, high, item))
                to_come = last[0] > now[series] or not every_step
                on_map = naive.ranged or all(at in side for at, side in zip(first[1:], box[1:], strict=True))
                if on_map and (every_step or (not true and last[0] >= now[series] + lagged)):
                    key = (
                        series,
                        first[0] - now[series],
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
        now = shared_now(source, database, job.options, None)
        predictor = pickle.loads(
            pickle.dumps(Predictor.of(rule_set, database, job.options, pa.string(), every_step, now))
        )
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


def naive_entry(naive, sides):
    """Forecasts, precision and recall of the rules with these sides, and how many occurrences they foretold."""
    now, made, foretold = naive_now(naive), {}, set()
    for x, y in sides:
        corner = naive.corner(x)
        for (series, point), (low, high, item) in product(
            naive.holds(naive.shifted(x, corner)), naive.shifted(y, corner)
        ):
            spans = [range(at + a, at + b + 1) for at, a, b in zip(point, low, high, strict=True)]
            found = {(series, cell, item) for cell in product(*spans) if item in naive.cells.get((series, cell), ())}
            on_map = all(span[0] in side for span, side in zip(spans[1:], naive.boxes[series][1:], strict=True))
            if (naive.ranged or on_map) and (found or spans[0][-1] <= now[series]):
                made[series, *spans, item, low * naive.ranged] = bool(found)
            foretold |= found
    return len(made), sum(made.values()) / len(made) if made else None, len(foretold)


def check_scorecard(scorecard, naive, rules):
    forecasts = [
        (r["confidence"], as_naive(r["antecedent"]), as_naive(r["consequent"])) for r in rules if r["lead"] > 0
    ]
    assert bool(scorecard) == bool(forecasts)
    later = {each for _, _, y in forecasts for each in y}
    items = {item for _, _, item in later}
    if not naive.ranged:
        leads = [(low[0] - max(x)[0][0], item) for _, x, y in forecasts for low, _, item in y]
        soonest = {item: (min(lead for lead, other in leads if other == item), *naive.origin[1:]) for item in items}
        later = {(offset, offset, item) for item, offset in soonest.items()}
    occurred = sum(len(items & held) for held in naive.cells.values())
    for entry in scorecard:
        if entry is scorecard[-1]:
            assert (entry["forecaster"], entry["min_confidence"]) == ("persistence", None)
            sides = [(((naive.origin, naive.origin, each[2]),), (each,)) for each in later]
        else:
            sides = [(x, y) for confidence, x, y in forecasts if confidence >= entry["min_confidence"]]
            assert len(sides) == len(forecasts) or entry is not scorecard[0]
        count, precision, foretold = naive_entry(naive, sides)
        assert (entry["forecasts"], entry["precision"]) == (count, precision)
        assert entry["recall"] == (foretold / occurred if occurred else None)
    return sum(entry["forecasts"] for entry in scorecard)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("feature", ["plain", "within", "hierarchy"])
def test_scorecard(axes, feature):
    total = 0
    for random in (Random(f"{axes} {feature} {seed}") for seed in range(6 * axes**2)):
        job, rule_set, rows, naive = trained(
            random, axes, feature, max_tested=0, min_lead=random.choice([0, 1]), max_lead=99
        )
        _, facts = evaluate(loaded(rows), rule_set, replace(job, tuning=random_tuning(random)))
        rules = records(job, MiningResult(rule_set.dictionary, rules=rule_set.batches), "rules")
        total += check_scorecard(facts["scorecard"], naive, rules)
    assert total > 20


def test_the_scorecard_leaves_out_the_confidences_that_expect_too_much(monkeypatch):
    rows = sticky_rows(1, steps=500)
    job, result = mine_rows(rows, {"maxspan": 2, "min_count": 1, "max_length": 2, "min_confidence": 0, "max_tested": 0})
    rule_set = RuleSet.of(result.dictionary, result.rules, job.window)

    def scorecard(most):
        monkeypatch.setattr(limits, "SCORED_FORECASTS", most)
        return evaluate(loaded(rows), rule_set, job)[1]["scorecard"]

    whole, some, least = map(scorecard, (10**9, 50_000, 0))
    assert len(whole) > len(some) > len(least) >= 2
    assert (some, least) == (whole[-len(some) :], whole[-len(least) :])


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
