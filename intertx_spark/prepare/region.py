"""Which offsets of a window a SQL condition allows."""

import numpy as np
from numpy import ndarray
from pyspark.sql import SparkSession

from intertx_spark.options import Options
from intertx_spark.sql.expressions import analysed, quoted, users_sql


def allowed_offsets(spark: SparkSession, options: Options) -> ndarray:
    """By offset, with time first: whether `region` holds there. The origin is always allowed."""
    assert options.region
    allowed = np.zeros([span + 1 for span in options.spans], bool)
    axes = list(zip(allowed.shape, allowed.strides, strict=True))[0 if options.time else 1 :]
    offsets = [
        f"int(id div {stride} % {size}) as {quoted(name)}"
        for name, (size, stride) in zip(options.dimensions, axes, strict=True)
    ]
    with users_sql("region", options.region):
        cells = analysed(spark.range(1, allowed.size, 1, 1).selectExpr("id as __cell", *offsets).where(options.region))
    allowed.flat[[0, *(row[0] for row in cells.select("__cell").collect())]] = True
    return allowed
