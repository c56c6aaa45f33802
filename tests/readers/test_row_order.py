"""How a text column is read does not depend on which rows come first."""

import re
from datetime import UTC, date, datetime

import pandas as pd
import pytest

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv import inspection
from intertx_spark.readers.raw import FAULTY
from intertx_spark.readers.sources import read
from intertx_spark.readers.types import inference, sampling

DAYS, STEPS = {"time": "v", "step": "1d"}, {"time": "v"}
NEW_YORK = {"time": "v", "step": "1h", "timezone": "America/New_York"}


@pytest.fixture(autouse=True)
def short_samples(monkeypatch):
    monkeypatch.setattr(inspection, "HEAD", 20)
    monkeypatch.setattr(inspection, "SAMPLED", 20)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 3)


def both_orders(tmp_path, one, other):
    for values in ([one] * 20 + [other] * 20, [other] * 20 + [one] * 20):
        pd.DataFrame({"v": values, "n": 1}).to_csv(tmp_path / "a.csv", index=False)
        yield tmp_path / "a.csv"


def read_values(spark, source, options):
    table = read(spark, source, Options.parse(options))
    value = "unix_seconds(v)" if table.facts["types"]["v"] == "timestamp" else "v"
    found = table.frame.selectExpr(f"string({value})", FAULTY if FAULTY in table.frame.columns else "false").collect()
    if any(faulty for _, faulty in found):
        raise table.explain_fault()
    return {value for value, _ in found}


@pytest.mark.parametrize(
    ("one", "other", "options", "expected"),
    [
        ("2015-01-01", "2020-01-01 09:00:00", DAYS, {"2015-01-01 00:00:00", "2020-01-01 09:00:00"}),
        ("2015-01-01 00:00", "2-Feb-99 1:00 PM", DAYS, {"2015-01-01 00:00:00", "1999-02-02 13:00:00"}),
        ("01/02/2024", "1/13/24", STEPS, {"2024-01-02", "2024-01-13"}),
        ("01/02/2024", "01/13/2024", STEPS, {"2024-01-02", "2024-01-13"}),
        ("1970-01-01 00:00:00", "2024-11-03T01:30:00-05:00", NEW_YORK, {"18000", "1730615400"}),
        ("1", "2.25", STEPS | {"changes": {"n": 1}}, {"1.0", "2.25"}),
        ("1", "2.25", STEPS, {"1", "2"}),
        ("1.234", "1,5", {"weight": "v"}, {"1234.0", "1.5"}),
        ("debug", "2024-01-31", {"where": "v != 'debug'"}, {"debug", "2024-01-31"}),
    ],
)
def test_read_alike(spark, tmp_path, one, other, options, expected):
    for file in both_orders(tmp_path, one, other):
        assert read_values(spark, file, options) == expected


@pytest.mark.parametrize(
    ("one", "other", "options", "message"),
    [
        ("2", "1,234", {"weight": "v"}, "'1,234'.*decimal=,"),
        ("2.5", "1,5", {"weight": "v"}, "a.csv.*decimal mark"),
        ("2024-01-31", "13/02/2024", STEPS, "a.csv.*time_format: day-first"),
    ],
)
def test_refused_alike(spark, tmp_path, one, other, options, message):
    for file in both_orders(tmp_path, one, other):
        with pytest.raises(IntertxError, match=message):
            read_values(spark, file, options)


def test_a_given_order_reads_mixed_spellings(spark, tmp_path):
    for file in both_orders(tmp_path, "2024-01-31", "13/02/2024"):
        assert read_values(spark, file, STEPS | {"time_format": "day-first"}) == {"2024-01-31", "2024-02-13"}


def test_a_late_clock_needs_a_step(spark, tmp_path):
    with pytest.raises(IntertxError, match=r"a\.csv.*give step"):
        read_values(spark, next(both_orders(tmp_path, "2024-01-31", "2024-02-01 09:00")), STEPS)


def test_the_decimal_mark_of_other_columns_counts_wherever_it_shows(spark, tmp_path):
    (tmp_path / "a.csv").write_text("v;n\n" + "1.234;1\n" * 20 + "1.234;0,5\n")
    assert read_values(spark, tmp_path, {"weight": "v"}) == {"1234.0"}


def test_clean_columns_cost_no_scan(spark, tmp_path, monkeypatch):
    monkeypatch.delattr(inference, "scan_values")
    (tmp_path / "a.csv").write_text("v,n,level\n" + '2024-01-31 09:00:00,1,"info"\n' * 20)
    options = {"time": "v", "step": "1h", "weight": "n", "where": "level != 'debug'"}
    assert read_values(spark, tmp_path, options) == {"2024-01-31 09:00:00"}


def test_pandas_objects_of_several_kinds(spark):
    times = [date(1970, 1, 1), datetime(1970, 1, 1, 1), datetime(1970, 1, 1, 2, tzinfo=UTC)]
    frame = pd.DataFrame({"v": times, "sets": [[1], frozenset([2]), {3}]})
    for rows in (frame, frame[::-1]):
        table = read(spark, rows, Options.parse(DAYS | {"items": "sets"}))
        found = table.frame.selectExpr("unix_seconds(timestamp(string(v)))", "sets[0]").orderBy("v").collect()
        assert [(seconds - found[0][0], item) for seconds, item in found] == [(0, 1), (3600, 2), (7200, 3)]


def test_a_long_file_of_times_and_readings_gets_methods_that_the_jvm_compiles(spark, tmp_path):
    sensors = {f"s{at}": {"edges": [1]} for at in range(6)}
    times = pd.date_range("2024-01-01", periods=50, freq="h")
    pd.DataFrame({"at": times, **dict.fromkeys(sensors, 1.5)}).to_csv(tmp_path / "a.csv", index=False)
    options = Options.parse({"time": "at", "step": "1h", "bins": sensors})
    frame = read(spark, tmp_path / "a.csv", options).frame
    code = spark._jvm.PythonSQLUtils.explainString(frame._jdf.queryExecution(), "codegen")
    assert 0 < max(map(int, re.findall(r"maxMethodCodeSize:(\d+)", code))) < 8000
