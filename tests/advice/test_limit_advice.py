"""Refusals of the miner: each way out gives the itemsets that the same settings give when nothing limits them."""

import re
from random import Random

import pytest

from intertx_spark import limits
from tests.support.advice import followed, refusal
from tests.support.in_memory import mine_rows, records, seams

RANDOM = Random(0)
ROWS = [(0, (t,), ["all", *RANDOM.sample("abcdefgh", 4)]) for t in range(40)]
NO_BOUNDS = {"max_itemsets": None, "max_rules": None}


def tables(rows, options):
    job, result = mine_rows(rows, {"min_count": 2, "max_tested": 0} | options)
    return records(job, result, "itemsets"), records(job, result, "rules")


# The limits to lower, the options, the advice, and each way to follow it. `...` is the value that it prints.
LIMITS = [
    ({}, {"max_itemsets": 100}, "is sure to fit", [{"max_length": ...}, {"min_count": ...}, {"max_itemsets": 999}]),
    ({}, {"max_itemsets": 100, "min_count": None, "min_support": 0.05}, "is sure to fit", [{"min_support": ...}]),
    (
        {},
        {"max_itemsets": 100, "min_count": None, "min_support": 0.05, "period": 10, "half_life": 1},
        "is sure to fit",
        [{"min_support": ...}, {"max_length": ...}],
    ),
    ({}, {"max_itemsets": 300, "maxspan": 1}, "is sure to fit", [{"min_count": ...}, {"max_length": ...}]),
    (
        {},
        {"max_rules": 100},
        "is sure to fit. Or raise",
        [{"max_length": ...}, {"min_count": 9}, {"top_k": 50}, {"consequent": "a"}, {"min_improvement": 0.1}],
    ),
    ({}, {"max_rules": 2}, "max_rules. Raise the threshold", [{"max_rules": 999}, {"top_k": 2}]),
    (
        {"CANDIDATE_TRIPLES": 0, "TRIPLES_PER_ITEMSET": 0.5},
        {"max_itemsets": 70, "min_count": 7},
        "candidate triples",
        [{"max_length": ...}, {"min_count": 15}, {"top_k": 3}],
    ),
    (
        {"WINDOW_CELLS": 4},
        {"maxspan": 9, "max_length": 2},
        "within in its place",
        [{"maxspan": 3}, {"maxspan": None, "within": "1..9"}],
    ),
    ({"WINDOW_CELLS": 3}, {"within": ["1..1", "2..2", "3..3"], "max_length": 2}, "fewer ranges", [{"within": "1..3"}]),
    (
        {"EXTENDED_ITEMS": 20},
        {"maxspan": 3, "max_length": 2},
        "a smaller maxspan, or within",
        [{"maxspan": 1}, {"maxspan": None, "within": "1..3"}],
    ),
    ({"HASH_BUCKETS": 4}, {"algorithm": "ea-apriori", "hash_buckets": 4}, "Use auto", [{"algorithm": "auto"}]),
    ({"PERIODS": 5}, {"period": 2}, "a longer period", [{"period": 10}]),
]


@pytest.mark.parametrize(("lowered", "given", "advice", "ways"), LIMITS)
def test_ways_past_a_limit(monkeypatch, lowered, given, advice, ways):
    with monkeypatch.context() as patch:
        for name, value in lowered.items():
            patch.setattr(limits, name, value)
        message = refusal(tables, ROWS, given)
        assert advice in message
        settings = [given | followed(message, way) for way in ways]
        found = [tables(ROWS, each) for each in settings]
    assert all(itemsets for itemsets, _ in found)
    assert found == [tables(ROWS, each | NO_BOUNDS) for each in settings]


def test_the_threshold_that_is_offered_is_of_the_kind_that_was_given():
    assert "min_support" not in refusal(tables, ROWS, {"max_itemsets": 100})


def test_a_basket_that_is_too_large_is_left_out(monkeypatch):
    monkeypatch.setattr(limits, "BASKET_ITEMS", 3)
    rows = [(n, (0,), list(items)) for n, items in enumerate(["ab", "ab", "abcd"])]
    options = {"time": None, "series": None, "basket": "s"}
    assert "If it is a basket, max_basket_size" in refusal(tables, rows, options)
    assert [row["freq"] for row in tables(rows, options | {"max_basket_size": 3})[1]] == [2, 2]


