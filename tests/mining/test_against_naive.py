"""The miner against the naive one, over random tables, options, block sizes and partitionings."""

import os
from random import Random

import pytest

from tests.support.in_memory import as_naive, mine_rows, records
from tests.support.naive import Naive
from tests.support.random_data import random_options, random_rows, random_tuning

FEATURES = [
    "weights", "within", "templates", "region", "hierarchy", "improvement", "lift", "top_k", "condensed", "until",
]  # fmt: skip
ROUNDS = int(os.environ.get("INTERTX_TEST_ROUNDS", 15))


def agree(random, axes, features, **fixed):
    rows = random_rows(random, axes)
    options, region = random_options(random, rows, features)
    options |= fixed
    naive = Naive(rows, options, region)
    itemsets, rules = naive.mine()
    job, result = mine_rows(rows, options, region, random.randint(1, 3), random_tuning(random), random.randint(1, 2))
    assert result.summary["transactions"] == len(naive.points), options
    found = sorted((as_naive(r["items"]), r["freq"], r["support"]) for r in records(job, result, "itemsets"))
    assert [row[:2] for row in found] == sorted((key, freq) for key, (freq, _) in itemsets.items()), options
    assert [row[2] for row in found] == pytest.approx([float(itemsets[row[0]][1]) for row in found]), options
    made = records(job, result, "rules")
    keys = [(as_naive(r["antecedent"]), as_naive(r["consequent"])) for r in made]
    assert sorted(keys) == sorted(rules), options
    assert [r["rule"] for r in made] == [naive.text(key) for key in keys]
    columns = "freq", "support", "confidence", "consequent_support", "antecedent_freq"
    assert [r[c] for r in made for c in columns] == pytest.approx([float(x) for key in keys for x in rules[key]]), (
        options
    )
    return sum(len(x + y) >= fixed.get("max_length", 0) for x, y in rules)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("feature", ["plain", *FEATURES])
def test_one_feature(axes, feature):
    assert sum(agree(Random(f"{axes} {feature} {seed}"), axes, {feature}) for seed in range(ROUNDS)) > 0


@pytest.mark.parametrize("feature", ["plain", "weights", "condensed"])
def test_six_items(feature):
    randoms = [Random(f"six {feature} {seed}") for seed in range(ROUNDS)]
    fixed = {"max_length": 6, "maxspan": [1], "max_consequent": 1}
    assert sum(agree(random, 1, {feature}, **fixed) for random in randoms) > 0


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_features_together(axes):
    randoms = [Random(f"{axes} together {seed}") for seed in range(6 * ROUNDS)]
    assert sum(agree(random, axes, set(random.sample(FEATURES, random.randint(2, 4)))) for random in randoms) > 0
