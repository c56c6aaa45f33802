"""The patterns that are planted in the transactions. The paper calls them "potentially large extended itemsets"."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.synthetic.recipe import Recipe

MAX_CORRUPTION = 0.99  # at 1, a pattern would never put an item anywhere


class Patterns(NamedTuple):
    """Pattern p is `items[starts[p]:starts[p + 1]]` at the same slice of `lags`, which ascend from 0."""

    starts: ndarray
    items: ndarray
    lags: ndarray
    weights: ndarray
    corruption: ndarray


def random_stream(recipe: Recipe, number: int) -> np.random.RandomState:
    """Stream 0 makes the patterns, and each chunk has its own. RandomState is the same in every NumPy release."""
    return np.random.RandomState([recipe.seed, number])


def draw_patterns(recipe: Recipe) -> Patterns:
    random = random_stream(recipe, 0)
    largest = min(recipe.max_pattern_size, recipe.items * (recipe.maxspan + 1))
    sizes = random.poisson(recipe.mean_pattern_size, recipe.patterns).clip(1, largest)
    previous: list[tuple[int, int]] = []
    members = []
    for size in sizes:
        inherited = min(round(random.exponential(recipe.correlation) * size), size)
        chosen = {previous[place] for place in random.permutation(len(previous))[:inherited]}
        while len(chosen) < size:
            chosen.add((random.randint(recipe.maxspan + 1), random.randint(recipe.items) + 1))
        earliest = min(chosen)[0]
        previous = sorted((lag - earliest, item) for lag, item in chosen)
        members += previous
    lags, items = np.array(members, np.int32).T.copy()
    weights = random.exponential(1, recipe.patterns)
    corruption = random.normal(recipe.corruption, math.sqrt(recipe.corruption_variance), recipe.patterns)
    return Patterns(np.r_[0, sizes.cumsum()], items, lags, weights / weights.sum(), corruption.clip(0, MAX_CORRUPTION))
