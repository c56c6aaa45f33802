"""Cleanup for when a signal ends a command, and protection for steps that must not be interrupted.

Code registers its cleanup here. On a signal, cli/runtime/signals.py runs it from another thread.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]

undo_actions: list[Callable[[], object]] = []
finishing = threading.RLock()


@contextmanager
def if_stopped(undo: Callable[[], object]) -> Iterator[None]:
    """If the command is stopped within this block, `undo` is called from another thread, perhaps twice."""
    undo_actions.append(undo)
    try:
        yield
    finally:
        undo_actions.remove(undo)


@contextmanager
def afterwards(undo: Callable[[], object]) -> Iterator[None]:
    """Calls `undo` however the block ends, a stopped command included."""
    with if_stopped(undo):
        try:
            yield
        finally:
            undo()


@contextmanager
def signals_held(unless: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Delays the Python handlers of SIGINT, SIGTERM and SIGHUP until the block ends, unless `unless()` is true."""
    if threading.current_thread() is not threading.main_thread():
        yield  # handlers run only on the main thread
        return
    handlers = {int(number): handler for number in SIGNALS if callable(handler := signal.getsignal(number))}
    held = []

    def hold(number: int, frame: FrameType | None) -> None:
        if unless():
            handlers[number](number, frame)
        else:
            held.append(number)

    try:
        for number in handlers:
            signal.signal(number, hold)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            handlers[held[0]](held[0], None)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For a short step that should finish once begun. A stopped command waits briefly for it, or never begins it."""
    if threading.current_thread() is threading.main_thread():
        with signals_held(), finishing:
            yield
    else:
        yield  # a command saves on its main thread, and a program's other threads need not wait for one another
