"""Transactions in fixed chunks of steps. A chunk depends on its number alone, so any task can make any of them."""

import numpy as np
import pyarrow as pa

from intertx_spark.synthetic.patterns import Patterns, random_stream
from intertx_spark.synthetic.planting import plant
from intertx_spark.synthetic.recipe import Recipe

CHUNK_STEPS = 2**15


def chunk_count(recipe: Recipe) -> int:
    return -(-recipe.transactions // CHUNK_STEPS)


def make_chunk(recipe: Recipe, patterns: Patterns, number: int) -> pa.RecordBatch:
    """The rows (t, items) of one chunk. Items that a pattern puts past its last step are dropped."""
    first = number * CHUNK_STEPS
    steps = min(CHUNK_STEPS, recipe.transactions - first)
    random = random_stream(recipe, number + 1)
    seed = random.randint(2**32)
    targets = random.poisson(recipe.mean_size, steps + recipe.maxspan).clip(max=recipe.max_size)
    slots = np.zeros((len(targets), recipe.max_size), np.int32)
    sizes = np.zeros(len(targets), np.int64)
    queue = np.empty((64 + 16 * recipe.max_size, 2), np.int64)
    starts, items, lags, weights, corruption = patterns
    plant(seed, steps, starts, items, lags, weights.cumsum(), corruption, targets, slots, sizes, queue)
    slots, sizes = slots[:steps], sizes[:steps]
    baskets = pa.ListArray.from_arrays(np.r_[0, sizes.cumsum()].astype(np.int32), slots[slots > 0])
    return pa.RecordBatch.from_pydict({"t": np.arange(first, first + steps, dtype=np.int64), "items": baskets})
