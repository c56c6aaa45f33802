"""One writer at a time in a result's folder. The others wait, and the lock of a killed writer expires."""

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
# Called with a message when a writer has to wait. The commands set it to print to the terminal.
announce_wait: ContextVar[Callable[[str], None]] = ContextVar("announce_wait", default=_log.warning)


def is_lock(entry: Location) -> bool:
    return entry.name == LOCK_FILE or bool(_MARKER.fullmatch(entry.name))


@contextmanager
def sole_writer(folder: Location) -> Iterator[Callable[[], None]]:
    """Creates the folder, and holds its lock for the length of the block.

    Yields a function to call before each change, which raises if another writer has taken the lock over.
    """
    with ExitStack() as held:
        if isinstance(folder, LocalLocation) and os.name == "posix" and _flock(folder, held):
            yield lambda: None  # a live process cannot lose a flock
        else:
            yield held.enter_context(_marker(folder))


def _flock(folder: LocalLocation, held: ExitStack) -> bool:
    """Takes a flock, which `held` releases. Returns False if the file system does not support it."""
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
            # The previous writer removes the file when it is done. If this lock is on that removed file, try again.
            with suppress(FileNotFoundError):
                if os.path.samestat(path.stat(), os.fstat(file.fileno())):
                    attempt.callback(path.unlink, missing_ok=True)
                    lock = attempt.pop_all()
                    held.enter_context(afterwards(lock.close))  # closing twice unlinks once
                    return True


@contextmanager
def _marker(folder: Location) -> Iterator[Callable[[], None]]:
    """A lock for file systems without flock: a claim file, and a heartbeat file that a thread keeps rewriting."""
    name = f"_writer-{uuid.uuid4().hex}"
    # Two files, so that a late heartbeat cannot restore a claim that another writer removed as expired.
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
        if heartbeat.is_alive():
            heartbeat.join()
        with suppress(OSError):  # markers that stay behind expire
            beat.delete()
            claim.delete()

    heartbeat = threading.Thread(target=keep_beating, name="intertx-heartbeat", daemon=True)
    with afterwards(release):
        if not _claimed(claim):
            _say_waiting(folder)
            while not _claimed(claim):
                time.sleep(RETRY_SECONDS * random.random())
        heartbeat.start()
        yield confirm


def _claimed(claim: Location) -> bool:
    """Writes the claim, then looks for others. Of two writers that try at once, at least one sees that and retries."""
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
        return True  # it was there a moment ago, so its writer is alive


def _say_waiting(folder: Location) -> None:
    announce_wait.get()(f"Waiting for another run to finish saving to {folder}")
