"""report.html and the notebook summary. Neither needs Spark or Numba."""

from intertx_spark.report.document import REPORT, notebook_summary, render

__all__ = ["REPORT", "notebook_summary", "render"]
