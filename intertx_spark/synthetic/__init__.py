"""The synthetic transactions of Lu, Feng and Han (2000), section 5.1."""

from intertx_spark.synthetic.frame import generate
from intertx_spark.synthetic.recipe import Recipe

__all__ = ["Recipe", "generate"]
