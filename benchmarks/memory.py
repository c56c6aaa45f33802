"""Peak resident memory of a process and all that it started."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import psutil

SAMPLE_SECONDS = 0.1
SAMPLES_FOR_EACH_SEARCH = 10  # finding descendants reads the whole process table, so it is done less often


Role = Callable[[psutil.Process, str], str | None]


def _local_role(process: psutil.Process, above: str) -> str | None:
    under_jvm = above in ("jvm", "workers")
    if process.name() != "java":
        return "workers" if under_jvm else "driver"
    return None if under_jvm else "jvm"  # a JVM's fork is the same memory until it becomes another program


def _roles(root: psutil.Process, role_of: Role) -> dict[psutil.Process, str]:
    roles: dict[psutil.Process, str] = {}
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            parent = process.parent()
            if role := role_of(process, roles.get(parent, "") if parent else ""):
                roles[process] = role
    return roles


class PeakMemory:
    """While entered, keeps in `peak` the bytes by role (driver, jvm, workers) of the sample with the highest sum."""

    def __init__(self, root: psutil.Process, role_of: Role = _local_role) -> None:
        self.peak_of_each: Counter[str] = Counter()  # at whatever time each role had its own
        self._role_of = role_of
        self.peak: Counter[str] = Counter()
        self._root = root
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "PeakMemory":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while True:
                roles = _roles(self._root, self._role_of)
                for _ in range(SAMPLES_FOR_EACH_SEARCH):
                    self._sample(roles)
                    if self._done.wait(SAMPLE_SECONDS):
                        return

    def _sample(self, roles: dict[psutil.Process, str]) -> None:
        now: Counter[str] = Counter()
        for process, role in roles.items():
            with suppress(psutil.Error):
                now[role] += process.memory_info().rss
        self.peak = max(self.peak, now, key=Counter.total)
        self.peak_of_each |= now
