"""Flat rules in a catalog table."""

import datetime as dt
import json
from uuid import uuid4
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.cli.job import make_job
from intertx_spark.model import output_table
from intertx_spark.model.output_table import OutputTable, run_date
from tests.support.slow import slow

ODD = "a => b'); drop table x --"
LOG = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20).date, "sky": [ODD, "rain"] * 10})
JOB = {"time": "day", "items": "sky", "maxspan": 1, "period": "1d", "min_support": 0.3}


@pytest.fixture
def table(spark):
    yield (name := f"rules_{uuid4().hex}")
    spark.sql(f"drop table if exists {name}")


def dates(spark, table):
    return sorted(row.run_date.day for row in spark.table(table).collect())


def test_a_rerun_replaces_only_its_date(spark, table):
    weighted, plain = (
        itx.mine(LOG, **JOB, **more) for more in ({"as_of": "2024-01-20", "half_life": 3}, {"as_of": "2024-01-21"})
    )
    assert weighted.save_table(table) == dt.date(2024, 1, 20)
    plain.save_table(table)
    plain.select(consequent="rain").save_table(table)
    assert dates(spark, table) == [20, 20, 21]
    [row] = spark.table(table).where("unweighted_support is null").collect()
    assert (row.antecedent, row.consequent, row.freq, row.q_value) == (f"{ODD}@0", "rain@1", 10, None)
    plain.select(consequent="snow").save_table(table)
    assert dates(spark, table) == [20, 20]


@slow
def test_a_failed_write_loses_nothing(spark, table):
    model = itx.mine(LOG, **JOB, as_of="2024-01-21")
    day = model.save_table(table)
    rows = spark.createDataFrame(spark.table(table).collect(), spark.table(table).schema).drop("run_date")
    with pytest.raises(Exception, match="no luck"):
        OutputTable.named(spark, table).replace(day, rows.where("isnull(assert_true(freq < 0, 'no luck'))"), False)
    assert dates(spark, table) == [21, 21]


@slow
def test_the_command_needs_no_folder(spark, spark_flags, intertx, table, tmp_path):
    LOG.to_csv("log.csv", index=False)
    (tmp_path / "job.toml").write_text(f'output_table = "default.`{table}`"\ntime = "day"\nitems = "sky"\nmaxspan = 1')
    job = ["mine", "log.csv", "--config", "job.toml", "--min-count", 3, "--period", "1d", *spark_flags]
    run = intertx(*job, "--as-of", "2024-01-21", "--holdout-from", "2024-01-15", "--json")
    assert json.loads(run.out)["output_table"] == {"name": f"default.`{table}`", "run_date": "2024-01-21"}
    assert "(2 rules for 2024-01-21)" in run.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job.toml", "log.csv"]
    assert intertx(*job, "--as-of", "2024-01-20", "--output", "out").status == 0
    itx.load("out").save_table(table)
    assert sorted((row.run_date.day, row.prediction_rate) for row in spark.table(table).collect()) == [
        *[(20, None)] * 2,
        *[(21, 2 / 3), (21, 1.0)],
    ]
    refused = intertx(*job, "--output-table", "nowhere.rules")
    assert (refused.status, "output_table has 'nowhere.rules'" in refused.err) == (2, True)
    assert "Reading" not in refused.err


@slow
@pytest.mark.parametrize("fault", ["has other columns", "cannot have one date replaced", "is a view"])
def test_a_table_that_is_not_ours_is_refused(spark, table, fault):
    columns = ", ".join(f"cast(null as {kind}) as {name}" for name, kind in output_table._COLUMNS)
    rows = spark.range(1) if "columns" in fault else spark.sql(f"select {columns}")
    rows.createTempView(table) if "view" in fault else rows.write.saveAsTable(table)
    with pytest.raises(itx.IntertxError, match=fault):
        OutputTable.named(spark, table).check()
    assert spark.table(table).count() == 1


def test_a_catalog_in_memory_does_not_outlast_its_session(spark):
    with pytest.raises(itx.IntertxError, match="would vanish with this command"):
        OutputTable.named(spark, "default.rules").check_lasting()


@pytest.mark.parametrize("name", ["a b", "a; drop table b", "a.", "`a", "`${env:HOME}`", 3])
def test_a_name_is_never_sql(name):
    with pytest.raises(itx.IntertxError, match="no table's name"):
        OutputTable.named(None, name)


def test_the_date_is_that_of_as_of_or_today_in_the_zone():
    zone = "Pacific/Kiritimati"
    clock = {"unit": "second", "size": "60", "zone": zone, "zoned": True, "midnight": 0}
    summary = {"clock": clock, "options": {"timezone": zone, "as_of": "2024-03-01T12:00:00Z"}}
    assert run_date(summary) == dt.date(2024, 3, 2)
    before = dt.datetime.now(ZoneInfo(zone)).date()
    found = run_date({"clock": clock | {"unit": "number"}, "options": {"timezone": zone, "as_of": "7"}})
    assert before <= found <= dt.datetime.now(ZoneInfo(zone)).date()


def test_a_table_needs_rules():
    job = {"input": "a.csv", "items": "i", "min_count": 2, "output_table": "rules"}
    assert make_job(job).output is None
    with pytest.raises(itx.IntertxError, match="rules is off"):
        make_job(job | {"rules": False})
