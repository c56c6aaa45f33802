"""Compiles kernels once for a machine and keeps the machine code on disk."""

import hashlib
import inspect
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numba
from filelock import FileLock
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])


def _candidate_roots() -> list[Path]:
    chosen = [Path(os.environ["NUMBA_CACHE_DIR"])] if os.environ.get("NUMBA_CACHE_DIR") else []
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return [root / f"intertx-{os.getuid()}" for root in (*chosen, user_cache, Path(tempfile.gettempdir()))]


@cache
def cache_folder() -> Path | None:
    """A private folder for this version of the kernels, or None if nothing is writable.

    Numba notices edits to a kernel's own file only, not to those of the kernels it calls, so the name covers all.
    """
    sources = sorted(
        (file for file in files(__package__).iterdir() if file.name.endswith(".py")), key=lambda file: file.name
    )
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    for root in _candidate_roots():
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we run, so it must not be a folder that someone else made for us.
            if root.lstat().st_uid == os.getuid() and os.access(root, os.W_OK):
                (folder := root / f"{version}-numba-{numba.__version__}").mkdir(exist_ok=True)
                return folder
    return None


def never_compiled() -> bool:
    return not ((folder := cache_folder()) and any(folder.glob("windows.*.nbi")))


@cache
def _lock() -> FileLock:
    return FileLock(f"{cache_folder()}/compile.lock")


@cache
def _stamp(module: Any) -> str:
    return hashlib.sha256(inspect.getsource(module).encode()).hexdigest()


class _Locator(caching._CacheLocator):
    """Numba's own locators go by the source's path, which is new for every job that unpacks an archive."""

    def __init__(self, function: Any, path: str) -> None:
        self._function, self._py_file = function, path

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return _stamp(inspect.getmodule(self._function))

    def get_disambiguator(self) -> str:
        return "kernel"

    @classmethod
    def from_function(cls, function: Any, path: str) -> "_Locator":
        return cls(function, path)


class _Implementation(caching.CompileResultCacheImpl):
    _locator_classes: ClassVar = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _Implementation


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL and starts no threads.

    Pass large arrays in: NumPy asks for huge pages and Numba does not, so NumPy's are several times quicker to fill.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if cache_folder() and not numba.config.DISABLE_JIT:
        dispatcher._cache, compile_or_load = _Cache(function), dispatcher.compile

        def compile_in_turn(signature: Any) -> Any:
            # An executor's workers start together: the first compiles, and the others wait and load.
            with _lock():
                return compile_or_load(signature)

        dispatcher.compile = compile_in_turn
    return dispatcher


def helper(function: Function) -> Function:
    """A function for kernels to call. It cannot allocate, which spares it the reference counting of its arrays."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(nogil=True, error_model="numpy", **options)(function)
