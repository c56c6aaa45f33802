"""Runs contenders in processes of their own.

MLlib's tasks and PyFIM's C code cannot be cancelled, and would take the cores from the next run. A process can be
ended, and its memory is its own.
"""

import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil
from py4j.protocol import Py4JError
from pyspark import cloudpickle
from pyspark.errors import PySparkException

from benchmarks.contenders import Contender, Options
from intertx_spark import IntertxError

Result = TypeVar("Result")

# In a worker: the prepared contenders of the workload in hand, by name.
_prepared: dict[str, Contender] = {}


class Failure(Exception):
    """A contender ended without a result, as MLlib does when the heap is full."""


def prepare(contender: Contender, path: Path, options: Options) -> None:
    contender.prepare(path, options)
    _prepared[contender.name] = contender


def timed_run(name: str, setting: Any) -> float:
    start = time.perf_counter()
    result = _prepared[name].run(setting)
    seconds = time.perf_counter() - start
    del result
    return seconds


def answer(name: str, setting: Any) -> Any:
    return _prepared[name].answer(setting)


def forget() -> None:
    _prepared.clear()


def _log_to(log: Path) -> None:
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())


def _call(pickled: bytes) -> Any:
    function, arguments = pickle.loads(pickled)
    try:
        return function(*arguments)
    except (Py4JError, PySparkException, IntertxError, MemoryError, OSError, subprocess.CalledProcessError) as error:
        sys.excepthook(type(error), error, error.__traceback__)
        raise Failure(type(error).__name__) from None


class Worker:
    """One process, with any JVM and Python workers under it. What it prints goes to `log`."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self.prepared: set[str] = set()
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _log_to, (log,))
        self.process = psutil.Process(self._pool.submit(os.getpid).result())
        self.alive = True

    def call(self, function: Callable[..., Result], *arguments: Any, limit: float | None = None) -> Result:
        """The function's result. After `limit` seconds (TimeoutError) or a Failure, the process is ended."""
        try:
            return self._pool.submit(_call, cloudpickle.dumps((function, arguments))).result(limit)
        except TimeoutError:
            self.close()
            raise
        except (Failure, BrokenProcessPool) as error:
            self.close()
            raise Failure(f"{error if isinstance(error, Failure) else 'process died'}; see {self.log}") from None

    def close(self) -> None:
        if not self.alive:
            return
        self.alive = False
        with suppress(psutil.NoSuchProcess):
            descendants = self.process.children(recursive=True)
            self.process.kill()
            # Asked first, so that a JVM removes its temporary files.
            _signal_each(descendants, psutil.Process.terminate)
            _, running = psutil.wait_procs(descendants, timeout=3)
            _signal_each(running, psutil.Process.kill)
        self._pool.shutdown()


def _signal_each(processes: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


class Workers:
    """Workers by name. They last from workload to workload, so that their JVMs stay warm."""

    def __init__(self, log_folder: Path) -> None:
        self._log_folder = log_folder
        self._workers: dict[str, Worker] = {}

    def __getitem__(self, name: str) -> Worker:
        if name not in self._workers or not self._workers[name].alive:
            self._workers[name] = Worker(self._log_folder / f"{name}.log")
        return self._workers[name]

    def end_workload(self) -> None:
        """Forget the contenders. Only a process with a JVM gains from staying, and others would keep their memory."""
        for worker in self._workers.values():
            if worker.alive and worker.process.children():
                worker.call(forget)
                worker.prepared.clear()
            else:
                worker.close()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
