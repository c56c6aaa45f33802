"""How much of this machine the process may use. In a container, that is less than the machine has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control groups and of those above them, in cgroup versions 1 and 2."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / group for group in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """The numbers in the files, or none when a file is absent or sets no limit."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for file in files for word in file.read_text().split()]
        return numbers if min(numbers) > 0 else []
    return []


def memory_bytes() -> int:
    limits = [psutil.virtual_memory().total]
    for group in _groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        if share := _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            limits.append(math.ceil(share[0] / share[1]))
    return min(limits)
