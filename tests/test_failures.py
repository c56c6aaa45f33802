"""Failures that a retry may cure are told from bad input, and Ctrl-C or a damaged cache does no harm."""

import errno
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from py4j.protocol import Py4JNetworkError
from pyspark.errors import PySparkException

from intertx_spark.cli.commands.mine import finish
from intertx_spark.errors import IntertxError, RunFailure, is_bad_path
from intertx_spark.fs.hadoop import as_os_errors
from intertx_spark.fs.local import LocalLocation
from intertx_spark.kernels.eclat import OUT_OF_WORK, Stack
from intertx_spark.mining.bag import Threads, stop_flag
from intertx_spark.mining.itemsets import projected_database
from intertx_spark.sql.expressions import reading_rows
from intertx_spark.storage.folders import open_result
from tests.storage.editions import save_edition
from tests.support.in_memory import mine_rows

UNREAD = "[FAILED_READ_FILE.NO_HINT] Encountered error while reading file file:/a.parquet.\n\tat a.B.c(B.java:1)\n"


@pytest.mark.parametrize(
    ("trace", "kind", "message"),
    [
        (f"{UNREAD}Caused by: java.net.SocketTimeoutException: Read timed out", RunFailure, "Read timed out"),
        (f"{UNREAD}Caused by: java.io.IOException: No space left on device", RunFailure, "No space left"),
        (f"{UNREAD}Caused by: java.lang.OutOfMemoryError: Java heap space", RunFailure, "heap space"),
        ("Job aborted: Lost task 0.3: ExecutorLostFailure (executor 1 exited)", RunFailure, "executor 1 exited"),
        (f"{UNREAD}Caused by: java.lang.RuntimeException: a.parquet is not a Parquet file", IntertxError, "a.parquet"),
        ("[CAST_INVALID_INPUT] The value 'java.net.SocketException' cannot be cast", IntertxError, "fails on a row"),
    ],
)
def test_a_failed_read_is_bad_input_only_if_the_data_is_at_fault(trace, kind, message):
    with pytest.raises(kind, match=message), reading_rows():
        raise PySparkException(trace)


@pytest.mark.parametrize(
    ("name", "message", "bad_path"),
    [
        ("java.net.SocketTimeoutException", "Read timed out", False),
        ("java.io.IOException", "Could not get block locations", False),
        ("java.io.FileNotFoundException", "/a (Too many open files)", False),
        ("java.io.FileNotFoundException", "/a (Permission denied)", True),
        ("org.apache.hadoop.security.AccessControlException", "user=me, access=WRITE", True),
        ("org.apache.hadoop.fs.ParentNotDirectoryException", "/a", True),
    ],
)
def test_the_jvms_errors_tell_a_bad_path(spark, name, message, bad_path):
    failure = getattr(spark._jvm, name)(message)
    with pytest.raises(OSError) as caught, as_os_errors():
        spark._jvm.org.apache.commons.lang3.exception.ExceptionUtils.rethrow(failure)
    assert (str(caught.value), is_bad_path(caught.value)) == (f"{name}: {message}", bad_path)


@pytest.mark.parametrize(
    ("number", "kind"),
    [
        (errno.ENOSPC, RunFailure),
        (errno.ETIMEDOUT, RunFailure),
        (errno.EACCES, IntertxError),
        (errno.EROFS, IntertxError),
    ],
)
def test_saving_and_loading_tell_a_bad_path_from_a_bad_moment(tmp_path, monkeypatch, number, kind):
    def fail(_):
        raise OSError(number, os.strerror(number))

    saved = save_edition(tmp_path / "old", 1)
    monkeypatch.setattr(LocalLocation, "create", fail)
    with pytest.raises(kind, match=os.strerror(number)):
        save_edition(tmp_path / "new/deep", 1)
    assert os.listdir(tmp_path) == ["old"]
    monkeypatch.setattr(LocalLocation, "open", fail)
    for read in (lambda: open_result(tmp_path / "old"), lambda: saved.whole("rules")):
        with pytest.raises(kind, match=os.strerror(number)):
            read()


def test_a_page_that_cannot_be_decoded_is_bad_input(tmp_path):
    saved = save_edition(tmp_path, 1)
    with saved.files("rules")[0].path.open("r+b") as file:
        file.write(b"PAR1" + b"\xff" * 20)
    with pytest.raises(IntertxError, match="mine it again"):
        saved.whole("rules")


def test_a_failure_to_free_caches_loses_no_result():
    def lost():
        raise Py4JNetworkError("the JVM is gone")

    model = SimpleNamespace(best_rules=lambda _: SimpleNamespace(to_pylist=list), unpersist=lost)
    assert callable(finish(model, None, False, None, print))


@pytest.fixture
def ctrl_c():
    """A function that sends it. PySpark's own handler may be in place."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_the_threads_and_starts_no_more(ctrl_c):
    started, both = [], threading.Barrier(2)

    def work(part):
        started.append(part)
        if part < 2 and both.wait() == 0:
            ctrl_c()
        while not stop_flag()[0]:
            time.sleep(0.001)

    with pytest.raises(KeyboardInterrupt):
        Threads(2).spread(work, range(50))
    assert sorted(started) == [0, 1]


def test_ctrl_c_stops_the_depth_first_search(ctrl_c, monkeypatch):
    endings = queue.Queue()

    def interrupted(*arguments, run_eclat=projected_database.run_eclat):
        [stack] = [each for each in arguments if isinstance(each, Stack)]
        ctrl_c()
        while not stack.stop[0]:
            time.sleep(0.001)
        endings.put(ending := run_eclat(*arguments))
        return ending

    monkeypatch.setattr(projected_database, "run_eclat", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mine_rows([(0, (step,), list("abcd")) for step in range(9)], {"maxspan": 1, "min_count": 2})
    assert endings.get(timeout=120) == (0, OUT_OF_WORK)


LINKING = """
import numpy, os, signal, threading
from intertx_spark.kernels.trie import link

def linked(nodes):
    return link(*numpy.zeros((2, nodes), "i4"))

print(linked(3).children[0], sum(link.stats.cache_misses.values()))
signal.signal(signal.SIGINT, signal.default_int_handler)
for _ in range(5):
    try:
        threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            linked(1_000_000)
    except KeyboardInterrupt:
        pass
"""


def test_a_kernel_survives_ctrl_c_and_a_damaged_cache(tmp_path):
    def children_and_compilations():
        variables = {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[1])}
        return subprocess.check_output([sys.executable, "-c", LINKING], env=os.environ | variables).split()

    assert children_and_compilations() == [b"2", b"1"]
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert children_and_compilations() == [b"2", b"1"]
    code = next(tmp_path.rglob("*.nbc"))
    content = code.read_bytes()
    code.write_bytes(content[:1000] + bytes(500) + content[1500:])
    assert children_and_compilations() == [b"2", b"1"]
    assert children_and_compilations() == [b"2", b"0"]
