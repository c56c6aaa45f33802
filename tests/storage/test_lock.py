import errno
import fcntl
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from intertx_spark.errors import RunFailure
from intertx_spark.fs.paths import location
from intertx_spark.storage import lock
from intertx_spark.storage.folders import save
from tests.mounts import mounted
from tests.storage.editions import assert_tidy, save_edition, tables


@pytest.fixture(autouse=True)
def quick_markers(monkeypatch):
    monkeypatch.setattr(lock, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.02)


@pytest.fixture
def no_flock(monkeypatch):
    def unsupported(file, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)


def age_markers(folder):
    for marker in folder.glob("_writer-*"):
        os.utime(marker, (0, 0))


def assert_one_at_a_time(folder):
    inside = threading.Lock()

    def occurrence(_):
        with lock.sole_writer(folder) as confirm:
            assert inside.acquire(blocking=False)
            time.sleep(0.03)
            confirm()
            inside.release()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(occurrence, range(6)))
    assert folder.children() == []


def test_flock_admits_one_writer(tmp_path):
    assert_one_at_a_time(location(tmp_path))


def test_markers_admit_one_writer_on_a_mount_without_locks(tmp_path, no_flock):
    assert_one_at_a_time(location(tmp_path))


def test_markers_admit_one_writer_through_hadoop(tmp_path, spark):
    with mounted(spark, tmp_path) as root:
        assert_one_at_a_time(location(f"{root}/data", spark))


def test_the_markers_of_a_dead_writer_expire(tmp_path, spark):
    for name in [f"_writer-{'a' * 32}", f"_writer-{'a' * 32}.beat", f"_writer-{'b' * 32}.beat"]:
        (tmp_path / name).touch()
    age_markers(tmp_path)
    with mounted(spark, tmp_path) as root:
        save_edition(f"{root}/data", 1, spark, overwrite=False)
    assert_tidy(tmp_path, 1)


def test_a_heartbeat_keeps_an_old_claim(tmp_path, no_flock):
    with lock.sole_writer(location(tmp_path)) as confirm:
        age_markers(tmp_path)
        while not any(beat.stat().st_mtime for beat in tmp_path.glob("*.beat")):
            time.sleep(0.01)
        assert not lock._claimed(location(tmp_path / f"_writer-{'c' * 32}"))
        confirm()


def test_a_stalled_writer_yields_to_the_one_that_took_over(tmp_path, no_flock, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 1000)

    def stall(staged):
        age_markers(tmp_path)
        save_edition(tmp_path, 2)
        return {}

    with pytest.raises(RunFailure, match="another run took over"):
        save(tmp_path, None, tables(1), {}, True, stall)
    assert_tidy(tmp_path, 2)
