"""The Python interface."""

from intertx_spark.api.functions import inspect, load, mine
from intertx_spark.api.model import Model

__all__ = ["Model", "inspect", "load", "mine"]
