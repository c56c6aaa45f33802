"""SQL positions against exact arithmetic and the Python clock, and the filters of scheduled runs."""

import datetime as dt
import math
from fractions import Fraction
from random import Random

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.clock import Clock, Span
from intertx_spark.prepare.positions import numeric_position, time_position

SIZES = ["1", "3", "0.1", "0.25", "0.007"]


@pytest.mark.parametrize("kind", ["double", "float", "decimal(12,4)", "int"])
def test_numbers_fall_in_steps_as_their_decimals_do(spark, kind):
    texts = [str(n) if kind == "int" else f"{n / 1000:.3f}" for n in range(-1400, 1400, 7)] + ["0", "3"]
    values = spark.createDataFrame(pd.DataFrame({"text": texts})).selectExpr("text", f"cast(text as {kind}) as v")
    positions = [numeric_position("v", values.schema["v"].dataType, Fraction(size)) for size in SIZES]
    for text, *found in values.selectExpr("text", *positions).collect():
        assert found == [math.floor(Fraction(text) / Fraction(size)) for size in SIZES], text


def test_sql_and_the_clock_agree_on_the_calendar(spark):
    instants = [Random(seed).randrange(-(10**8), 2 * 10**9) for seed in range(200)]
    times = spark.createDataFrame(pd.DataFrame({"n": instants})).selectExpr("n", "timestamp_seconds(n) as t")
    clocks = [Clock(Span.parse(step), "America/New_York", True, 18_000) for step in ("7h", "2d", "3w", "5mo", "1y")]
    positions = [time_position("t", times.schema["t"].dataType, clock) for clock in clocks]
    query = times.selectExpr("n", *positions)
    for instant, *found in query.collect():
        assert found == [clock.position(Fraction(instant)) for clock in clocks]
        assert all(clock.start(at) <= instant < clock.start(at + 1) for clock, at in zip(clocks, found, strict=True))


@pytest.fixture
def lake(spark, tmp_path):
    days = [dt.date(2024, month, day) for month in range(1, 6) for day in (1, 9)]
    for day in days:
        (tmp_path / f"dt={day}").mkdir()
        pd.DataFrame({"day": [day], "item": [f"m{day.month}"]}).to_parquet(tmp_path / f"dt={day}/part.parquet")
    return tmp_path


MONTHLY = {"time": "day", "items": "item", "holes": "skip", "period": "1mo", "half_life": 1, "min_support": 0.01}


@pytest.mark.parametrize(
    ("window", "read", "weights"),
    [
        ({"as_of": "2024-04-15", "lookback": 2}, (2, 3), {"2024-02-01": 0.5, "2024-03-01": 1}),
        ({"as_of": "2024-07-01", "lookback": 2}, (5,), {"2024-05-01": 0.5, "2024-06-01": 1}),
        ({"lookback": 2}, (4, 5), {"2024-04-01": 0.5, "2024-05-01": 1}),
    ],
)
def test_scheduled_runs_open_only_their_own_partitions(spark, lake, window, read, weights):
    frame = spark.read.parquet(str(lake))
    for file in lake.glob("*/*.parquet"):
        if int(file.parent.name.split("-")[1]) not in read:
            file.write_bytes(b"not Parquet")
    model = itx.mine(frame, partition_column="dt", **MONTHLY, **window)
    assert {period["start"]: period["weight"] for period in model.summary["periods"]} == weights
    assert model.summary["transactions"] == 2 * len(read)


def test_a_partly_covered_last_period_is_pointed_out(spark, lake):
    notes = itx.mine(lake, **MONTHLY).summary["notes"]
    assert any("from 2024-05-01, is only partly covered: 9 of 31 days" in note for note in notes)


def test_large_baskets_are_pointed_out_or_left_out(spark):
    baskets = pd.DataFrame({"items": [["p", "q"]] * 199 + [[str(n) for n in range(30)]]})
    assert "1 basket of over 2 items make 69%" in itx.mine(baskets, items="items", min_count=5).summary["notes"][0]
    summary = itx.mine(baskets, items="items", min_count=5, max_basket_size=2).summary
    assert (summary["transactions"], summary["baskets_left_out"]) == (199, 1)
