"""What the Connect backend does in place of RDDs, broadcasts and `persist`."""

import gc
import subprocess
import sys

import pytest

import intertx_spark as itx
from intertx_spark.cluster.frame_bag import partition_keys
from intertx_spark.mining.tuning import Tuning
from scripts.connect_server import free_port
from tests.support.connect import as_serverless
from tests.support.in_memory import tuned

ZONE = "spark.sql.session.timeZone"


@pytest.mark.parametrize("partitions", [1, 2, 7, 1000])
def test_each_key_goes_to_its_own_partition(spark, partitions):
    keys = spark.createDataFrame([(partition_keys(partitions),)], "keys array<int>")
    assert keys.selectExpr(f"transform(keys, key -> pmod(hash(key), {partitions}))").first()[0] == [*range(partitions)]


def test_artifacts_and_shuffled_sums_give_the_same_tables(log, options):
    usual = itx.mine(log, **options)
    with tuned(Tuning(blocks=3, small_sum=0, largest_in_a_task=0, largest_in_a_request=2000, fragments_on_driver=0)):
        other = itx.mine(log, **options, execution="cluster")
        assert sorted(other.rules.collect()) == sorted(usual.rules.collect()) != []


def test_a_server_that_refuses_persist_needs_scratch(log, options):
    with as_serverless(), pytest.raises(itx.IntertxError, match=r"refuses to persist.*Give scratch"):
        itx.mine(log, **options)


def test_forecasts_keep_their_files_until_they_are_freed(apart, log, options):
    here, there = apart
    with as_serverless():
        model = itx.mine(log, **options, scratch=str(here))
        assert not there.children()
        forecasts = model.select(consequent="fan").predict(log, execution="cluster").select("host", "item")
        gc.collect()
        assert there.children()
        assert sorted(map(tuple, forecasts.collect())) == [("a", "fan"), ("b", "fan")]
        before = there.children()
        assert model.explain("fan@0 => heat@1", log, execution="cluster").where("held").count() == 60
        assert len(there.children()) > len(before)
        model.unpersist()
        assert there.children() == before


def test_users_sql_has_our_zone_and_their_frame_keeps_its_own(spark):
    # 20:00 in Los Angeles is 13:00 in Tokyo.
    frame = spark.range(1).selectExpr("timestamp('2024-01-01 20:00:00') as ts")
    model = itx.mine(frame, derive={"hour": "hour(ts)"}, items="hour", timezone="Asia/Tokyo", min_count=1)
    assert model.itemsets.first()["items"][0].item == 13
    assert spark.conf.get(ZONE) == "America/Los_Angeles"
    assert not [table for table in spark.catalog.listTables() if table.name.startswith("intertx")]


def test_a_refused_zone_stops_only_sql_that_may_need_it(apart, log, options):
    options |= {"scratch": str(apart[0]), "step": "1d", "timezone": "Asia/Tokyo", "min_count": 1}
    with as_serverless(allowed=()):
        assert itx.mine(log, **options, where="host = 'a'").summary["transactions"] == 5
        with pytest.raises(itx.IntertxError, match="Give timezone=America/Los_Angeles"):
            itx.mine(log, **options, where="hour(TS) < 12")


def test_faulty_sql_and_unknown_tables_are_bad_input(log, options):
    with pytest.raises(itx.IntertxError, match="where has 'hots = 1'"):
        itx.mine(log, **options, where="hots = 1")
    with pytest.raises(itx.IntertxError, match="input cannot be opened"):
        itx.mine(table="no_such_table", **options)
    with pytest.raises(itx.IntertxError, match="fails on a row"):
        itx.mine(log, **options, where="int(host) = 1")


@pytest.mark.parametrize(("url", "status"), [("sc://127.0.0.1:{port}/;token=hunter2", 1), ("127.0.0.1:{port}", 2)])
def test_a_wrong_address_is_one_message_without_the_token(tmp_path, url, status):
    command = [sys.executable, "-m", "intertx_spark", "demo", "--output", tmp_path / "out"]
    ran = subprocess.run([*command, "--remote", url.format(port=free_port())], capture_output=True, text=True)
    assert ran.returncode == status
    assert "127.0.0.1" in ran.stderr and "hunter2" not in ran.stderr and "Traceback" not in ran.stderr