ALTERNATING = [(0, (t,), ["tea" if t % 2 else "jam@2"]) for t in range(8)]
TEA_NEXT = {"jam@2@0 => tea@1": 4}


@pytest.mark.parametrize(
    ("given", "advice", "option", "rules"),
    [
        ({"consequent": "tae"}, r"Did you mean '(.*?)'", "consequent", TEA_NEXT),
        ({"consequent": "zzz", "antecedent": "jam*"}, r"Items include .*(tea)", "consequent", TEA_NEXT),
        ({"antecedent": "jam@2"}, r"add its lags: '(.*)'", "antecedent", TEA_NEXT),
        ({"consequent": "tea@5"}, r"Lags run from 0 to (\d); change the pattern", "consequent=tea@", TEA_NEXT),
        (
            {"maxspan": None, "within": ["1..3", "3..7"], "consequent": "tea@4..7", "antecedent": "jam*@0"},
            r"as (\S+) and (\S+) are",
            "within",
            {"jam@2@0 => tea@4..7": 2},
        ),
    ],
)
def test_patterns_and_ranges_that_are_offered(given, advice, option, rules):
    options = {"maxspan": 1, "min_lead": 1, "max_length": 2} | given
    name, _, prefix = option.partition("=")
    values = [prefix + value for value in re.search(advice, refusal(tables, ALTERNATING, options)).groups()]
    assert {row["rule"]: row["freq"] for row in tables(ALTERNATING, options | {name: values})[1]} == rules


@pytest.mark.parametrize(
    ("given", "advice", "way", "support"),
    [
        ({"weights": [1]}, "2 periods: 0, 2. Give one weight for each, oldest first", {"weights": [1, 3]}, 3 / 4),
        ({"weights": {"0": 1}}, "lacks 2", {"weights": {"0": 1, "2": 3}}, 3 / 4),
        ({"weights": [1]}, "or use half_life", {"weights": None, "half_life": 1}, 2 / 3),
        ({"weights": {"0": 0, "2": 0}}, "at least one a positive weight", {"weights": {"0": 0, "2": 1}}, 1),
        ({"weights": {"x": 1}}, "Give a number", {"weights": {"0": 1, "2": 1}}, 1 / 2),
    ],
)
def test_weights_that_fit_the_periods(given, advice, way, support):
    rows = [(0, (t,), ["new" if t > 1 else "old"]) for t in range(4)]
    options = {"period": 2, "min_count": None, "min_support": 0.5} | given
    assert advice in refusal(tables, rows, options)
    found = {row["items"][0]["item"]: row["support"] for row in tables(rows, options | way)[0]}
    assert found["new"] == pytest.approx(support)


def test_a_cycle_as_a_number():
    rows = [(0, (t,), ["ab"[t % 2]]) for t in range(60)]
    options = {"maxspan": 1, "min_count": 2}
    assert "Give a number" in refusal(mine_rows, rows, options | {"cycle": "1w"})
    assert mine_rows(rows, options | {"cycle": 7})[1].summary["cycles"] == [7]


@pytest.mark.parametrize("algorithm", ["auto", "eh-apriori", "pwm"])
@pytest.mark.parametrize("depth_first", [True, False])
@pytest.mark.parametrize("more", [{}, {"half_life": 1}, {"half_life": 2, "maxspan": 1}, {"within": "1..2"}])
def test_what_is_sure_to_fit_does(algorithm, depth_first, more):
    options = {"min_count": None, "min_support": 0.05, "period": 10, "algorithm": algorithm, "rules": False} | more
    with seams(depth_first=depth_first):
        for limit in 12, 50, 150:
            message = refusal(tables, ROWS, options | {"max_itemsets": limit})
            offered = re.findall(r"(max_length|min_support)=([\d.]+)", message)
            assert offered
            for name, value in offered:
                assert len(tables(ROWS, options | {"max_itemsets": limit, name: value})[0]) <= limit
