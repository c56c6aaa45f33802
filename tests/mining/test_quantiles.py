"""Exact quantiles over blocks, against NumPy."""

import numpy as np
import pytest

from intertx_spark.mining.bag import MemoryBag
from intertx_spark.mining.measurements.quantiles import quantiles
from intertx_spark.mining.tuning import Tuning

SHARES = [0, 0.1, 1 / 3, 0.5, 0.75, 0.999]
KINDS = {
    "distinct": lambda random, size: random.normal(size=size),
    "few values": lambda random, size: random.integers(5, size=size) / 10,
    "two heavy values": lambda random, size: np.clip(random.normal(0, 20, size), -1, 1),
    "with gaps": lambda random, size: random.choice([np.nan, np.inf, -np.inf, *random.random(9)], size),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(5))
def test_quantiles_equal_numpys(kind, seed):
    random = np.random.default_rng(seed)
    blocks = [{group: KINDS[kind](random, random.integers(3000)) + seed % 2 * at for group in "ab"} for at in range(5)]
    found = quantiles(MemoryBag(blocks), 5, dict.items, 2, lambda _: SHARES, Tuning(chunks_in_a_scan=0))
    for group in "ab":
        values = np.concatenate([block[group] for block in blocks])
        assert found[group] == pytest.approx(np.quantile(values[np.isfinite(values)], SHARES), rel=1e-12)
