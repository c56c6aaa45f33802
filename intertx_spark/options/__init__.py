"""Every option, declared once, and the checks of its value."""

from intertx_spark.options.declarations import Options

__all__ = ["Options"]
