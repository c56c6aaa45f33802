"""The results as lines of a table, printed as they come, and as JSON."""

from dataclasses import asdict
from typing import Any

from benchmarks.measure import Outcome, Timing

_LINE = "{:<20} {:>8} {:>22}  {:<16} {:>9} {:>7}  {:>7} {:<10} {:>10}  {}"
HEADER = _LINE.format(
    "workload", "ours", "GB (driver+JVM+workers)", "peer", "its time", "its GB", "ratio", "target", "itemsets", "answer"
)


def _seconds(timing: Timing) -> str:
    return "-" if timing.seconds is None else f"{'>' if timing.stopped else ''}{timing.seconds:.2f} s"


def _gigabytes(timing: Timing, *roles: str) -> str:
    return f"{sum(timing.peak_bytes.get(role, 0) for role in roles or timing.peak_bytes) / 2**30:.1f}"


def _met(outcome: Outcome) -> bool | None:
    if outcome.ratio is None or outcome.target is None or outcome.fault:
        return None
    return outcome.ratio >= outcome.target


def _peer_cells(outcome: Outcome) -> list[str]:
    peer = outcome.peer
    if not peer:
        return ["-"] * 5
    name = peer.name if peer.setting is None else f"{peer.name} ({peer.setting})"
    ratio = "-" if outcome.ratio is None else f"{'>' if peer.stopped else ''}{outcome.ratio:.2f}"
    verdict = {True: " met", False: " SHORT", None: ""}[_met(outcome)]
    return [name, _seconds(peer), _gigabytes(peer), ratio, f"{outcome.target:g}{verdict}" if outcome.target else "-"]


def line(outcome: Outcome) -> str:
    parts = "+".join(_gigabytes(outcome.ours, role) for role in ("driver", "jvm", "workers"))
    answer = outcome.fault or (f"agrees with {' and '.join(outcome.checked)}" if outcome.checked else "not compared")
    if outcome.peer and outcome.peer.failure:
        answer += f"; the peer failed: {outcome.peer.failure}"
    itemsets = "-" if outcome.itemsets is None else f"{outcome.itemsets:,}"
    memory = f"{_gigabytes(outcome.ours)} ({parts})"
    return _LINE.format(outcome.workload, _seconds(outcome.ours), memory, *_peer_cells(outcome), itemsets, answer)


def record(outcome: Outcome) -> dict[str, Any]:
    return {**asdict(outcome), "ratio": outcome.ratio, "target_met": _met(outcome)}
