"""The generator's parameters, each declared once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from intertx_spark.errors import IntertxError
from intertx_spark.options.parsing import option, parse_options
from intertx_spark.options.values import SHARE, Kind, number, whole

GROUP = "Synthetic data"
MAX_SIZE = 1_000
MAX_PATTERN_SIZE = 62  # the items that survive corruption are the bits of one integer
_AT_MOST = (("mean_size", "max_size"), ("mean_pattern_size", "max_pattern_size"), ("mean_size", "items"))


def _mean_up_to(most: int) -> Kind:
    return number(lambda mean: 0 < mean <= most, f"above 0 and at most {most:,}")


# fmt: off
@dataclass(frozen=True)
class Recipe:
    """The parameters of a synthetic data set, as in the paper's Table II. `Recipe.parse` checks them."""

    transactions: int = option(GROUP, whole(1, 10**12), "|D|, the number of transactions: one for each step.", 100_000)
    mean_size: float = option(GROUP, _mean_up_to(MAX_SIZE), "|T|, the mean size of a transaction.", 5)
    max_size: int = option(GROUP, whole(1, MAX_SIZE), "|MT|, the largest transaction. By default |T| + 3.")
    patterns: int = option(GROUP, whole(1, 100_000), "|L|, the number of planted patterns.", 1_000)
    mean_pattern_size: float = option(GROUP, _mean_up_to(MAX_PATTERN_SIZE), "|I|, the mean size of a pattern.", 3)
    max_pattern_size: int = option(GROUP, whole(1, MAX_PATTERN_SIZE), "|MI|, the largest pattern. By default 2|I| + 1.")
    items: int = option(GROUP, whole(1, 2**31 - 1), "N, the number of items.", 1_000)
    maxspan: int = option(GROUP, whole(0, 1_000), "W, the largest gap between two items of a pattern.", 3)
    correlation: float = option(GROUP, SHARE, "The mean share of a pattern that is taken from the one before.", 0.5)
    corruption: float = option(GROUP, number(lambda level: 0 <= level < 1, "from 0 to below 1"),
        "The mean chance that a pattern loses one more item each time it is used.", 0.5)
    corruption_variance: float = option(GROUP, SHARE, "The variance of that chance among patterns.", 0.1)
    seed: int = option(GROUP, whole(0, 2**32 - 1), "The same seed and parameters give the same rows.", 0)
    # fmt: on

    @staticmethod
    def parse(given: Mapping[str, Any]) -> "Recipe":
        """A checked recipe from keywords or flags. None means the default."""
        read = vars(parse_options(Recipe, given))
        # These two formulas give every pair of settings in the paper's Table II.
        read["max_size"] = read["max_size"] or min(math.ceil(read["mean_size"]) + 3, MAX_SIZE)
        largest_pattern = min(math.ceil(2 * read["mean_pattern_size"]) + 1, MAX_PATTERN_SIZE)
        read["max_pattern_size"] = read["max_pattern_size"] or largest_pattern
        for mean, most in _AT_MOST:
            if read[mean] > read[most]:
                raise IntertxError(
                    f"{mean} ({read[mean]:g}) is above {most} ({read[most]}). Lower the first or raise the second."
                )
        return Recipe(**read)

    @property
    def name(self) -> str:
        """As the paper names its data sets: T5-I3-W3-N1000-D100K."""
        units = ((10**6, "M"), (10**3, "K"), (1, ""))
        length = next(f"{self.transactions // unit}{letter}" for unit, letter in units if self.transactions % unit == 0)
        return f"T{self.mean_size:g}-I{self.mean_pattern_size:g}-W{self.maxspan}-N{self.items}-D{length}"
