"""One writer at a time in a result's folder. The others wait, and a killed one holds nobody up for long."""

import errno
import logging
import os
import random
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

from intertx_spark.errors import RunFailure
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location
from intertx_spark.stopping import afterwards

LOCK_FILE = "_writer.lock"
BEAT_SECONDS = 5.0
DEAD_AFTER_SECONDS = 60.0
RETRY_SECONDS = 2.0
_MARKER = re.compile(r"(_writer-[0-9a-f]{32})(\.beat)?")
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)

_log = logging.getLogger(__name__)
# How a writer says that it waits. A command shows it on the terminal.
announce_wait: ContextVar[Callable[[str], None]] = ContextVar("announce_wait", default=_log.warning)


def is_lock(entry: Location) -> bool:
    return entry.name == LOCK_FILE or bool(_MARKER.fullmatch(entry.name))


@contextmanager
def sole_writer(folder: Location) -> Iterator[Callable[[], None]]:
    """Makes the folder and waits for it.

    Gives a check, to call before each change, that raises if another writer has taken over.
    """
    with ExitStack() as held:
        if isinstance(folder, LocalLocation) and os.name == "posix" and _flock(folder, held):
            yield lambda: None  # the kernel takes a lock only from a dead process
        else:
            yield held.enter_context(_marker(folder))


def _flock(folder: LocalLocation, held: ExitStack) -> bool:
    """False on a mount that has no locks."""
    import fcntl

    path = folder.path / LOCK_FILE
    while True:
        with ExitStack() as attempt:
            folder.make_dirs()  # each time, as a writer that fails removes the folder that it made
            file = attempt.enter_context(path.open("ab"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _say_waiting(folder)
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    raise
                path.unlink(missing_ok=True)
                return False
            # A writer removes the file as it leaves, and a lock on a removed file keeps nobody out.
            with suppress(FileNotFoundError):
                if os.path.samestat(path.stat(), os.fstat(file.fileno())):
                    attempt.callback(path.unlink, missing_ok=True)
                    lock = attempt.pop_all()
                    held.enter_context(afterwards(lock.close))  # closing twice unlinks once
                    return True


@contextmanager
def _marker(folder: Location) -> Iterator[Callable[[], None]]:
    name = f"_writer-{uuid.uuid4().hex}"
    # Two files, so that the late beat of a writer given up for dead cannot bring back its claim.
    claim, beat = folder / name, folder / f"{name}.beat"
    done = threading.Event()

    def keep_beating() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(OSError):  # the next beat may succeed, and confirm() notices if none did in time
                beat.write_bytes(b"alive")

    def confirm() -> None:
        if not claim.exists():
            raise RunFailure(
                f"This save stalled for over {DEAD_AFTER_SECONDS:g} s, and another run took over {folder}. "
                "Save again, or give each run its own output."
            )

    def release() -> None:
        done.set()
        if heart.is_alive():
            heart.join()
        with suppress(OSError):  # markers that stay behind expire
            beat.delete()
            claim.delete()

    heart = threading.Thread(target=keep_beating, name="intertx-heartbeat", daemon=True)
    with afterwards(release):
        if not _claimed(claim):
            _say_waiting(folder)
            while not _claimed(claim):
                time.sleep(RETRY_SECONDS * random.random())
        heart.start()
        yield confirm


def _claimed(claim: Location) -> bool:
    """Writes the claim and then looks for rivals: of two who try at once, at least one sees the other and yields."""
    claim.parent.make_dirs()
    claim.write_bytes(b"")
    now = claim.modified()  # the file system's clock, as those of two drivers may differ
    rivals: dict[str, list[Location]] = {}
    for entry in claim.parent.children():
        if (named := _MARKER.fullmatch(entry.name)) and named[1] != claim.name:
            rivals.setdefault(named[1], []).append(entry)
    for markers in rivals.values():
        if any(_is_fresh(marker, now) for marker in markers):
            claim.delete()
            return False
        for marker in markers:
            marker.delete()
    return True


def _is_fresh(marker: Location, now: float) -> bool:
    try:
        return now - marker.modified() <= DEAD_AFTER_SECONDS
    except FileNotFoundError:
        return True  # it was there a moment ago, so its owner is at work


def _say_waiting(folder: Location) -> None:
    announce_wait.get()(f"Waiting for another run to finish saving to {folder}")
