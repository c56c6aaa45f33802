from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark import IntertxError
from intertx_spark.synthetic import Recipe
from intertx_spark.synthetic.chunks import CHUNK_STEPS, chunk_count, make_chunk
from intertx_spark.synthetic.patterns import draw_patterns


def baskets(**parameters):
    recipe = Recipe.parse(parameters)
    patterns = draw_patterns(recipe)
    table = pa.Table.from_batches(make_chunk(recipe, patterns, number) for number in range(chunk_count(recipe)))
    assert np.array_equal(table["t"], np.arange(recipe.transactions))
    return table["items"].to_pylist()


@pytest.fixture(scope="module")
def paper_data():
    return baskets()


def test_sizes_and_items_follow_the_parameters(paper_data):
    sizes = [len(basket) for basket in paper_data]
    assert np.mean(sizes) == pytest.approx(5, rel=0.1)
    assert max(sizes) == 8
    assert all(a < b for basket in paper_data for a, b in pairwise([0, *basket, 1001]))


@pytest.mark.parametrize(("least", "pairs_in_table_3"), [(700, 270_355), (900, 102_258)])
def test_frequent_items_are_near_the_papers(paper_data, least, pairs_in_table_3):
    # n frequent items make n(n - 1)/2 candidates at lag 0, and n^2 at each of 3 more lags.
    in_paper = next(n for n in range(1000) if n * (n - 1) // 2 + 3 * n * n == pairs_in_table_3)
    counts = np.bincount([item for basket in paper_data for item in basket])
    assert (counts >= least).sum() == pytest.approx(in_paper, rel=0.15)


def test_heavy_lagged_patterns_are_far_commoner_than_chance(paper_data):
    patterns = draw_patterns(Recipe.parse({}))
    present = np.zeros((1001, len(paper_data) + 3), bool)
    for step, basket in enumerate(paper_data):
        present[basket, step] = True
    lagged = np.flatnonzero(patterns.lags[patterns.starts[1:] - 1] > 0)
    for pattern in sorted(lagged, key=lambda p: patterns.weights[p] * (patterns.corruption[p] - 1))[:10]:
        members = range(patterns.starts[pattern], patterns.starts[pattern + 1])
        holds = np.array([present[patterns.items[m], patterns.lags[m] :][: len(paper_data)] for m in members])
        assert holds.all(axis=0).mean() > max(0.001, 5 * holds.mean(axis=1).prod())


def test_patterns_start_at_lag_zero_and_share_items_by_correlation():
    def shared(correlation):
        patterns = draw_patterns(Recipe.parse({"correlation": correlation}))
        assert not patterns.lags[patterns.starts[:-1]].any()
        assert patterns.lags.max() == 3
        assert np.diff(patterns.starts).max() == 7
        sets = [set(items) for items in np.split(patterns.items, patterns.starts[1:-1])]
        return np.mean([len(before & after) / len(after) for before, after in pairwise(sets)])

    assert shared(0) < 0.02
    assert 0.25 < shared(0.5) < 0.5


def test_the_seed_decides_the_rows_and_a_longer_run_extends_a_shorter(paper_data):
    assert baskets(transactions=CHUNK_STEPS + 50) == paper_data[: CHUNK_STEPS + 50]
    assert baskets(transactions=50, seed=1) != paper_data[:50]
    assert paper_data[:50] != paper_data[CHUNK_STEPS : CHUNK_STEPS + 50]


def test_patterns_too_poor_to_fill_a_transaction_still_end():
    assert set(map(len, baskets(transactions=200, patterns=1, mean_pattern_size=1, max_pattern_size=1))) <= {0, 1}


@pytest.mark.parametrize(("mean", "most"), [(1.5, 4), (3, 7)])
def test_the_default_largest_pattern_is_the_papers(mean, most):
    assert Recipe.parse({"mean_pattern_size": mean}).max_pattern_size == most


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"transactions": 0}, "transactions must be a whole number from 1 .* but is 0"),
        ({"transactions": "inf"}, "transactions must be"),
        ({"mean_size": "nan"}, "mean_size must be above 0"),
        ({"corruption": 1}, "corruption must be from 0 to below 1"),
        ({"mean_size": 9, "max_size": 8}, r"mean_size \(9\) is above max_size \(8\)"),
        ({"items": 3}, r"mean_size \(5\) is above items \(3\)"),
        ({"sed": 1}, "Did you mean 'seed'"),
    ],
)
def test_bad_parameters_are_named(given, message):
    with pytest.raises(IntertxError, match=message):
        Recipe.parse(given)
