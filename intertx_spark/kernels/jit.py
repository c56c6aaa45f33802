"""Compiles kernels once for a machine and keeps the machine code on disk."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock

Function = TypeVar("Function", bound=Callable[..., Any])


def _candidate_roots() -> list[Path]:
    chosen = [Path(os.environ["NUMBA_CACHE_DIR"])] if os.environ.get("NUMBA_CACHE_DIR") else []
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return [root / f"intertx-{os.getuid()}" for root in (*chosen, user_cache, Path(tempfile.gettempdir()))]


@cache
def _cache() -> tuple[Path, FileLock] | None:
    """A private folder for this version of the kernels, or None when imported from a zip or nothing is writable.

    Numba notices edits to a kernel's own file only, not to those of the kernels it calls, so the name covers all.
    """
    sources = sorted(Path(__file__).parent.glob("*.py"))
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    for root in _candidate_roots() if sources else []:
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we run, so it must not be a folder that someone else made for us.
            if root.lstat().st_uid == os.getuid() and os.access(root, os.W_OK):
                (root / version).mkdir(exist_ok=True)
                return root / version, FileLock(root / version / "compile.lock")
    return None


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL and starts no threads."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    if (place := _cache()) and not numba.config.DISABLE_JIT:
        folder, lock = place
        callers_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        dispatcher.enable_caching()
        numba.config.CACHE_DIR = callers_folder
        compile_or_load = dispatcher.compile

        def compile_in_turn(signature: Any) -> Any:
            # An executor's workers start together: the first compiles, and the others wait and load.
            with lock:
                return compile_or_load(signature)

        dispatcher.compile = compile_in_turn
    return dispatcher


def helper(function: Function) -> Function:
    """A function for kernels to call. It cannot allocate, which spares it the reference counting of its arrays."""
    return numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)(
        function
    )
