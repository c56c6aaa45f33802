"""Baselines against their definitions, on any partitioning, and the search for the best rules."""

from random import Random

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark.clock import Clock, Span
from intertx_spark.errors import IntertxError
from intertx_spark.mining.apply.baselines import estimator, firings
from intertx_spark.mining.apply.baselines.significance import _t_tail, benjamini_hochberg
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.apply.scores import SCORE_COLUMNS, scores
from intertx_spark.mining.database.transactions import BASKET_BITS
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.miner import MiningSpec, mine_loaded
from intertx_spark.mining.tuning import Tuning
from intertx_spark.model.tables import TableDecoder
from intertx_spark.options import Options
from tests.support.in_memory import as_naive, loaded_from, mine_rows, records
from tests.support.naive import Naive
from tests.support.random_data import random_options, random_rows, random_tuning

NUMBERS = Clock(Span.parse(1))


def naive_baseline(naive, x, y, reach):
    """For rules at exact offsets, with no cycle and no crowd."""
    span, first = naive.options["maxspan"][0], y[0][0][0]
    extent = max(high[0] for _, high, _ in y) - first
    corner = tuple(y[0][0])
    holds = naive.holds(naive.shifted(y, corner))
    domain = {(series, point) for series, point in naive.points if point[0] + extent in naive.boxes[series][0]}
    overall, fits = len(holds) / max(len(domain), 1), naive.fits(x + y)

    def chance(series, point):
        time, *place = (a + b for a, b in zip(point, corner, strict=True))
        times = [t for t in naive.boxes[series][0] if (series, (t, *place)) in domain and abs(t - time) > span]
        hit = {t: (series, (t, *place)) in holds for t in times}
        near = [hit[t] for t in times if abs(t - time) <= reach]
        return 0.978 * np.mean(near) + 0.02 * np.mean([*hit.values()]) + 0.002 * overall if near else overall

    fired = naive.holds(x) & fits if naive.options["edges"] == "complete" else naive.holds(x)
    return sum(naive.weights[point] * chance(*point) for point in fired & fits) / naive.weighted_count(fired)


def naive_same_step(naive, rows, x, y):
    """The consequent's rate among the transactions with as many other items as those that hold the antecedent."""
    beside, wanted = {item for low, _, item in x if low == y[0][0]}, {item for _, _, item in y}
    if not beside or any(low != y[0][0] for low, _, _ in y):
        return 0
    others = {}
    for (series, (at, *place)), items in naive.cells.items():
        key = series, (naive.step_at[series, at], *place)
        size = len({item for row in rows if row[:2] == key for item in row[2]})
        others[series, (at, *place)] = size - len(wanted) * (wanted <= items)

    def rate(size):
        alike = [cell for cell in others if others[cell] == size]
        return naive.weighted_count(cell for cell in alike if wanted <= naive.cells[cell]) / (
            naive.weighted_count(alike) or 1
        )

    fired = [cell for cell, items in naive.cells.items() if beside <= items]
    return float(sum(naive.weights[cell] * rate(others[cell]) for cell in fired) / (naive.weighted_count(fired) or 1))


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("feature", ["plain", "weights", "hierarchy"])
def test_a_baseline_is_the_consequents_rate_in_the_steps_nearby(axes, feature):
    checked = 0
    for random in (Random(f"{axes} {feature} {seed}") for seed in range(8)):
        rows = random_rows(random, axes)
        options = random_options(random, rows, {feature})[0] | {"max_length": 3, "shuffle_steps": 6, "cycle": "none"}
        job, result = mine_rows(rows, options | {"max_tested": 20}, tuning=random_tuning(random), threads=2)
        naive = Naive(rows, options)
        for rule in [rule for rule in records(job, result, "rules") if rule["baseline"] is not None]:
            sides = as_naive(rule["antecedent"]), as_naive(rule["consequent"])
            expected = max(naive_baseline(naive, *sides, 6), naive_same_step(naive, rows, *sides))
            assert rule["baseline"] == pytest.approx(expected, abs=1e-9), (rule, options)
            checked += 1
    assert checked > 20


