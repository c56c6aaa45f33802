"""Notes for a scheduled run whose data has stopped arriving."""

import json
from fractions import Fraction

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.cli.screen import show_periods
from intertx_spark.cli.terminal import Terminal
from intertx_spark.clock import Clock, Span
from intertx_spark.mining.notes import about_staleness


@pytest.mark.parametrize(
    ("step", "unit", "newest", "as_of", "gap"),
    [
        ("1d", "1d", "2024-03-01", "2024-03-04", None),  # a weekend
        ("1d", "1d", "2024-03-01", "2024-03-05", "3 days before 2024-03-05"),
        ("1d", "1mo", "2024-01-20", "2024-02-25", None),  # February's rows are not read yet
        ("1d", "1mo", "2024-01-31", "2024-03-02", "29 days before 2024-03-01"),
        ("1s", "1s", "2024-03-01 20:00", "2024-03-02", None),
        ("1h", "1h", "2024-03-01 20:00", "2024-03-03", "1 day before 2024-03-03"),
        (1, 10, 19, 45, None),
        (1, 10, 19, 55, "30 steps before 50"),
    ],
)
def test_what_counts_as_stale(step, unit, newest, as_of, gap):
    clock = Clock(Span.parse(step))
    said = about_staleness(clock, clock.position(Fraction(clock.read("", newest))), str(as_of), Span.parse(unit))
    assert [f"no row in the {gap}." in note for note in said] == [True] * bool(gap)


def test_mine_and_predict_say_so(spark_flags, intertx):
    log = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20).date, "sky": ["cloud", "rain"] * 10})
    log.to_parquet("log.parquet")
    job = ["--time", "day", "--items", "sky", "--maxspan", 1, "--min-count", 3, "--period", "1d", "--json"]
    stale, late = "The newest row read is from 2024-01-20, but as_of is 2024-02-01", ["--as-of", "2024-02-01"]
    for command, note in (
        (["mine", "log.parquet", *job, "-o", "out", *late], stale),
        (["mine", "log.parquet", *job, "-o", "none", *late, "--lookback", 5], "no row in the last 5 periods"),
        (["predict", "out", "log.parquet", "--json", *late], stale),
    ):
        run = intertx(*command, *spark_flags)
        assert note in json.loads(run.out)["notes"][0]
        assert note in run.err
    with pytest.warns(UserWarning, match="as_of is 2023-01-01, and there is no row"):
        itx.load("out").predict("log.parquet", as_of="2023-01-01")


def test_the_table_of_periods_is_short(capsys):
    show_periods(Terminal(), [{"start": day, "transactions": 1, "weight": 1.0} for day in range(2000)])
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 20
    assert "1999" in printed
    assert "All 2,000 periods" in printed
