"""What must hold on HDFS and on S3 alike."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import intertx_spark as itx
from intertx_spark.cli.main import main
from intertx_spark.storage import lock
from tests.services.saves import (
    FLAGS,
    OPTIONS,
    RULES,
    assert_in_place,
    assert_tidy,
    forecasts,
    killer,
    loaded_edition,
    log,
    names,
    save_edition,
)

RESULT = {"itemsets", "rules", "report.html", "summary.json"}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(lock, "RETRY_SECONDS", 0.5)


@pytest.fixture(scope="module")
def killed_save(spark):
    with killer(spark) as function:
        yield function


@pytest.fixture
def data(folder):
    (folder / "whole.csv").write_bytes(log())
    for month, days in enumerate([range(14), range(14, 30)]):
        (folder / f"parts/month={month}/events.csv").write_bytes(log(days))
    (folder / "parts/README").write_bytes(b"A pattern's first part matches this file too.")
    return folder


@pytest.mark.parametrize("given", ["whole.csv", "wh*.csv", "parts/*/events.csv", "parts"])
def test_a_file_a_pattern_or_a_folder_is_mined(spark, data, given):
    with itx.mine(f"{data}/{given}", spark=spark, **OPTIONS) as model:
        assert forecasts(model.rules.collect()) == RULES


def test_the_commands_save_replace_and_read_a_result(spark, data, capsys):
    out, source = data / "out", f"{data}/whole.csv"
    mine = ["mine", source, *FLAGS, "--output", str(out)]
    assert main([*mine, "--min-count", "10"]) == 0
    (out / "notes.txt").write_bytes(b"mine")
    assert main(mine) == 2
    assert "already holds a result" in capsys.readouterr().err
    assert main([*mine, "--overwrite", "--execution", "cluster"]) == 0
    assert names(out) == {*RESULT, "notes.txt"}
    assert forecasts(spark.read.parquet(f"{out}/rules").collect()) == RULES

    with itx.load(str(out), spark=spark) as model:
        model.save(str(out), overwrite=True)
        assert forecasts(model.rules.collect()) == RULES
    assert main(["report", str(out)]) == 0
    assert names(out) == {*RESULT, "notes.txt"}
    assert main(["show", str(out), "--output", f"{data}/rules.csv"]) == 0
    assert b"fan@0 => heat@1" in (data / "rules.csv").read_bytes()
    assert main(["predict", str(out), source, "--output", f"{data}/next"]) == 0
    assert json.loads((data / "next/summary.json").read_bytes())["predictions"] == 1


def test_generated_parquet_is_replaced_and_mined(spark, folder):
    for rows in ("50", "200"):
        assert main(["generate", "--transactions", rows, "--output", str(folder), "--overwrite"]) == 0
    with itx.mine(str(folder), spark=spark, time="t", items="items", maxspan=0, min_count=50) as model:
        assert model.summary["rows"] == 200


def test_nothing_is_below_a_file(folder):
    (folder / "file").write_bytes(b"data")
    for below in (folder / "file/_delta_log", folder / "file/a/b"):
        assert (below.exists(), below.is_dir(), below.children(), below.glob()) == (False, False, [], [])
        with pytest.raises((FileNotFoundError, NotADirectoryError)):
            below.read_bytes()
        below.delete()
        below.delete_if_empty()
    assert (folder / "file").read_bytes() == b"data"


def test_the_staging_file_of_a_killed_run_blocks_no_save(folder):
    """The trial write before mining, and the draft of a report, are files that are named like staging folders."""
    for edition in (1, 2):
        (folder / f"_staging-{'a' * 32}").write_bytes(b"intertx")
        save_edition(folder, edition, overwrite=edition > 1)
        assert_tidy(folder, edition)


def test_a_save_killed_at_each_step_leaves_the_old_result_or_the_new(folder, killed_save, monkeypatch):
    monkeypatch.setattr(lock, "DEAD_AFTER_SECONDS", -1)  # or each next save would wait a minute
    save_edition(folder, 1)
    (folder / "notes.txt").write_bytes(b"mine")
    found = []
    for point in itertools.count():
        if not killed_save(folder, 2, point):
            break
        found.append(loaded_edition(folder))
        if (folder / "summary.json").exists():
            assert_in_place(folder, found[-1])
        save_edition(folder, 1)
        assert_tidy(folder, 1, "notes.txt")
    assert_tidy(folder, 2, "notes.txt")
    assert found == sorted(found) and found.count(1) > 10 and found.count(2) > 5


def test_the_lock_of_a_killed_writer_expires_by_the_servers_clock(folder, killed_save, monkeypatch, caplog):
    monkeypatch.setattr(lock, "DEAD_AFTER_SECONDS", 5)
    assert killed_save(folder, 1, 6)
    assert any(map(lock.is_lock, folder.children()))
    save_edition(folder, 2, overwrite=False)
    assert "Waiting for another run" in caplog.text
    assert_tidy(folder, 2)


@pytest.mark.parametrize("overwrite", [True, False])
def test_two_writers_do_not_mix(folder, overwrite):
    together = threading.Barrier(2)

    def attempt(edition):
        together.wait()
        with suppress(itx.IntertxError):
            return save_edition(folder, edition, overwrite=overwrite).summary["edition"]

    with ThreadPoolExecutor(2) as pool:
        saved = list(filter(None, pool.map(attempt, (1, 2))))
    assert len(saved) == (2 if overwrite else 1)
    last = loaded_edition(folder)
    assert last in saved
    assert_tidy(folder, last)
