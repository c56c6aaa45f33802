"""Finds what follows what, and after how long: intertransaction and time-weighted rules on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from intertx_spark.errors import IntertxError, RunFailure

if TYPE_CHECKING:
    from intertx_spark.api import inspect, load, mine
    from intertx_spark.api.model import Model

__version__ = "0.1.0"
__all__ = ["IntertxError", "Model", "RunFailure", "inspect", "load", "mine"]


def __getattr__(name: str) -> Any:
    # Executors import this package for one small module, and should not pay for all the others.
    if name in __all__:
        return getattr(import_module("intertx_spark.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
