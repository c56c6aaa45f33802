"""The Python interface."""

from intertx_spark.api.functions import compare, inspect, load, mine
from intertx_spark.api.model import Model

__all__ = ["Model", "compare", "inspect", "load", "mine"]
