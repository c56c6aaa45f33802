"""A small log with a known rule, and saves that are killed on a Hadoop file system."""

import itertools
import json
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.java_gateway import GatewayParameters, JavaGateway

from intertx_spark.fs.hadoop import HadoopLocation
from intertx_spark.storage import lock
from intertx_spark.storage.folders import open_result, save
from tests.storage.editions import CHANGES

OPTIONS = {"time": "day", "items": "event", "maxspan": 1, "min_count": 5, "min_confidence": 0.9}
FLAGS = [part for name, value in OPTIONS.items() for part in (f"--{name.replace('_', '-')}", str(value))]
RULES = {"fan@0 => heat@1": 10, "heat@0 => trip@1": 10, "trip@0 => fan@1": 9}


def log(days=range(30)):
    return "".join(["day,event\n", *(f"{day},{['fan', 'heat', 'trip'][day % 3]}\n" for day in days)]).encode()


def forecasts(rules):
    return {row["rule"]: row["freq"] for row in rules if row["lead"] > 0}


def names(folder):
    return {entry.name for entry in folder.children()}


def _rules(edition):
    return pa.table({"edition": [edition] * (edition + 1)})


def save_edition(folder, edition, overwrite=True):
    """One table and one extra file, which take every kind of step. A server makes each step slow."""
    extras = {"report.html": str(edition).encode()}
    return save(folder, None, {"rules": _rules(edition)}, {"edition": edition}, overwrite, lambda staged: extras)


def loaded_edition(folder):
    saved = open_result(folder)
    assert saved.whole("rules") == _rules(saved.summary["edition"])
    return saved.summary["edition"]


def assert_tidy(folder, edition, *others):
    assert names(folder) == {"summary.json", "report.html", "rules", *others}
    assert_in_place(folder, edition)


def assert_in_place(folder, edition):
    """What a reader that knows nothing of staging folders finds."""
    assert json.loads((folder / "summary.json").read_bytes())["edition"] == edition
    assert (folder / "report.html").read_bytes() == str(edition).encode()
    (part,) = (folder / "rules").children()
    assert pq.read_table(pa.BufferReader(part.read_bytes())) == _rules(edition)


def _kill_at(point, moves_by_copying):
    """From now on, counts this process's changes to the file system, and kills it at the numbered one."""
    counter, create = itertools.count(), HadoopLocation.create

    def step(half_done=lambda: None):
        if next(counter) == point:
            half_done()
            os.kill(os.getpid(), signal.SIGKILL)

    def copy(source, target):
        with create(target) as file:
            file.write(source.read_bytes())

    def guarded(name, original):
        def change(self, *args):
            step()
            if name == "create":
                step(lambda: self._system.create(self._path, True).write(b"{half"))  # and never closed
            if name == "move_to" and moves_by_copying:
                step(lambda: copy(self, *args))
            return original(self, *args)

        return change

    for name in CHANGES:
        setattr(HadoopLocation, name, guarded(name, getattr(HadoopLocation, name)))


def _serve():
    """Saves in a child process for each line of input, through the tests' JVM, and prints how the child ended."""
    _rules(2)  # Arrow imports pandas on first use, which each child would otherwise do again
    lock.BEAT_SECONDS = 1000  # a heartbeat would count as a step
    port, secret = input().split()
    gateway = GatewayParameters(port=int(port), auth_token=secret, enable_memory_management=False)
    for uri, edition, point in map(str.split, sys.stdin):
        if not (child := os.fork()):
            jvm = JavaGateway(gateway_parameters=gateway).jvm
            path = jvm.org.apache.hadoop.fs.Path(uri)
            system = path.getFileSystem(jvm.org.apache.hadoop.conf.Configuration())
            _kill_at(int(point), moves_by_copying=uri.startswith("s3a:"))
            save_edition(HadoopLocation(jvm, system, path), int(edition))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


@contextmanager
def killer(spark):
    """Yields a function that saves in a process which gets SIGKILL at the numbered change, if it has that many."""
    gateway = spark.sparkContext._gateway.gateway_parameters
    command = [sys.executable, "-m", __name__]
    with Popen(command, cwd=Path(__file__).parents[2], stdin=PIPE, stdout=PIPE, text=True) as server:
        print(gateway.port, gateway.auth_token, file=server.stdin)

        def killed_save(folder, edition, point):
            print(folder, edition, point, file=server.stdin, flush=True)
            ending = int(server.stdout.readline())
            assert ending in (0, -signal.SIGKILL)
            return bool(ending)

        yield killed_save


if __name__ == "__main__":
    _serve()
