"""What a run leaves in, and takes from, the session that it shares with its caller."""

import gc
import threading

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql.conf import RuntimeConfig

import intertx_spark as itx

ZONE = "spark.sql.session.timeZone"
CYCLE = pd.DataFrame({"t": range(90), "i": list("abc") * 30})
FORECASTS = {"time": "t", "items": "i", "maxspan": 1, "min_count": 5, "min_lead": 1}


def stored(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def test_the_sessions_zone_never_changes(spark, monkeypatch):
    seen, put = {spark.conf.get(ZONE)}, RuntimeConfig.set
    monkeypatch.setattr(RuntimeConfig, "set", lambda *given: (put(*given), seen.add(spark.conf.get(ZONE))))
    rows = pd.DataFrame({"ts": pd.date_range("2024-01-01", periods=48, freq="h", tz="Asia/Tokyo"), "v": range(48)})
    options = {"step": "1h", "timezone": "Asia/Tokyo", "where": "hour(ts) < 2", "maxspan": 1, "min_count": 1}
    model = itx.mine(rows, time="ts", bins={"v": {"quantiles": 2}}, **options)
    assert model.summary["bins"][0]["edges"] == [12.5]
    assert model.predict(rows).sparkSession._jsparkSession.equals(spark._jsparkSession)
    assert seen == {"America/Los_Angeles"}


def test_what_a_model_holds_never_answers_for_files_that_have_changed(spark, tmp_path):
    CYCLE.to_parquet(tmp_path / "1.parquet")
    with itx.mine(tmp_path, **FORECASTS) as model:
        assert [tuple(row) for row in model.predict(tmp_path).select("t", "item").collect()] == [(90, "a")]
        CYCLE[:88].to_parquet(tmp_path / "1.parquet")
        assert [tuple(row) for row in model.predict(tmp_path).select("t", "item").collect()] == [(88, "b")]
        pd.DataFrame({"t": [90], "i": ["a"]}).to_parquet(tmp_path / "2.parquet")
        assert itx.mine(tmp_path, **FORECASTS).summary["rows"] == 89


def test_a_model_frees_what_it_holds_after_with_and_when_dropped(spark):
    before = stored(spark)
    with itx.mine(CYCLE, **FORECASTS) as model:
        model.predict(CYCLE, execution="cluster")
        assert stored(spark) - before
    assert not stored(spark) - before
    predictions, threads = model.predict(CYCLE, execution="cluster"), set(threading.enumerate())
    assert stored(spark) - before
    del model
    gc.collect()
    for thread in set(threading.enumerate()) - threads:
        thread.join()
    assert not stored(spark) - before
    assert predictions.count() == 1


def test_a_failure_to_free_loses_no_result(spark, monkeypatch):
    failed = []

    def fail(frame, blocking):
        failed.append(frame)
        raise TimeoutError

    with monkeypatch.context() as patches:
        patches.setattr(type(spark.range(1)), "unpersist", fail)
        assert itx.mine(spark.createDataFrame(CYCLE), **FORECASTS).summary["rules"] == 3
    assert all(isinstance(frame.unpersist(), DataFrame) for frame in failed)
    assert failed
