"""Compiles kernels once for a machine and keeps the machine code on disk."""

import hashlib
import inspect
import pickle
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any, ClassVar, TypeVar

import numba
from filelock import FileLock
from numba.core import caching, registry, serialize
from numba.core.compiler_lock import global_compiler_lock

from intertx_spark.cache import cache_folder
from intertx_spark.stopping import signals_held

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _lock(name: str) -> FileLock:
    return FileLock(f"{cache_folder()}/{name}.lock")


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
            # Numba's lock comes first, or a thread that compiles a kernel within a kernel could wait for ever.
            with global_compiler_lock, _lock(self.py_func.__name__) if cache_folder() else nullcontext():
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
