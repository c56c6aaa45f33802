"""Runs one workload: tunes and warms each side, times them in turn, and compares the answers."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import worker
from benchmarks.contenders import Contender, Options
from benchmarks.digest import Digest, disagreement
from benchmarks.memory import PeakMemory
from benchmarks.worker import Failure, Worker, Workers
from benchmarks.workloads import Workload

LONG_SECONDS = 60  # a peer that takes longer is timed once
WARM_UP_SECONDS, WARM_UP_RUNS = 15, 3
RESTART_SECONDS = 15  # about what a new warm JVM costs, so a losing try that is shorter is left to finish


@dataclass
class Timing:
    name: str
    setting: Any = None
    runs: list[float] = field(default_factory=list)
    stopped: bool = False  # then `runs` holds the time at which it was stopped
    failure: str | None = None
    peak_bytes: dict[str, int] = field(default_factory=dict)

    @property
    def seconds(self) -> float | None:
        return statistics.median(self.runs) if self.runs else None


@dataclass
class Outcome:
    workload: str
    ours: Timing
    peer: Timing | None
    target: float | None
    itemsets: int | None = None
    checked: list[str] = field(default_factory=list)
    fault: str | None = None

    @property
    def ratio(self) -> float | None:
        return self.peer.seconds / self.ours.seconds if self.peer and self.peer.seconds and self.ours.seconds else None


class Side:
    """A contender at work on one input."""

    def __init__(self, contender: Contender, path: Path, options: Options, workers: Workers) -> None:
        self.contender, self.path, self.options, self.workers = contender, path, options, workers
        self.timing = Timing(contender.name, contender.settings[0])

    def _ready_worker(self) -> Worker:
        process = self.workers[self.contender.process]
        if self.contender.name not in process.prepared:
            process.call(worker.prepare, self.contender, self.path, self.options)
            process.prepared.add(self.contender.name)
        return process

    def _run(self, setting: Any, limit: float | None = None) -> tuple[float | None, Counter[str]]:
        """Seconds, or None if stopped at the limit, and peak memory."""
        process = self._ready_worker()
        with PeakMemory(process.process) as memory:
            try:
                seconds = process.call(worker.timed_run, self.contender.name, setting, limit=limit)
            except TimeoutError:
                seconds = None
        return seconds, memory.peak

    def _record(self, seconds: float, peak: Counter[str]) -> None:
        self.timing.runs.append(seconds)
        if peak.total() > sum(self.timing.peak_bytes.values()):
            self.timing.peak_bytes = dict(peak)

    def tune(self, limit: float | None = None, long_run_counts: bool = False) -> None:
        """Try each setting and keep the fastest; then warm up, unless that run is to be the only one."""
        finished, stopped, failures = [], [], []
        for setting in self.contender.settings:
            try:
                seconds, peak = self._run(setting, limit)
            except Failure as failure:
                failures.append(failure)
                continue
            if seconds is None:
                stopped.append(peak)
            else:
                finished.append((seconds, peak, setting))
                limit = max(min(run[0] for run in finished), RESTART_SECONDS)
        if finished:
            seconds, peak, self.timing.setting = min(finished, key=lambda run: run[0])
            if long_run_counts and seconds > LONG_SECONDS:
                self._record(seconds, peak)
            for _ in range(min(WARM_UP_RUNS, int(WARM_UP_SECONDS / seconds))):
                self._run(self.timing.setting)
        elif stopped and limit:
            self.timing.stopped, self.timing.setting = True, None
            self._record(limit, stopped[0])
        else:
            raise failures[0]

    def time_once(self) -> None:
        seconds, peak = self._run(self.timing.setting)
        assert seconds is not None
        self._record(seconds, peak)

    def answer(self) -> Sequence[Digest]:
        return self._ready_worker().call(worker.answer, self.contender.name, self.timing.setting)


def measure(workload: Workload, path: Path, runs: int, workers: Workers) -> Outcome:
    ours = Side(workload.ours, path, workload.options, workers)
    peer = Side(workload.peer, path, workload.options, workers) if workload.peer else None
    outcome = Outcome(workload.name, ours.timing, peer.timing if peer else None, workload.target)
    try:
        our_answer = ours.answer()
        ours.tune()
        if workload.stop_at:  # the peer's limit depends on our median
            for _ in range(runs):
                ours.time_once()
        rivals = [peer] if peer and _tune_peer(peer, workload.stop_at, ours.timing.seconds) else []
        in_turn = [side for side in (ours, *rivals) if not side.timing.runs]
        for side in in_turn * runs:
            side.time_once()
        _check(outcome, our_answer, rivals[0].answer() if rivals else (), workload.known_itemsets)
    except Failure as failure:
        outcome.fault = f"failed: {failure}"
    workers.end_workload()
    return outcome


def _tune_peer(peer: Side, stop_at: float | None, our_seconds: float | None) -> bool:
    """Whether the peer can finish."""
    try:
        peer.tune(stop_at * our_seconds if stop_at and our_seconds else None, long_run_counts=True)
    except Failure as failure:
        peer.timing.failure = str(failure)
    return not (peer.timing.stopped or peer.timing.failure)


def _check(outcome: Outcome, ours: Sequence[Digest], theirs: Sequence[Digest], known_itemsets: int | None) -> None:
    if not ours:
        return
    outcome.itemsets = ours[0].rows
    if theirs:
        outcome.checked.append("peer")
    if known_itemsets is not None:
        outcome.checked.append("known count")
    if difference := disagreement(ours, theirs):
        outcome.fault = f"DIFFERENT: {difference}"
    elif known_itemsets not in (None, outcome.itemsets):
        outcome.fault = f"DIFFERENT: the known count is {known_itemsets:,}"
