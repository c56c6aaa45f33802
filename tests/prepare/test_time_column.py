"""Times as logs have them. The advice of each message is followed."""

import re
from pathlib import Path

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.prepare.faults import explain_fault
from intertx_spark.prepare.forecast_columns import step_start
from intertx_spark.prepare.rows import prepare
from tests.support.advice import pasted, refusal

FILES = Path(__file__).parent / "times"
JOINED, PATTERN = "concat(Date,' ',Time)", "dd/MM/yyyy HH:mm:ss"
HOURS = {"time": "ts", "step": "1h"}


def prepared(spark, source, learned=None, **options):
    if isinstance(source, list):
        source = pd.DataFrame({"t": source, "e": "a"})
    return prepare(spark, source, Options.parse({"time": "t", "items": "e"} | options), learned)


def starts(spark, source, learned=None, **options):
    """When the step of each row starts."""
    data = prepared(spark, source, learned, **options)
    rows = [row.asDict() for row in data.rows().collect()]
    if any(row.get("faulty") or row["time"] is None for row in rows):
        raise explain_fault(data)
    return [data.clock.show(data.clock.start(row["time"])) for row in rows]


def advice(spark, source, option, **options):
    return pasted(refusal(starts, spark, source, **options), option)


@pytest.mark.parametrize(
    ("file", "options", "freq", "transactions"),
    [
        ("yyyymmdd", {"time": "day"}, 3, 32),
        ("date_and_time", {"derive": {"ts": JOINED}, **HOURS}, 4, 74),
        ("epoch", {"time": "ts", "step": "1min"}, 2, 12),
        ("ctime", {"time": "Time", "step": "1s"}, 2, 90_002),
    ],
)
def test_files(spark, file, options, freq, transactions):
    with itx.mine(FILES / f"{file}.csv", items="e", maxspan=1, min_count=2, **options) as model:
        rules = {row.rule: (row.freq, row.confidence) for row in model.rules.collect()}
        assert (rules["a@0 => b@1"], model.summary["transactions"]) == ((freq, 1), transactions)


def test_patterns_see_the_text_as_written(spark):
    file, parsed = FILES / "date_and_time.csv", {"ts": f"to_timestamp({JOINED}, '{PATTERN}')"}
    hours = [f"2024-03-{day} 0{hour}:00:00" for day in range(11, 15) for hour in (8, 9)]
    assert starts(spark, file, derive={"ts": JOINED}, time_format=PATTERN, **HOURS) == hours
    with pytest.raises(IntertxError, match="Use the parsed time"):
        starts(spark, file, derive=parsed, where="Date >= '2024-03-12'", **HOURS)
    assert starts(spark, file, derive=parsed, where="ts >= '2024-03-12'", **HOURS) == hours[2:]


@pytest.mark.parametrize("pattern", [None, "EEE MMM dd HH:mm:ss yyyy"])
def test_ctime(spark, pattern):
    values = ["Sun Dec 04 04:47:44 2005", "Mon Dec  5 14:00:00 2005"]
    assert starts(spark, values, step="1s", time_format=pattern) == ["2005-12-04 04:47:44", "2005-12-05 14:00:00"]


def test_ctime_with_a_zone(spark):
    assert starts(spark, ["Wed Oct 10 20:19:24 +0200 2018"], step="1s") == ["2018-10-10 18:19:24"]


@pytest.mark.parametrize("value", ["1700000040.29", "1700000040299", "1700000040299999999"])
def test_epoch_units_and_steps_of_milliseconds(spark, tmp_path, value):
    (tmp_path / "log.csv").write_text(f"t,e\n{value},a\n")
    assert starts(spark, tmp_path / "log.csv", step="10ms") == ["2023-11-14 22:14:00.290000"]


def test_forecasts_keep_milliseconds(spark):
    data = prepared(spark, [1700000040299999], step="250ms")
    start = step_start(data.keys()["time"], data.clock, data.kind("t"))
    assert data.frame.selectExpr(f"unix_millis({start})").first()[0] == 1700000040250


def test_dates_in_parquet_and_numbers_that_are_none(spark, tmp_path):
    pd.DataFrame({"t": [20240131, 20240201], "e": "a"}).to_parquet(tmp_path / "days.parquet")
    assert starts(spark, tmp_path / "days.parquet", where="t > 20240131") == ["2024-02-01"]
    counter = list(range(20240125, 20240136))
    assert starts(spark, counter) == counter


def test_new_data_is_read_like_the_training_data(spark):
    assert starts(spark, [20240131], prepared(spark, [20240131], step=1).learned()) == [20240131]
    with pytest.raises(IntertxError, match="not an epoch-ms time"):
        starts(spark, [1700000040], prepared(spark, [1700000040000], step="1s").learned(), step="1s")


@pytest.mark.parametrize(
    ("values", "options", "option", "expected"),
    [
        ([1700000040] * 1000 + [0], {"step": "1d"}, "where", {"2023-11-14"}),
        ([20240131, 20240201, 20240230], {}, "where", {"2024-01-31", "2024-02-01"}),
        ([90], {"step": "1min"}, "time_format", {"1970-01-01 00:01:00"}),
        ([2024013108], {"step": "1h"}, "time_format", {"2024-01-31 08:00:00"}),
        ([1700000040000], {"step": "1d", "time_format": "epoch-s"}, "time_format", {"2023-11-14"}),
    ],
)
def test_advice_on_numbers(spark, values, options, option, expected):
    assert set(starts(spark, values, **options | {option: advice(spark, values, option, **options)})) == expected


def test_advice_on_text(spark):
    file = FILES / "date_and_time.csv"
    assert starts(spark, file, derive=advice(spark, file, "derive", time="Time"), **HOURS)[0] == "2024-03-11 08:00:00"
    syslog = ["Dec 10 06:55:46"]
    options = {"derive": advice(spark, syslog, "derive"), "time_format": "yyyy MMM dd HH:mm:ss"}
    assert starts(spark, syslog, **options, **HOURS) == ["2024-12-10 06:00:00"]


def test_a_model_forecasts_in_milliseconds(spark):
    log = pd.DataFrame({"t": [1700000040000 + ms for ms in (0, 250, 9000, 9250)], "e": list("abab")})
    with itx.mine(log, time="t", step="250ms", items="e", maxspan=1, min_count=2) as model:
        forecasts = model.predict(pd.DataFrame({"t": [1700000100100], "e": "a"}))
        assert list(map(tuple, forecasts.selectExpr("unix_millis(t)", "item").collect())) == [(1700000100250, "b")]


@pytest.mark.parametrize(("times", "transactions"), [([20240131, 20240201], 2), ([1, 20240201], 20240201)])
def test_dates_are_looked_for_once_the_loaded_range_allows_them(spark, times, transactions):
    rows = spark.createDataFrame(pd.DataFrame({"t": times, "e": "a"}))
    assert itx.inspect(rows, time="t", items="e")["transactions"] == transactions


def test_a_time_joined_in_one_derive_and_parsed_in_the_next(spark, tmp_path):
    (file := tmp_path / "a.csv").write_text("Date,Time,e\n31/01/2024,08:30:00,a\n")
    derive = {"joined": JOINED, "ts": f"to_timestamp(joined, '{PATTERN}')"}
    [start] = starts(spark, file, derive=derive, **HOURS)
    assert re.match("2024-01-31.08:00", start)
