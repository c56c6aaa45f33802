import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.fs.local import LocalLocation
from intertx_spark.storage.folders import check_output, open_result, save
from tests.storage.editions import (
    assert_summary_tells_the_truth,
    assert_tidy,
    copy_then_delete,
    loaded_edition,
    save_edition,
    stopping,
)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


def stopped_saves(start, edition, lasting=True):
    """A copy of `start` for every point at which a save into it can stop."""
    for point in itertools.count():
        folder = shutil.copytree(start, start.with_name(f"{start.name}-{point}"))
        with stopping(point, disk_full, lasting) as stops:
            try:
                save_edition(folder, edition)
            except RunFailure as error:
                assert "No space left on device" in str(error)
        if not stops:
            return
        yield folder


def unfinished(folder):
    """Edition 2, stopped after its first table was put in place."""
    save_edition(folder, 1)
    for each in stopped_saves(folder, 2):
        if not (each / "summary.json").exists() and (each / "only2").exists() and any((each / "itemsets").iterdir()):
            return each
    raise AssertionError("no save stopped there")


@pytest.mark.parametrize(("move", "lasting"), [(LocalLocation.move_to, False), (copy_then_delete, True)])
def test_a_save_stopped_anywhere_leaves_the_old_result_or_the_new(tmp_path, monkeypatch, move, lasting):
    monkeypatch.setattr(LocalLocation, "move_to", move)
    save_edition(tmp_path / "out", 1)
    (tmp_path / "out/notes.txt").write_text("mine")
    found = []
    for folder in stopped_saves(tmp_path / "out", 2, lasting):
        assert_summary_tells_the_truth(folder)
        before = sorted(folder.rglob("*"))
        found.append(loaded_edition(folder))
        assert sorted(folder.rglob("*")) == before
        if not lasting and found[-1] == 1:
            assert_tidy(folder, 1, "notes.txt")
        check_output(folder, None, overwrite=True)
        save_edition(folder, 3)
        assert_tidy(folder, 3, "notes.txt")
    assert found == sorted(found) and found.count(1) > 10 and found.count(2) > 10


def test_a_stopped_first_save_does_not_block_the_next(tmp_path):
    (tmp_path / "out").mkdir()
    whole = []
    for folder in stopped_saves(tmp_path / "out", 1):
        assert_summary_tells_the_truth(folder)
        try:
            whole.append(loaded_edition(folder) == 1)
        except IntertxError as error:
            assert "no intertx result" in str(error)
            whole.append(False)
        save_edition(folder, 2, overwrite=whole[-1])
        assert_tidy(folder, 2)
    assert set(whole) == {False, True}


def test_recovery_can_be_stopped_anywhere_too(tmp_path):
    found = []
    for folder in stopped_saves(unfinished(tmp_path / "out"), 3):
        assert_summary_tells_the_truth(folder)
        found.append(loaded_edition(folder))
        save_edition(folder, 4)
        assert_tidy(folder, 4)
    assert found == sorted(found) and set(found) == {2, 3}


def test_a_damaged_unfinished_result_can_be_replaced(tmp_path):
    folder = unfinished(tmp_path / "out")
    shutil.rmtree(folder / "itemsets")
    save_edition(folder, 3)
    assert_tidy(folder, 3)


def test_an_unfinished_result_can_be_saved_over_itself(tmp_path, spark):
    folder = unfinished(tmp_path / "out")
    loaded = open_result(folder)
    frames = {name: loaded.frame(spark, name) for name in loaded.tables}
    save(folder, spark, frames, loaded.summary, overwrite=True)
    assert loaded_edition(folder) == 2
    assert {entry.name for entry in folder.iterdir()} == {"summary.json", *frames}


def test_kill_9_at_every_change(tmp_path):
    folders = [tmp_path / str(point) for point in range(38)]
    for folder in folders:
        save_edition(folder, 1)
    command = [sys.executable, "-m", "tests.storage.editions", *folders]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    endings = [int(line) for line in run.stdout.split()]
    assert endings.count(-signal.SIGKILL) >= 25 and set(endings) == {-signal.SIGKILL, 0}
    for folder in folders:
        assert_summary_tells_the_truth(folder)
        assert loaded_edition(folder) in (1, 2)
        save_edition(folder, 3)
        assert_tidy(folder, 3)


def test_writers_do_not_mix_and_a_reader_always_finds_a_result(tmp_path):
    save_edition(tmp_path, 0)
    with ThreadPoolExecutor(3) as pool:
        saves = [pool.submit(save_edition, tmp_path, edition) for edition in range(1, 40)]
        while not saves[-1].done():
            assert open_result(tmp_path).summary["edition"] in range(40)
    assert [each.result().summary["edition"] for each in saves] == list(range(1, 40))
    assert_tidy(tmp_path, loaded_edition(tmp_path))


def test_of_racing_writers_without_overwrite_one_wins(tmp_path):
    def attempt(edition):
        with suppress(IntertxError):
            return save_edition(tmp_path / "out", edition, overwrite=False).summary["edition"]

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(attempt, range(1, 5)))
    assert_tidy(tmp_path / "out", winner)
