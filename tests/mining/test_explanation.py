"""The rows of `explain` against naive code, on data cut into many small blocks."""

import pickle
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product
from random import Random
from statistics import median_low

import numpy as np
import pytest

from intertx_spark.clock import Clock, Span
from intertx_spark.errors import IntertxError
from intertx_spark.mining.apply.explanation import Explainer
from intertx_spark.mining.apply.profiles import Profiler, period_starts, shifts_of
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.result import MiningResult
from intertx_spark.model.explaining import find_rule
from tests.mining.test_applying import loaded, trained
from tests.support.in_memory import as_naive, mine_rows, records
from tests.support.random_data import random_tuning


def naive_firings(naive, x, y):
    return naive.holds(x) & (naive.fits(x + y) if naive.options.get("edges") == "complete" else set(naive.points))


def naive_gap(naive, series, point, y):
    return min(
        offset[0]
        for low, high, item in y
        for offset in product(*(range(a, b + 1) for a, b in zip(low, high, strict=True)))
        if any(offset) or low == high or naive.axes == 1
        if item in naive.cells.get((series, tuple(np.add(point, offset).tolist())), ())
    )


def naive_rows(naive, rule):
    """Series, step, place, held and gap."""
    x, y = as_naive(rule["antecedent"]), as_naive(rule["consequent"])
    held = naive.holds(y)
    return sorted(
        (
            series,
            naive.step_at.get((series, point[0]), point[0]),
            *point[1:],
            (series, point) in held,
            naive_gap(naive, series, point, y) if (series, point) in held else None,
        )
        for series, point in naive_firings(naive, x, y)
    )


def some_rules(axes, feature):
    """Rules of random models, each with its job, the set of just itself, other data and the naive view of that."""
    for random in (Random(f"explain {axes} {feature} {seed}") for seed in range(10)):
        job, rule_set, rows, naive = trained(random, axes, feature)
        source = loaded(rows)
        source = replace(source, until=source.input_stats.last_step if feature == "until" else None)
        rules = records(job, MiningResult(rule_set.dictionary, rules=rule_set.batches), "rules")
        for rule in random.sample(rules, min(len(rules), 5)):
            found = find_rule(rule_set, rule["rule"], job.options)
            yield rule, replace(job, tuning=random_tuning(random)), found, source, naive


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("feature", ["plain", "within", "hierarchy", "until"])
def test_rows(axes, feature):
    outcomes = []
    for rule, job, found, source, naive in some_rules(axes, feature):
        explainer = pickle.loads(pickle.dumps(Explainer.of(found, job.options.edges == "complete")))
        batches = [batch for some in explainer.database(source, job).collect(explainer.batches) for batch in some]
        got = [tuple(row.values()) for batch in batches for row in batch.drop_columns("series_check").to_pylist()]
        assert sorted(got) == naive_rows(naive, rule), rule["rule"]
        outcomes += [row[-2] for row in got]
    assert min(outcomes.count(True), outcomes.count(False)) > 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rain@0=>sun@1", "Did you mean 'rain@0 => sun@1'"),
        ("Rain@0 => snu@1", "Did you mean 'rain@0 => sun@1'"),
        ("rain@0 => sun@7", "Did you mean 'rain@0 => sun@1'"),
        ("rain => sun", r"Did you mean 'rain@0 => sun@1'\?"),
        ("", "not a rule of the model. Copy"),
        (3, "of type int"),
    ],
)
def test_a_text_that_is_no_rule(text, message):
    rows = [(0, (t,), [["cloud", "rain", "sun"][t % 3]]) for t in range(9)]
    job, result = mine_rows(rows, {"maxspan": 1, "min_count": 2})
    with pytest.raises(IntertxError, match=message):
        find_rule(RuleSet.of(result.dictionary, result.rules, job.window), text, job.options)


@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("feature", ["plain", "within", "until"])
def test_profiles(axes, feature):
    hits = 0
    for rule, job, found, source, naive in some_rules(axes, feature):
        explainer = Explainer.of(found, job.options.edges == "complete")
        profiler = Profiler(explainer, np.array([-5, 0, 3]), shifts_of(explainer))
        profile = profiler.profile(explainer.database(source, job, abs(profiler.shifts).max()))
        expected = naive_rows(naive, rule)
        periods = [[row[-2] for row in expected if low <= row[1] < end] for low, end in pairwise([-5, 0, 3, 99])]
        assert profile.by_period.tolist() == [[len(held), sum(held)] for held in periods]
        gaps = [row[-1] for row in expected if row[-2]]
        assert profile.gaps == Counter(gaps)
        assert not gaps or profile.gap_at(0.5) == median_low(gaps)
        x, y = as_naive(rule["antecedent"]), as_naive(rule["consequent"])
        for shift, counts in zip(profiler.shifts.tolist(), profile.by_shift.tolist(), strict=True):
            moved = naive.shifted(y, (-shift, *naive.origin[1:]))
            inside = naive_firings(naive, x, y) & naive.fits(moved)
            held = naive.holds(moved) if not shift else inside.intersection(*(anywhere(naive, e) for e in moved))
            assert counts == [len(inside), len(inside & held)], (rule["rule"], shift)
            hits += counts[1]
    assert hits > 50


def anywhere(naive, extended):
    """Where an item is in a range, which may take in the origin."""
    low, high, item = extended
    offsets = product(*(range(a, b + 1) for a, b in zip(low, high, strict=True)))
    return set().union(*(naive.where((offset, offset, item)) for offset in offsets))


@pytest.mark.parametrize(
    ("step", "steps", "starts"),
    [("1", (3, 45), [*range(0, 50, 5)]), ("1d", (0, 200), [0, 31, 59, 90, 120, 151, 181]), ("6h", (2, 2), [2])],
)
def test_periods_are_round(step, steps, starts):
    clock = Clock(Span.parse(step))
    assert [clock.position(start) for start in period_starts(clock, *steps)] == starts
