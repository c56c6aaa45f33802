"""`intertx explain`."""

import json
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("spark")
RULE = "fan@0 => heat@1..3"


def test_it_prints_and_exports(intertx):
    """A fan alarm at 8 each day. Heat follows after two hours, but for the first host it stops on the fourth day."""
    alarms = [(host, day, 8, "fan") for host in ("=a", "b") for day in range(1, 7)]
    alarms += [(host, day, 10, "heat") for host, day, *_ in alarms if host == "b" or day < 4]
    lines = [f"{host},2024-03-{day:02}T{hour:02}:00:00+01:00,{alarm}" for host, day, hour, alarm in alarms]
    Path("log.csv").write_text("\n".join(["+host,at,alarm", *lines]))
    roles = ["--series", "+host", "--time", "at", "--step", "1h", "--items", "alarm", "--timezone", "Europe/Paris"]
    assert intertx("mine", "log.csv", "-o", "out", *roles, "--within", "1..3", "--min-count", "5").status == 0

    run = intertx("explain", "out", RULE, "log.csv", "--json", "--show", "2", "-o", "rows.csv")
    figures = json.loads(run.out)
    [mined] = pd.read_parquet("out/rules").query("rule == @RULE").to_dict("records")
    assert (figures["antecedent_freq"], figures["freq"], figures["gap"]["median"]) == (12, 9, 2)
    assert figures["baseline"] == pytest.approx(mined["baseline"])
    assert [each["rate"] for each in figures["over_time"]] == [1, 1, 1, 0.5, 0.5, 0.5]
    assert [(each["lag"], each["lag_end"], each["of_rule"]) for each in figures["by_lag"] if each["freq"]] == [
        (1, 3, True)
    ]
    assert [(each["place"], each["freq"]) for each in figures["by_place"]] == [
        ({"+host": "=a"}, 3),
        ({"+host": "b"}, 6),
    ]
    assert [each["at"] for each in figures["failed"]] == [f"2024-03-0{day} 08:00:00+01:00" for day in (6, 5)]
    for line in ("9 of 12 times (75%)", "typically came 2h after X", "host =a: the rule held 3 of 6 times (50%)"):
        assert line in run.err
    rows = Path("rows.csv").read_text(encoding="utf-8-sig").splitlines()
    assert rows[0] == '"\'+host","at","held","gap"'
    assert (len(rows), rows[1]) == (13, '"\'=a","2024-03-01 08:00:00+01:00",true,2')

    assert intertx("explain", "out", RULE, "log.csv", "--show", "0", "-o", "rows.jsonl").status == 0
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert (len(rows), rows[3]) == (
        12,
        {"+host": "=a", "at": "2024-03-04T08:00:00.000+01:00", "held": False, "gap": None},
    )

    assert intertx("explain", "out", RULE, "log.csv", "--show", "0", "-o", "rows.parquet").status == 0
    rows = pd.read_parquet("rows.parquet")
    assert (len(rows), rows["held"].sum(), rows["at"][0]) == (12, 9, pd.Timestamp("2024-03-01 07:00Z"))

    nothing = intertx("explain", "out", RULE, "log.csv", "--where", "alarm = 'c'", "-o", "rows.parquet", "--overwrite")
    assert "never arose" in nothing.out
    assert pd.read_parquet("rows.parquet").shape == (0, 4)

    for arguments, message in [
        (["fan@0 => heat@1", "log.csv"], f"Did you mean '{RULE}'"),
        ([RULE, "log.csv", "-o", "rows.csv"], "already exists"),
        ([RULE, "log.csv", "-o", "rows.xls"], "names no format"),
        ([RULE], "nothing to read"),
    ]:
        refused = intertx("explain", "out", *arguments)
        assert (refused.status, refused.out) == (2, "")
        assert message in refused.err


def test_baskets(intertx):
    Path("baskets.jsonl").write_text('{"i": ["a", "b"]}\n' * 3 + '{"i": ["a"]}\n{"i": ["c", "d"]}\n')
    assert intertx("mine", "baskets.jsonl", "-o", "out", "--items", "i", "--min-count", "2").status == 0
    run = intertx("explain", "out", "a => b", "baskets.jsonl", "--json", "-o", "rows.csv")
    figures, mined = json.loads(run.out), pd.read_parquet("out/rules").set_index("rule").loc["a => b"]
    assert (figures["rate"], figures["baseline"]) == pytest.approx((0.75, mined["baseline"]))
    assert (figures["failed"], figures["by_lag"], figures["over_time"]) == ([{"items": ["a"], "held": False}], [], [])
    assert pd.read_csv("rows.csv").values.tolist() == [['["a"]', False]] + [['["a","b"]', True]] * 3
