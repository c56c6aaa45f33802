"""The miner's notes: the setting that one names gives what it promises, and is named only where it is accepted."""

import re

import pytest

from intertx_spark.options.checks import first_conflict
from tests.support.advice import pasted
from tests.support.in_memory import mine_rows, records

BASKETS = {"time": None, "series": None, "basket": "s"}
WORKDAYS = [(0, (t,), ["mon" if t % 7 == 0 else "fri" if t % 7 == 4 else f"x{t}"]) for t in range(70) if t % 7 < 5]


def mined(rows, options):
    job, result = mine_rows(rows, {"min_count": 2, "max_tested": 0} | options)
    assert first_conflict(job.options) is None
    return " ".join(result.summary["notes"]), {rule["rule"]: rule["freq"] for rule in records(job, result, "rules")}


def test_skipping_holes_puts_monday_after_friday():
    notes, rules = mined(WORKDAYS, {"maxspan": 1})
    assert (pasted(notes.replace(":", ""), "holes"), rules) == ("skip", {})
    assert mined(WORKDAYS, {"maxspan": 1, "holes": "skip"}) == ("", {"fri@0 => mon@1": 9})


def test_skipping_holes_is_not_advised_with_until():
    notes, _ = mined(WORKDAYS, {"maxspan": 1, "until": "end"})
    assert "are empty" in notes and "holes" not in notes


@pytest.mark.parametrize(("place", "rule"), [((), "A@0 => B@1..10"), ((0,), "A@(0,0) => B@(1..10,-2..2)")])
def test_the_range_that_is_offered_finds_what_follows_at_any_gap(place, rule):
    rows = [(0, (900 * n + gap, *place), [item]) for n in range(9) for item, gap in (("A", 0), ("B", n + 1))]
    notes, rules = mined(rows, {"maxspan": 2})
    assert rules == {}
    assert mined(rows, {"within": re.search(r"within \(such as (.*?)\)", notes)[1]})[1] == {rule: 9}


def test_the_size_that_is_offered_leaves_out_just_the_large_baskets():
    rows = [(n, (0,), ["p", "q"] if n > 1 else [f"i{k}" for k in range(30)]) for n in range(300)]
    options = BASKETS | {"max_length": 2}
    notes, rules = mined(rows, options)
    assert len(rules) == 2 + 30 * 29
    notes, rules = mined(rows, options | {"max_basket_size": pasted(notes, "max_basket_size")})
    assert "left out 2 baskets" in notes and rules == {"p => q": 298, "q => p": 298}


@pytest.mark.parametrize("usual", [[], ["p"]])
def test_no_size_is_offered_that_would_leave_no_pair(usual):
    rows = [(n, (0,), usual if n > 1 else ["x", "y"]) for n in range(300)]
    notes, rules = mined(rows, BASKETS)
    assert "max_basket_size" not in notes and len(rules) == 2


def test_as_of_is_not_offered_for_the_only_period():
    notes, _ = mined([(0, (t,), ["p", "q"]) for t in range(4)], {"period": 10})
    assert "partly covered" in notes and "as_of" not in notes
