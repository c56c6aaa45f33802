"""How rules compare with their baselines, in the words that the terminal, the report and the notebook share."""

from dataclasses import dataclass
from typing import Any

from intertx_spark.errors import counted
from intertx_spark.mining.apply.scores import CERTIFYING_Q
from intertx_spark.model.display import percent, q_text
from intertx_spark.options import Options

Row = dict[str, Any]
_CYCLE_NAMES = {"1d": "the time of day", "1w": "the day of the week", "1y": "the time of year"}


@dataclass(frozen=True)
class Findings:
    warning: str | None  # what to lead with, when there is no rule to act on
    remarks: list[str]  # how many rules beat their baseline, and how many are certified
    allowances: list[str]  # what the baselines allow for
    heading: str  # of a list of the first rules
    order: str


def findings(summary: Row, options: Options) -> Findings:
    baseline, test = summary.get("baseline"), summary.get("evaluation")
    order = f"by how surely they beat their {'baseline' if baseline else 'base rate'}"
    if not summary["rules"]:
        return Findings(None, [], [], "No rules", order)
    training, held_out = _in_training(baseline, options), _in_test(test)
    allowances = _allowances(summary, options)
    if test and test["significant"]:
        return Findings(None, [training, held_out], allowances, "Best rules", order)
    if baseline and not baseline["beating"]:
        return Findings(f"{training} {held_out}" if test else training, [], allowances, "Closest rules", order)
    if test:
        return Findings(held_out, [training], allowances, "Uncertified rules", order)
    return Findings(None, [training, held_out] if options.max_tested else [training], allowances, "Best rules", order)


def _in_training(baseline: Row | None, options: Options) -> str:
    if not baseline:
        cause = "This result is from an earlier version" if options.max_tested else "max_tested is 0"
        return f"{cause}, so the rules have no baseline. They may reflect only busy times, busy series or big baskets."
    if not baseline["beating"]:
        return f"No rule beats its baseline: none held clearly more often than is usual {circumstances(options)}."
    beat = "beats" if baseline["beating"] == 1 else "beat"
    return f"Of {counted(baseline['rules'], 'rule')} with a baseline, {baseline['beating']:,} clearly {beat} it."


def _in_test(test: Row | None) -> str:
    if not test:
        return "Only held-out data can certify a rule: use holdout_from, or evaluate."
    if "old_test" in test:
        return (
            "No rule is certified: an earlier version tested them without a baseline, so its verdicts do not count. "
            "Evaluate them again."
        )
    if test["too_short"]:
        return "No rule is certified: the held-out data is too short to tell."
    if not test["tested"]:
        return "No rule was tested against a baseline, so none is certified."
    tested = counted(test["tested"], "tested rule")
    if not test["significant"]:
        return f"No rule is certified: of {tested}, none clearly beat its baseline in the held-out data."
    are, they = ("is", "it beat its") if test["significant"] == 1 else ("are", "they beat their")
    certified = f"{test['significant']:,} of {tested} {are} certified"
    return f"{certified}: {they} baseline in the held-out data (q <= {CERTIFYING_Q})."


def _allowances(summary: Row, options: Options) -> list[str]:
    baseline, test = summary.get("baseline"), summary.get("evaluation")
    trained = baseline and _allowed_for(baseline | {"cycles": summary["cycles"]}, options)
    tested = test and (test["tested"] or test["too_short"]) and _allowed_for(test, options)
    sentences = [f'The baseline ("usually") allows for {trained}.'] if trained else []
    if tested and tested != trained:
        sentences.append(f"In the held-out data, the baseline allows for {tested}.")
    return sentences


def _allowed_for(facts: Row, options: Options) -> str:
    if facts["shuffle_steps"] is None:
        return "the size of the basket" + (f" and the habits of each {_whose(options)}" if _whose(options) else "")
    if options.time:
        near = f"the rate within {counted(facts['shuffle_steps'], 'step')} {_same(options)}".rstrip()
    else:
        near = f"the rate within {counted(facts['shuffle_steps'], 'cell')} along {options.dimensions[0]}"
    crowd = ["what the other series did at that step"] if facts["crowd"] else []
    *others, last = [*(_cycle(cycle, options) for cycle in facts["cycles"]), *crowd, near]
    listed = f"{', '.join(others)}{',' if len(others) > 1 else ''} and {last}" if others else last
    return listed if facts["cycles"] else f"{listed}. It allows for no cycle"


def _cycle(cycle: str | float, options: Options) -> str:
    if isinstance(cycle, str):
        return _CYCLE_NAMES.get(cycle, f"a cycle of {cycle}")
    return f"a cycle of {cycle:,.15g} {'steps' if options.holes == 'skip' else f'in {options.time}'}"


def _whose(options: Options) -> str:
    """What a baseline is kept apart by. Without `basket`, each row is a basket and its series plays no part."""
    series = options.series if options.basket or options.dimensions else ()
    return " and ".join([*series, *(["place"] if options.time and options.space else [])])


def _same(options: Options) -> str:
    return f"for the same {_whose(options)}" if _whose(options) else ""


def circumstances(options: Options) -> str:
    """What a baseline is usual for, such as "for the same customer at such times"."""
    if options.basket or not options.dimensions:
        return f"in baskets of that size {_same(options)}".rstrip()
    return f"{_same(options)} {'at such times' if options.time else 'in such places'}".lstrip()


def _against(share: float, baseline: float | None, options: Options, weighted: bool) -> str:
    held = f"held {percent(share)} of the time{', by weight' if weighted else ''}"
    return held if baseline is None else f"{held}; usually {percent(baseline)} {circumstances(options)}"


def training_record(rule: Row, options: Options) -> str:
    return _against(rule["confidence"], rule["baseline"], options, options.weighted)


def held_out_record(rule: Row, options: Options) -> str:
    if rule["prediction_rate"] is None:
        return "its conditions never arose"
    return _against(rule["prediction_rate"], rule["test_baseline"], options, weighted=False)


def f1(entry: Row) -> float:
    """Of a scorecard's entry: the harmonic mean of its precision and recall."""
    precision, recall = entry["precision"], entry["recall"]
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


def scorecard_warning(scorecard: list[Row]) -> str | None:
    """A verdict if the rules, at their best confidence, forecast worse than persistence."""
    if not scorecard:
        return None
    *rules, persistence = map(f1, scorecard)
    if max(rules) >= persistence:
        return None
    return (
        "As a forecaster, the rules lose to persistence: expecting each item to follow itself does better than they do "
        f"at any confidence here (F1 {percent(persistence)} against {percent(max(rules))})."
    )


def is_certified(q_value: float | None) -> bool:
    return q_value is not None and q_value <= CERTIFYING_Q


def verdict(q_value: float | None) -> str:
    if q_value is None:
        return "not tested, so not certified"
    return f"{'certified' if is_certified(q_value) else 'not certified'} (q {q_text(q_value)})"
