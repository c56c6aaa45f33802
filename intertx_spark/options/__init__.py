"""The options: their declarations, how their values are read, and which may be combined."""

from intertx_spark.options.declarations import Options

__all__ = ["Options"]
