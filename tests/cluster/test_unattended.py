"""What a scheduled job relies on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from chispa import assert_df_equality

import intertx_spark as itx
from intertx_spark.cluster import loading
from intertx_spark.mining.tuning import Tuning
from tests.mounts import mounted
from tests.support.in_memory import tuned

LOG = pd.DataFrame({"t": range(40), "alarm": ["ring", "open"] * 20})
OPTIONS = {"time": "t", "items": "alarm", "maxspan": 1, "min_count": 5}


def python_broadcasts(spark):
    """Each has a file on the driver until it is destroyed."""
    return set(os.listdir(spark.sparkContext._temp_dir))


@tuned(Tuning(largest_in_a_task=0))
def test_repeated_runs_leave_nothing_behind(spark):
    def held():
        return {*spark.sparkContext._jsc.getPersistentRDDs(), *python_broadcasts(spark)}

    # Models that earlier tests dropped are freed in the background, so only what is new counts.
    before, settings = held(), spark.sql("SET").collect()
    for run in range(int(os.environ.get("INTERTX_TEST_CALLS", 2))):
        execution = "driver" if run % 2 else "cluster"
        model = itx.mine(LOG, **OPTIONS, execution=execution)
        assert (model.rules.count(), model.predict(LOG, execution=execution).count()) == (2, 1)
        assert held() - before
        model.unpersist()
        assert (held() - before, spark.sql("SET").collect()) == (set(), settings)
    with pytest.raises(itx.IntertxError, match="max_itemsets"):
        itx.mine(LOG, max_itemsets=1, **OPTIONS)
    assert (held() - before, spark.sql("SET").collect()) == (set(), settings)


def test_input_hierarchy_result_and_report_go_through_sparks_file_systems(spark, tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "tree.csv").write_text("child,parent\nring,sound\n")
    with mounted(spark, tmp_path) as root:
        model = itx.mine(f"{root}/data/log.csv", hierarchy=f"{root}/data/tree.csv", level=1, **OPTIONS)
        model.save(f"{root}/data/out")
        assert_df_equality(itx.load(f"{root}/data/out").rules, model.rules, ignore_row_order=True, ignore_nullable=True)
    assert b"sound@0" in (tmp_path / "out/report.html").read_bytes()


def test_files_that_arrive_during_a_run_do_not_change_it(spark, tmp_path, monkeypatch):
    LOG.assign(name="x").to_parquet(tmp_path / "first.parquet")

    def load_after_an_arrival(*arguments, load=loading.load):
        LOG.assign(t=LOG["t"] + 40, name="late").to_parquet(tmp_path / "second.parquet")
        return load(*arguments)

    monkeypatch.setattr(loading, "load", load_after_an_arrival)
    model = itx.mine(tmp_path, label="name", **OPTIONS)
    assert (model.summary["rows"], model.rules.first().rule) == (40, "x@0 => x@1")


def test_a_range_from_0_in_format_1_keeps_its_meaning_when_saved_again(spark, tmp_path):
    log = pd.DataFrame({"t": [0, 0, 100, 101], "i": ["a", "b", "a", "b"]})
    itx.mine(log, time="t", items="i", within="0..5", min_count=2).save(tmp_path / "old")
    assert itx.load(tmp_path / "old").evaluated(log).rules.first().test_freq == 2
    file = tmp_path / "old/summary.json"
    file.write_text(file.read_text().replace('"format_version": 2', '"format_version": 1'))
    itx.load(tmp_path / "old").save(tmp_path / "again")
    assert itx.load(tmp_path / "again").evaluated(log).rules.first().test_freq == 1


def test_kernels_compile_once_wherever_the_package_is_unpacked(tmp_path):
    package = Path(itx.__file__).parent
    shutil.copytree(package, tmp_path / "unpacked/intertx_spark", ignore=shutil.ignore_patterns("__pycache__"))
    zipped = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path / "unpacked")
    script = "import numpy; from intertx_spark.kernels.trie import link; link(*numpy.zeros((2, 1), 'i4')); "
    script += "print(sum(link.stats.cache_misses.values()))"
    environment = {"HOME": "/dev/null", "TMPDIR": str(tmp_path)}
    runs = [
        subprocess.Popen(
            [sys.executable, "-P", "-c", script], env=environment | {"PYTHONPATH": str(path)}, stdout=subprocess.PIPE
        )
        for path in (tmp_path / "unpacked", zipped)
    ]
    assert sorted(int(run.communicate()[0]) for run in runs) == [0, 1]
