"""A stage for Spark ML pipelines that takes the place of `pyspark.ml.fpm.FPGrowth`."""

from intertx_spark.ml.fpm import FPGrowth, FPGrowthModel

__all__ = ["FPGrowth", "FPGrowthModel"]
