"""Compiles kernels once for a machine and keeps the machine code on disk."""

import hashlib
import inspect
import os
import pickle
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numba
from filelock import FileLock
from numba.core import caching, registry, serialize

from intertx_spark.stopping import signals_held

Function = TypeVar("Function", bound=Callable[..., Any])


def _candidate_roots() -> list[Path]:
    chosen = [Path(os.environ["NUMBA_CACHE_DIR"])] if os.environ.get("NUMBA_CACHE_DIR") else []
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # Not tempfile's folder, which is a command's scratch folder while its JVM starts.
    temporary = [Path(folder) for folder in (os.environ.get("TMPDIR"), "/tmp") if folder]
    return [root / f"intertx-{os.getuid()}" for root in (*chosen, user_cache, *temporary)]


@cache
def cache_folder() -> Path | None:
    """A private folder for this version of the kernels, or None if nothing is writable.

    Numba notices edits to a kernel's own file only, not to those of the kernels it calls, so the name covers all.
    """
    sources = sorted((file for file in files(__package__).iterdir() if file.name.endswith(".py")), key=str)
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

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, target_context: Any, payload: tuple[bytes, bytes]) -> Any:
        # Damaged machine code would crash the process, or count wrongly.
        digest, content = payload
        if hashlib.sha256(content).digest() != digest:
            raise ValueError("a cached kernel is damaged")
        return super().rebuild(target_context, pickle.loads(content))


class _Cache(caching.FunctionCache):
    """A cache whose failures, such as a damaged file or a full disk, only cause a recompilation."""

    _impl_class = _Implementation

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


_thread = threading.local()


def _is_compiling() -> bool:
    return getattr(_thread, "compiling", False)


class _Kernel(registry.CPUDispatcher):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        # Numba calls Python to wrap the arrays that a kernel returns, and crashes if that raises KeyboardInterrupt.
        with signals_held(unless=_is_compiling):
            return super().__call__(*arguments, **named)

    def compile(self, signature: Any) -> Any:
        outer, _thread.compiling = _is_compiling(), True
        try:
            # An executor's workers start together: the first compiles, and the others wait and load.
            with _lock() if cache_folder() else nullcontext():
                return super().compile(signature)
        finally:
            _thread.compiling = outer


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It releases the GIL and starts no threads.

    Pass large arrays in: NumPy asks for huge pages and Numba does not, so NumPy's are several times quicker to fill.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher.__class__ = _Kernel
        if cache_folder():
            dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Function) -> Function:
    """A function for kernels to call. It cannot allocate, which spares it the reference counting of its arrays."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(nogil=True, error_model="numpy", **options)(function)
