from collections import Counter
from itertools import combinations, pairwise

import pyarrow as pa
import pytest

from benchmarks import digest, pyfim
from benchmarks.contenders import least_count

WIDTH = 3


def code(item, lag):
    return item * WIDTH + lag


ITEMSETS = [([code(1, 0)], 9), ([code(2, 0)], 8), ([code(1, 0), code(2, 2)], 5)]


def difference(theirs):
    return digest.disagreement([digest.of_pairs(ITEMSETS, WIDTH)], [digest.of_pairs(theirs, WIDTH)])


def test_order_and_shifted_copies_do_not_matter():
    shuffled = [(items[::-1], count) for items, count in reversed(ITEMSETS)]
    assert difference([([code(1, 1)], 8), *shuffled, ([code(1, 1), code(2, 2)], 4)]) is None


def test_parts_add_up_to_the_whole():
    parts = [digest.of_pairs(part, WIDTH) for part in (ITEMSETS[:1], [], ITEMSETS[1:])]
    assert digest.combine(parts) == digest.of_pairs(ITEMSETS, WIDTH)


@pytest.mark.parametrize(
    "theirs",
    [
        [*ITEMSETS[:2], ([code(1, 0), code(2, 2)], 6)],
        [*ITEMSETS[:2], ([code(1, 0), code(2, 1)], 5)],
        [*ITEMSETS[:2], ([code(2, 0), code(1, 2)], 5)],
        [([code(1, 0)], 8), ([code(2, 0)], 9), ITEMSETS[2]],
    ],
    ids=["count", "lag", "swapped lags", "swapped counts"],
)
def test_any_change_is_seen(theirs):
    assert difference(theirs) == "as many itemsets, but other items or counts"


def test_a_missing_itemset_is_seen():
    assert difference(ITEMSETS[:2]) == "3 itemsets against 2"


def test_the_peers_get_the_exact_threshold():
    assert least_count({"min_support": 0.07}, 100) == 7


def test_windows_start_at_every_step_and_end_with_the_data():
    codes, starts = pyfim.flatten(pa.array([[1], [], [1, 2], [2]]), WIDTH)
    assert [set(codes[start:end]) for start, end in pairwise(starts)] == [
        {code(1, 0), code(1, 2), code(2, 2)},
        {code(1, 1), code(2, 1), code(2, 2)},
        {code(1, 0), code(2, 0), code(2, 1)},
        {code(2, 0)},
    ]


def test_itemsets_that_pyfim_omits_are_restored():
    baskets = [[1, 2, 5], [1, 2, 3, 5], [1, 5]]
    counts = Counter(items for basket in baskets for size in (1, 2, 3) for items in combinations(basket, size))
    in_every_basket = {items: count for items, count in counts.items() if count == len(baskets)}
    assert {tuple(sorted(items)): count for items, count in pyfim.omitted(baskets)} == in_every_basket
