"""Ends a command within five seconds of Ctrl-C, SIGTERM or SIGHUP, whatever it is doing.

The work may be deep in a kernel or waiting for the JVM, so it is not asked to stop. Its main thread is halted at its
next line of Python, while a watcher undoes what `stopping` lists and ends the process.
"""

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from intertx_spark import stopping

SECONDS_IN_ALL = 4.5
SECONDS_FOR_A_STEP = 2.0
_POLL_SECONDS = 0.2
_RESTORE_TERMINAL = b"\r\x1b[2K\x1b[?25h"  # clears the spinner's line, and shows the cursor that it hid


def is_submitted() -> bool:
    """Whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


@contextmanager
def ended_by_signals(with_parent: bool = False) -> Iterator[None]:
    """For the main thread of a process that is the command's own. `with_parent` takes the parent's end for SIGHUP."""
    # A signal that is ignored, as under nohup, stays so.
    numbers = [number for number in stopping.SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    reader, writer = socket.socketpair()
    reader.settimeout(_POLL_SECONDS)
    writer.setblocking(False)
    parent = os.getppid()

    def watch() -> None:
        while not (with_parent and os.getppid() != parent):
            with suppress(TimeoutError):
                if (number := reader.recv(1)[0]) in numbers:
                    _stop(number)
        # The main thread must be halted as for any other signal.
        signal.raise_signal(signal.SIGHUP)
        _stop(signal.SIGHUP)

    # Python writes a signal's number there at once, even while the main thread cannot run a handler.
    signal.set_wakeup_fd(writer.fileno())
    threading.Thread(target=watch, name="intertx-signals", daemon=True).start()
    for number in numbers:
        signal.signal(number, _halt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        signal.set_wakeup_fd(-1)
        writer.detach()  # closing it would wake the watcher


def _halt(number: int, _: object) -> NoReturn:
    time.sleep(SECONDS_IN_ALL + _POLL_SECONDS)
    os._exit(128 + number)


def _stop(number: int) -> NoReturn:
    deadline = time.monotonic() + SECONDS_IN_ALL

    def attempt(step: Callable[[], object]) -> None:
        # A step can hang, on a store that does not answer or a lock that the halted thread holds.
        thread = threading.Thread(target=_quietly, args=[step], daemon=True)
        thread.start()
        thread.join(min(SECONDS_FOR_A_STEP, max(deadline - time.monotonic(), 0)))

    try:
        sys.stderr = io.StringIO()  # the spinner would go on, and PySpark's threads complain when the JVM goes
        message = "Interrupted.\n" if number == signal.SIGINT else f"Ended by {signal.Signals(number).name}.\n"
        attempt(lambda: os.write(2, _RESTORE_TERMINAL * os.isatty(2) + message.encode()))
        attempt(stopping.finishing.acquire)
        # Twice, as a store's files can be removed only while the JVM lives, and until it is gone it may write more.
        for undo in stopping.undo_actions[::-1] * 2:
            attempt(undo)
    finally:
        os._exit(128 + number)


def _quietly(step: Callable[[], object]) -> None:
    with suppress(Exception):
        step()
