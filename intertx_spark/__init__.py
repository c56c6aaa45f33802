"""Finds what follows what, and after how long: intertransaction and time-weighted rules on Spark.

`mine` finds rules and returns a `Model`, `inspect` helps to choose a threshold, and `load` opens a saved model.
`compare` says what changed between two models.
"""

from importlib import import_module

from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.version import __version__

__all__ = ["IntertxError", "Model", "RunFailure", "__version__", "compare", "inspect", "load", "mine"]


def __getattr__(name: str) -> object:
    # Executors import this package for one small module, so the API is imported only when it is first used.
    # Editors find these names in __init__.pyi.
    if name in __all__:
        return getattr(import_module("intertx_spark.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*{*globals(), *__all__}]
