"""What each algorithm does in its passes, and the refusals of a search that is too l1."""

from itertools import combinations, pairwise, product
from random import Random

import numpy as np
import pytest

from intertx_spark import IntertxError
from intertx_spark.mining.itemsets.buckets import Buckets
from intertx_spark.mining.itemsets.eh_apriori import BucketCounter, EHApriori
from intertx_spark.mining.itemsets.pairs import Pairs
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import mine_rows, records, seams


def noisy_rows(steps=400, items=40):
    random = Random(1)
    rows = [(0, (t,), [f"i{n}" for n in random.sample(range(items), 3)]) for t in range(steps)]
    return rows + [(0, (t + lag,), [item]) for t in range(0, steps - 1, 10) for lag, item in enumerate("pq")]


def summary_of(rows, **options):
    return mine_rows(rows, options)[1].summary


def test_hashing_shrinks_c2_and_the_array_saves_a_scan():
    runs = {
        name: summary_of(
            noisy_rows(), maxspan=1, min_count=15, max_length=2, rules=False, algorithm=name, hash_buckets=900
        )
        for name in ("e-apriori", "eh-apriori", "ea-apriori")
    }
    c2 = {name: run["passes"][1]["candidates"] for name, run in runs.items()}
    assert c2["e-apriori"] == c2["ea-apriori"] == 42 * 41 // 2 + 42 * 42
    assert 1 <= c2["eh-apriori"] < c2["e-apriori"] / 4
    assert [run["scans"] for run in runs.values()] == [2, 2, 1]
    assert [run["passes"][1]["frequent"] for run in runs.values()] == [1, 1, 1]