def figures(table, given, tuning, partitions=1):
    """By rule, its figures when it is mined from a table and tested on the same."""
    options = Options.parse({"items": "i", "min_confidence": 0, "max_length": 2, "min_support": 0.001, **given})
    job = MiningSpec(options, Window.of(options), tuning=tuning)
    loaded = loaded_from(table, NUMBERS if options.time else None, partitions, threads=2)
    result = mine_loaded(loaded, job, lambda line: None)
    batches, facts = evaluate(
        loaded, RuleSet.of(result.dictionary, result.rules, job.window), job, result.summary["cycles"]
    )
    decoder = TableDecoder(result.dictionary, options, result.dictionary.item.type, tested=True)
    rules = {rule["rule"]: rule for batch in batches for rule in decoder.batch(batch).to_pylist()}
    return rules, result.summary | {"evaluation": facts}


def events(shape, names, chance=0.3, seed=0):
    *position, item = np.nonzero(np.random.default_rng(seed).random((*shape, 3)) < np.asarray(chance)[..., None])
    return pa.table(dict(zip(names, position, strict=True)) | {"items": item})


def baskets(owners, each):
    random, count = np.random.default_rng(1), owners * each
    taste = np.repeat(random.random((owners, 1)) < 0.3, each, axis=0) & (np.arange(12) < 2)
    basket, item = np.nonzero(random.random((count, 12)) < np.where(taste, 0.8, random.random((count, 1)) * 0.3))
    return pa.table({"series": basket // each << BASKET_BITS | basket % each, "items": item})


SERIES, SPACE = {"time": "t", "series": "s"}, {"time": "t", "space": {"x": 1, "y": 1}}
SHAPES = {
    "one series": (events([40_000], ["time"], 0.2 + 0.3 * (np.arange(40_000) % 24 < 6)), {"time": "t", "maxspan": 2}),
    "a crowd": (events([200, 150], ["series", "time"]), SERIES | {"maxspan": 1}),
    "skipped holes": (
        events([200, 150], ["series", "time"], 0.1),
        SERIES | {"maxspan": 1, "holes": "skip", "min_lead": 1},
    ),
    "ranges": (events([3, 30_000], ["series", "time"], 0.05), SERIES | {"within": ["0..3", "4..9"]}),
    "weights": (events([5, 6000], ["series", "time"]), SERIES | {"maxspan": 1, "period": 500, "half_life": 2}),
    "a grid": (events([300, 8, 8], ["time", "space_0", "space_1"]), SPACE | {"maxspan": 1}),
    "ranges on a grid": (events([300, 8, 8], ["time", "space_0", "space_1"], 0.02), SPACE | {"within": "0..1,-1..1,0"}),
    "a map": (events([90, 90], ["space_0", "space_1"]), {"space": SPACE["space"], "within": "-1..1,-1..1"}),
    "baskets": (baskets(2000, 10), {"basket": "b", "series": "s"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_figure_depends_on_the_partitioning(shape):
    table, options = SHAPES[shape]
    whole, summary = figures(table, options, Tuning(blocks=1))
    cut = figures(
        table, options | {"algorithm": "pwm"}, Tuning(blocks=7, chunk_codes=5000, occurrences_at_once=9000), 3
    )[0]
    columns = "baseline", "test_baseline", "p_value"
    assert [cut[rule][name] for rule in whole for name in columns] == pytest.approx(
        [rule[name] for rule in whole.values() for name in columns], rel=1e-8
    )
    # Nothing follows anything here, so a fair baseline is about the confidence. In a basket, X takes a place from Y.
    excess = np.mean([rule["baseline"] - rule["confidence"] for rule in whole.values()])
    assert -0.02 < excess < (0.08 if shape == "baskets" else 0.04)
    assert summary["evaluation"]["tested"] == len(whole) > 5
    assert summary["evaluation"]["significant"] == 0


def test_baskets_are_compared_with_those_of_their_size():
    rows = [["a", "b"]] * 3 + [["a", "c"], ["c", "d"], ["a"], ["b"], ["b"], ["d"]]
    rules = figures(pa.table({"items": rows}), {}, Tuning(), partitions=2)[0]
    assert rules["a => b"]["baseline"] == pytest.approx((4 * 3 / 5 + 2 / 4) / 5)


def test_products_that_only_share_a_shopping_trip_are_not_certified():
    random = np.random.default_rng(0)
    bought = (random.random((500, 40, 1)) < 0.2) & (random.random((500, 40, 10)) < 0.3)
    bought[..., 1] |= bought[..., 0]
    table = pa.table(dict(zip(["series", "time", "items"], np.nonzero(bought), strict=True)))
    rules = figures(table, SERIES | {"maxspan": 1}, Tuning())[0]
    assert {text for text, rule in rules.items() if rule["q_value"] <= 0.05} == {"0@0 => 1@0", "1@0 => 0@0"}


def test_a_series_habits_are_allowed_for():
    table = SHAPES["baskets"][0]
    alone, by_series = (
        figures(table, {"basket": "b", **more}, Tuning())[0]["0 => 1"] for more in ({}, {"series": "s"})
    )
    assert alone["q_value"] < 0.05 < by_series["q_value"]


@pytest.mark.parametrize(("cycle", "used"), [(None, [24]), ("none", []), (["12", 48, 10**6], [12, 48])])
def test_cycles_are_found_or_given(cycle, used):
    table, options = SHAPES["one series"]
    summary = figures(table, options | {"cycle": cycle}, Tuning())[1]
    assert summary["cycles"] == summary["evaluation"]["cycles"] == used


def test_a_cycle_must_suit_the_time_column():
    table, options = SHAPES["one series"]
    with pytest.raises(IntertxError, match=r"cycle has '1d'.*Give a number"):
        figures(table, options | {"cycle": "1d"}, Tuning())


def test_data_that_is_too_short_gets_no_verdict():
    table = pa.table({"time": range(9), "items": list("abc") * 3})
    rules, summary = figures(table, {"time": "t", "maxspan": 1}, Tuning())
    assert {(rule["p_value"], rule["q_value"]) for rule in rules.values()} == {(None, None)}
    assert summary["evaluation"]["too_short"]
    assert "too short" in summary["evaluation"]["notes"][0]


def test_the_best_rules_are_found_beyond_the_best_by_base_rate(monkeypatch):
    random, time = np.random.default_rng(0), np.arange(6000)
    on = random.random((6000, 6)) < np.where(time % 24 < 4, 0.9, 0.02)[:, None]
    on[:, 0] = random.random(6000) < 0.1
    on[:, 1] = np.roll(on[:, 0], 1) & (random.random(6000) < 0.2)
    table = pa.table(dict(zip(["time", "items"], np.nonzero(on), strict=True)))
    options = {"time": "t", "maxspan": 1, "min_lead": 1}

    def best(count):
        rules, summary = figures(table, options | {"max_tested": count}, Tuning())
        rules = [rule for rule in rules.values() if rule["baseline"] is not None]
        ranked = sorted(rules, key=lambda rule: -scores(*(np.array(rule[name]) for name in SCORE_COLUMNS)))
        return [rule["rule"] for rule in ranked], " ".join(summary["notes"])

    everything = best(1000)[0]
    assert everything[0] == "0@0 => 1@1"
    assert best(2)[0] == everything[:2]
    assert "stopped" not in best(2)[1]
    monkeypatch.setattr(estimator, "_ROUNDS", (2, 4))
    assert "stopped after 8 of them. The first 0 are sure" in best(2)[1]


def test_students_tail():
    found = _t_tail(np.array([1, -1, 2.228139, 10]), np.array([1, 1, 10, 1000]))
    assert found == pytest.approx([0.25, 0.75, 0.025, 8.335e-23], rel=1e-3)


def test_benjamini_hochberg():
    assert benjamini_hochberg(np.array([0.04, 0.01, 0.9, 0.03])) == pytest.approx([0.16 / 3, 0.04, 0.9, 0.16 / 3])


def test_a_task_gathers_by_the_number_of_items_not_of_rows(monkeypatch):
    random, gathered, run = np.random.default_rng(0), [], firings._run_group
    items = [np.flatnonzero(random.random(20) < 0.5).tolist() for _ in range(500)]
    loaded = loaded_from(pa.table({"time": range(500), "items": items}), Clock(Span.parse(1)))
    options = Options.parse(
        {"time": "t", "items": "i", "maxspan": 1, "max_length": 2, "min_count": 20, "max_tested": 20}
    )

    def counted(task, group, number, arrived):
        gathered.append(group.max() + 1)
        return run(task, group, number, arrived)

    monkeypatch.setattr(firings, "_run_group", counted)
    monkeypatch.setattr(
        firings.RulePatterns, "of", lambda *given, of=firings.RulePatterns.of: of(*given[:2], given[2] / 1000)
    )
    mine_loaded(loaded, MiningSpec(options, Window.of(options), tuning=Tuning(occurrences_at_once=1000)), print)
    assert gathered[0] >= 4  # the 500 rows hold 5,000 items
