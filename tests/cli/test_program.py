"""A command as a process: its signals and its streams."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pyspark
import pytest

from tests.storage.editions import assert_tidy, save_edition

ROOT = Path(__file__).parents[2]


@contextmanager
def running(*command, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYSPARK_PYTHON": sys.executable} | variables
    with subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
    ) as process:  # fmt: skip
        try:
            yield process
        finally:
            process.kill()


STOPPED_SAVE = """
import hashlib, os, signal, sys
from intertx_spark.cli.runtime.signals import ended_by_signals
from intertx_spark.stopping import undo_actions
from intertx_spark.storage.commit import Committer
from intertx_spark.storage.folders import save
from tests.storage.editions import save_edition, tables

def stuck(staged):
    undo_actions.append(lambda: print("a thread has lost its JVM", file=sys.stderr))
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # like a kernel, it notices no signal

def signal_and_move(*arguments, move=Committer._move):
    os.kill(os.getpid(), signal.SIGTERM)
    move(*arguments)

with ended_by_signals():
    if sys.argv[2] == "staging":
        save(sys.argv[1], None, tables(2), {}, True, stuck)
    Committer._move = signal_and_move
    save_edition(sys.argv[1], 2)
"""


@pytest.mark.parametrize(
    ("number", "output", "message"),
    [(signal.SIGINT, "old", "Interrupted.\n"), (signal.SIGHUP, "new/deep", "Ended by SIGHUP.\n")],
)
def test_a_signal_undoes_a_save(tmp_path, number, output, message):
    save_edition(tmp_path / "old", 1)
    with running(sys.executable, "-c", STOPPED_SAVE, tmp_path / output, "staging") as process:
        process.stdout.readline()
        assert any((tmp_path / output).glob("_staging-*"))
        process.send_signal(number)
        assert (process.communicate(timeout=60)[1], process.returncode) == (message, 128 + number)
    assert os.listdir(tmp_path) == ["old"]
    assert_tidy(tmp_path / "old", 1)


def test_a_commit_that_has_begun_is_finished(tmp_path):
    save_edition(tmp_path, 1)
    with running(sys.executable, "-c", STOPPED_SAVE, tmp_path, "commit") as process:
        assert (process.communicate(timeout=60)[1], process.returncode) == ("Ended by SIGTERM.\n", 143)
    assert_tidy(tmp_path, 2)


@pytest.mark.spark
def test_a_signal_while_the_jvm_starts_leaves_nothing(tmp_path):
    with running(
        sys.executable, "-m", "intertx_spark", "demo", "-o", tmp_path / "out", TMPDIR=str(tmp_path)
    ) as process:
        jvms = []
        while not jvms:
            assert process.poll() is None
            time.sleep(0.05)
            jvms = psutil.Process(process.pid).children() if any(tmp_path.glob("intertx-*/tmp*")) else []
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, said.splitlines()[-1], os.listdir(tmp_path)) == (143, "Ended by SIGTERM.", [])
    assert not any(jvm.is_running() for jvm in jvms)


@pytest.mark.spark
def test_json_is_alone_on_the_standard_output_of_spark_submit(tmp_path):
    (tmp_path / "log.csv").write_text("t,alarm\n1,ring\n2,öffnen\n")
    home = Path(pyspark.__file__).parent
    settings = ["spark.ui.enabled=false", "spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1"]
    submit = [home / "bin/spark-submit", "--master", "local[1]", *(f"--conf={setting}" for setting in settings)]
    job = [ROOT / "jobs/mine.py", tmp_path / "log.csv", "-o", tmp_path / "out", "--items", "alarm", "--time", "t"]
    with running(*submit, *job, "--maxspan", "1", "--min-count", "1", "--json", SPARK_HOME=str(home)) as process:
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["transactions"]) == (0, 2)
    assert "Starting Spark" in err and "ring@0 => öffnen@1" in err