@pytest.mark.parametrize("size", [1, 5, 40, 1000])
def test_c2_is_counted_without_being_listed(size):
    random, items, slots = np.random.default_rng(size), 7, 3
    buckets, l1 = Buckets.sized(size, items, slots), random.random((slots, items)) < 0.7
    frequent = random.random(len(buckets)) < 0.6
    assert buckets.candidates(l1, frequent) == sum(
        l1[0, a] and l1[slot, b] and frequent[slot * buckets.per_slot + (a * items + b) // buckets.pairs_in_one]
        for slot, a, b in product(range(slots), range(items), range(items))
        if slot or a < b
    )


@pytest.mark.parametrize("size", [1, 7, 100, 900])
@pytest.mark.parametrize("weights", [{}, {"period": 200, "weights": [1, 3]}])
def test_eh_apriori_hashes_the_pairs_of_each_window_without_listing_them(monkeypatch, size, weights):
    monkeypatch.setattr("intertx_spark.mining.itemsets.e_apriori.list_pairs", None)
    monkeypatch.setattr(EHApriori, "pass_2", lambda *_: Pairs.concatenate([]))
    sums, finish = {}, BucketCounter.finish
    monkeypatch.setattr(BucketCounter, "finish", lambda self, key, part: finish(self, key, sums.setdefault(key, part)))
    # Items are numbered from the rarest, so item n is the one in 20 * (n + 1) transactions.
    random, items = Random(size), 12
    steps = [set(random.sample(range(400), 20 * (n + 1))) for n in range(items)]
    baskets = [[n for n in range(items) if t in steps[n] or (n == items - 1 and t in (0, 399))] for t in range(400)]
    rows = [(0, (t,), [f"i{n}" for n in basket]) for t, basket in enumerate(baskets)]
    options = {"maxspan": 1, "min_support": 0.1, "algorithm": "eh-apriori", "hash_buckets": size, **weights}
    mine_rows(rows, options, tuning=Tuning(blocks=3, slice_size=64))
    buckets = Buckets.sized(size, items, 2)
    expected = np.zeros(len(buckets))
    for t, lag in product(range(400), range(2)):
        for a, b in product(baskets[t], baskets[t + lag] if t + lag < 400 else []):
            if lag or a < b:
                weight = 3 if weights and t >= 200 else 1
                expected[lag * buckets.per_slot + (a * items + b) // buckets.pairs_in_one] += weight
    table = np.concatenate([sums[start] for start in sorted(sums)])
    scale = table.sum() // expected.sum() if weights else 1  # weights are scaled to integers
    assert table.tolist() == (expected * scale).tolist()


def test_auto_copes_with_100_000_frequent_items():
    rows = [(0, (t,), [str(t % 100_000)]) for t in range(200_000)]
    summary = summary_of(rows, maxspan=1, min_count=2, rules=False)
    assert [entry["frequent"] for entry in summary["passes"]] == [100_000, 99_999]


def progressive_candidates(baskets_by_period, weights, support):
    """PWM's Procedure II, as the paper writes it."""
    sizes, alive, left = (
        [len(baskets) * weight for baskets, weight in zip(baskets_by_period, weights, strict=True)],
        {},
        [],
    )
    for period, baskets in enumerate(baskets_by_period):
        for pair in (pair for basket in baskets for pair in combinations(sorted(basket), 2)):
            alive.setdefault(pair, [period, 0])[1] += weights[period]
        alive = {p: state for p, state in alive.items() if state[1] >= support * sum(sizes[state[0] : period + 1])}
        left.append(len(alive))
    return left


@pytest.mark.parametrize("seed", range(20))
def test_pwm_keeps_the_papers_candidates_after_each_period(seed):
    random = Random(seed)
    periods = [[random.sample("abcdefg", random.randint(1, 4)) for _ in range(8)] for _ in range(6)]
    weights = [random.choice([0, 0.5, 1, 4]) for _ in periods[1:]] + [1]
    rows = [(0, (8 * p + n,), basket) for p, baskets in enumerate(periods) for n, basket in enumerate(baskets)]
    with seams(blocks=random.choice([1, 4, 11]), chunk=random.choice([5, 1000])):
        summary = summary_of(rows, period=8, weights=weights, min_support=0.25, algorithm="pwm", rules=False)
    assert [period["candidates"] for period in summary["periods"]] == progressive_candidates(periods, weights, 0.25)
    assert summary["scans"] <= 2


def test_totals_past_64_bits_stay_exact():
    rows = [(0, (start + lag,), [item]) for start in (0, 10**15, 2 * 10**15) for lag, item in enumerate("pq")]
    options = {"within": ["1..1000000000"], "period": 10**15, "weights": [0.123456789, 0.7, 1], "min_support": 1e-16}
    job, result = mine_rows(rows, options)
    [rule] = records(job, result, "rules")
    total = 823456789 * 10**15 + 2 * 10**9
    assert (rule["rule"], rule["confidence"]) == ("p@0 => q@1..1000000000", 1)
    assert rule["support"] == pytest.approx(1823456789 / total, rel=1e-12)
    before_each_q = 123456789 + (123456789 * (10**9 - 1) + 7 * 10**8) + (7 * 10**8 * (10**9 - 1) + 10**9)
    assert rule["consequent_support"] == pytest.approx(before_each_q / total, rel=1e-12)


def near_cliques(items):
    return [(0, (t,), [f"i{n}" for n in range(items) if n != t]) for t in range(items + 1)]


@pytest.mark.parametrize("depth_first", [True, False])
def test_max_itemsets_is_exact_and_its_advice_fits(depth_first):
    with seams(depth_first=depth_first):
        assert summary_of(near_cliques(10), min_count=1, max_itemsets=1023, rules=False)["itemsets"] == 1023
        with pytest.raises(IntertxError, match="more than 1,022"):
            summary_of(near_cliques(10), min_count=1, max_itemsets=1022)
        with pytest.raises(IntertxError, match=r"max_length=3 or min_count=10 is sure to fit"):
            summary_of(near_cliques(10), min_count=1, max_itemsets=200)
        assert summary_of(near_cliques(10), min_count=1, max_length=3, max_itemsets=200)["itemsets"] == 175


def test_equal_baskets_are_refused_before_any_candidate_is_built(monkeypatch):
    monkeypatch.setattr("intertx_spark.mining.itemsets.levelwise.join", None)
    monkeypatch.setattr("intertx_spark.mining.itemsets.projected_database.run_eclat", None)
    with pytest.raises(IntertxError, match="max_length=6"):
        summary_of([(0, (t,), [str(n) for n in range(40)]) for t in range(2)], min_count=2)


def test_max_rules_names_a_length_that_fits():
    options = {"min_count": 1, "min_confidence": 0, "max_rules": 500}
    with pytest.raises(IntertxError, match="max_length=3 is sure to fit"):
        summary_of(near_cliques(10), **options)
    assert summary_of(near_cliques(10), max_length=3, **options)["rules"] == 450


def test_a_fixed_consequent_makes_an_infeasible_run_quick():
    rows = [(0, (t,), [f"i{n}" for n in range(30)] if t % 2 else ["cause", "effect"]) for t in range(8)]
    with pytest.raises(IntertxError, match="max_itemsets"):
        summary_of(rows, min_count=3)
    assert summary_of(rows, min_count=3, consequent="effect")["rules"] == 1


def test_top_k_does_not_mine_everything():
    rows = near_cliques(40)[:5] + [(0, (t,), ["p", "q"]) for t in range(5, 20)]
    with seams():
        job, result = mine_rows(rows, {"top_k": 2})
    assert [rule["rule"] for rule in records(job, result, "rules")] == ["p => q", "q => p"]


def test_an_empty_result_tells_the_best_figures_seen():
    rows = [(0, (t,), items) for t, items in enumerate([["p", "q"], ["p"], ["p"], ["q"], ["q"]])]
    assert "0.6 for an item and 0.2 for a pair" in summary_of(rows, min_support=0.9)["notes"][-1]
    assert "best confidence was 0.3333" in summary_of(rows, min_support=0.2)["notes"][-1]


@pytest.mark.parametrize("algorithm", ["e-apriori", "ea-apriori"])
def test_top_k_looks_past_strong_pairs_that_are_no_itemsets(algorithm):
    rows = [(0, (t,), ["a"] if t < 10 else ["p", "q"]) for t in range(13)]
    ancestors = dict(pairwise("abcdefghi"))
    with seams():
        job, result = mine_rows(rows, {"top_k": 2, "hierarchy": ancestors, "algorithm": algorithm})
    assert [rule["rule"] for rule in records(job, result, "rules")] == ["p => q", "q => p"]
