import pytest

from intertx_spark.model.findings import findings, held_out_record, training_record, verdict
from intertx_spark.options import Options

LOG = {"time": "t", "maxspan": 1}
BASELINE = {"rules": 20, "beating": 3, "shuffle_steps": 28, "crowd": False}
TEST = {"tested": 20, "significant": 2, "too_short": False, "cycles": [], "shuffle_steps": 28, "crowd": False}


def found(baseline=(), test=None, cycles=(), **options):
    summary = {"rules": 50, "cycles": list(cycles)}
    summary |= {} if baseline is None else {"baseline": BASELINE | dict(baseline)}
    summary |= {} if test is None else {"evaluation": TEST | test}
    return findings(summary, Options.parse(LOG | options))


@pytest.mark.parametrize(
    ("baseline", "test", "heading", "warning"),
    [
        ({}, None, "Best rules", None),
        ({}, {}, "Best rules", None),
        ({"beating": 0}, {}, "Best rules", None),
        ({"beating": 0}, None, "Closest rules", "No rule beats its baseline"),
        ({"beating": 0}, {"significant": 0}, "Closest rules", "No rule is certified"),
        ({}, {"significant": 0}, "Uncertified rules", "No rule is certified"),
        ({}, {"significant": 0, "tested": 0, "too_short": True}, "Uncertified rules", "too short to tell"),
        (None, {"significant": 0, "tested": 0}, "Uncertified rules", "No rule was tested"),
    ],
)
def test_rules_are_called_best_only_when_one_is_worth_acting_on(baseline, test, heading, warning):
    result = found(baseline, test)
    assert result.heading == heading
    assert warning in result.warning if warning else result.warning is None


def test_rules_with_no_baseline_say_why():
    assert "max_tested is 0" in found(None, max_tested=0).remarks[0]
    assert "earlier version" in found(None).remarks[0]
    assert found(None).order.endswith("base rate")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "the rate within 28 steps. It allows for no cycle."),
        ({"cycles": ["1d", "1w", "1y"]}, "the time of day, the day of the week, the time of year, and the rate"),
        ({"cycles": ["15min"], "series": "host"}, "a cycle of 15min and the rate within 28 steps for the same host."),
        ({"cycles": [86400]}, "a cycle of 86,400 in t and"),
        ({"cycles": [5], "holes": "skip"}, "a cycle of 5 steps and"),
        ({"baseline": {"crowd": True}}, "what the other series did at that step"),
        ({"baseline": {"shuffle_steps": None}}, "allows for the size of the basket."),
    ],
)
def test_what_was_allowed_for(given, words):
    [sentence] = found(**given).allowances
    assert words in sentence


def test_the_held_out_baseline_is_described_only_where_it_differs():
    assert len(found(test={}).allowances) == 1
    assert found(test={}, cycles=["1y"]).allowances[1].endswith("allows for no cycle.")


@pytest.mark.parametrize(
    ("options", "where"),
    [
        (LOG, "at such times"),
        (LOG | {"series": ["shop", "till"]}, "for the same shop and till at such times"),
        (LOG | {"space": {"x": 1}}, "for the same place at such times"),
        ({}, "in baskets of that size"),
        ({"basket": "b", "time": "t", "series": "customer"}, "in baskets of that size for the same customer"),
    ],
)
def test_a_rule_beside_what_is_usual(options, where):
    rule = {"confidence": 0.64, "baseline": 0.61, "prediction_rate": 0.5, "test_baseline": 0.4}
    assert training_record(rule, Options.parse(options)) == f"held 64% of the time; usually 61% {where}"
    assert held_out_record(rule, Options.parse(options)) == f"held 50% of the time; usually 40% {where}"


def test_verdicts():
    expected = ["certified (q 0.05)", "not certified (q 0.051)", "not tested, so not certified"]
    assert list(map(verdict, [0.05, 0.051, None])) == expected
