"""min_lift is compared exactly, where floats would round the wrong way."""

from fractions import Fraction

import numpy as np
import pytest

from intertx_spark.mining.itemsets.trie import Counts
from intertx_spark.mining.rules.generation import Rules, with_lift


@pytest.mark.parametrize(
    ("counts", "min_lift", "kept"),
    [
        ((3, 10, 1, 10), "3", 1),  # in floats, 0.3 / 0.1 is below 3
        ((3 * 10**17, 10**18, 10**17, 10**18), "3", 1),
        ((3 * 10**17 - 1, 10**18, 10**17, 10**18), "3", 0),
        ((1, 2, 1, 2), "1.0000000000001", 0),
    ],
)
def test_near_ties(counts, min_lift, kept):
    one, sides = np.zeros(1, int), [Counts(np.array([count]), np.array([count])) for count in counts]
    assert len(with_lift(Rules(one, one, one, one, [], sides), Fraction(min_lift))) == kept
