import pytest

from intertx_spark.cli.screen import show_result, show_rules, show_scorecard
from intertx_spark.cli.terminal import Terminal
from intertx_spark.cli.wording import meaning
from intertx_spark.model.display import percent
from intertx_spark.options import Options


def rule(text):
    sides = [[part.split("@") for part in side.split(", ")] for side in text.split(" => ")]
    antecedent, consequent = ([{"item": item, "lag": int(lag)} for item, lag in side] for side in sides)
    figures = {"freq": 3, "antecedent_freq": 4, "confidence": 0.75, "consequent_support": 0.125, "lift": 6.0}
    figures |= {"baseline": 0.7, "score": -0.4}
    return {"rule": text, "antecedent": antecedent, "consequent": consequent, **figures}


@pytest.mark.parametrize(
    ("text", "step", "words"),
    [
        ("a@0, b@0 => c@1", "6h", "If a and b, expect c 6h later."),
        ("a@0 => b@0", "6h", "If a, expect b in the same step."),
        ("a@0, c@1 => e@3", "5min", "If a, and c 5min later, expect e 10min after that."),
        ("a@0 => b@1, c@3", None, "If a, expect b 1 step later, and c 2 steps after that."),
        ("8@0 => 4@1", None, "If item 8, expect item 4, 1 step later."),
        ("a@0 => cpu=90@1", "5min", "If a, expect cpu=90, 5min later."),
        ("a@2 => b@0", "1d", "If a, expect b 2d earlier."),
    ],
)
def test_a_rule_in_words(text, step, words):
    assert meaning(rule(text), step) == words


def test_ranges_and_places_in_words():
    def at(item, lags, cells):
        return dict(zip(["item", "lag", "lag_end", "d_x", "d_x_end"], [item, *lags, *cells], strict=True))

    ranged = {
        "antecedent": [at("a", (0, 0), (0, 0)), at("b", (1, 3), (0, 0))],
        "consequent": [at("c", (4, 7), (-1, 1))],
    }
    assert meaning(ranged, "1min") == (
        "If a, and b 1min to 3min later, expect c (cell x -1 to +1) 4min to 7min later (all timed from the first)."
    )


def test_skipped_holes_make_lags_steps_rather_than_times(capsys):
    show_rules(Terminal(), [rule("a@0 => b@2")], Options(time="t", step="1d", maxspan=2, holes="skip"))
    assert "2 steps later" in capsys.readouterr().out


@pytest.mark.parametrize(("naive", "loses"), [(0.7, True), (0.3, False), (None, False)])
def test_the_scorecard_says_when_the_rules_lose_to_persistence(capsys, naive, loses):
    names = ("forecaster", "min_confidence", "forecasts", "precision", "recall")
    entries = [("rules", 0.5, 40, 0.5, 0.5), ("rules", 0.9, 0, None, 0.0), ("persistence", None, 30, naive, naive)]
    show_scorecard(Terminal(), [dict(zip(names, entry, strict=True)) for entry in entries])
    out = capsys.readouterr().out
    assert "40 50% 50% 50% rules of confidence 50% and up" in " ".join(out.split())
    assert ("the rules lose to persistence" in out) == loses


def test_a_result_that_beats_nothing_says_so_before_its_rules(capsys):
    counts = ["rows", "transactions", "empty_transactions", "items", "itemsets", "rules", "forecast_rules"]
    summary = dict.fromkeys(counts, 1) | {"same_step_rules": 0, "backward_rules": 0, "notes": [], "cycles": ["1w"]}
    summary["options"] = {"time": "t", "series": "customer", "maxspan": 1}
    summary["baseline"] = {"rules": 1, "beating": 0, "shuffle_steps": 28, "crowd": False}
    show_result(Terminal(), summary, [rule("a@0 => b@1")], None)
    out = capsys.readouterr().out
    assert out.index("No rule beats its baseline") < out.index("the day of the week") < out.index("a@0 => b@1")
    assert "Best rules" not in out
    assert "held 75% of the time; usually 70% for the same customer at such times" in out
    assert "3 of 4 times, base rate 13%, lift 6.0; not clearly more often than usual" in out


def test_shares_never_round_to_all_or_nothing():
    shares = [0, 0.0004, 0.056, 0.75, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "0.04%", "5.6%", "75%", "99.9%", "100%"]


def test_a_narrow_terminal_folds_a_rule_and_loses_none_of_it(capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "40"}.items():
        monkeypatch.setenv(name, value)
    text = f"{'x' * 90}@0, {'雨' * 30}@0 => y@1"
    terminal = Terminal()
    terminal.console.record = True
    show_rules(terminal, [rule(text)], Options(time="t", maxspan=1))
    lines = terminal.console.export_text().splitlines()
    assert max(map(len, lines)) <= 40
    assert text.replace(" ", "") in "".join(lines).replace(" ", "")


def test_users_text_is_shown_and_not_obeyed(capsys):
    show_rules(Terminal(), [rule("[/red]:smile:@0 => \x1b[2J\n\x9b\u202e@1")], Options(time="t", maxspan=1))
    assert r"[/red]:smile:@0 => \x1b[2J\n\x9b\u202e@1" in capsys.readouterr().out
