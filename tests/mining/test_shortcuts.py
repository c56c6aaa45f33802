"""The search's shortcuts, on data large or odd enough to reach them, against the plain level-by-level count."""

import pickle
from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark.clock import Clock, Span
from intertx_spark.mining.bag import MemoryBag
from intertx_spark.mining.database.fragments import Sample
from intertx_spark.mining.database.transactions import Transactions
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import as_naive, job_for, loaded_from, records, seams, tuned

PLAIN = {"sliding": False, "depth_first": False, "candidates": 10**6, "folded": 0}
WEIGHTED = {"period": 5000, "half_life": 2}


@cache
def steps(count, rates, start=0):
    random = np.random.default_rng(count)
    held = random.random((count, len(rates))) < rates
    held[1:, 1] |= held[:-1, 0]
    held[2:, 2] |= held[:-2, 0]
    time, item = np.nonzero(held)
    return pa.table({"series": np.zeros_like(time), "time": time + start, "items": item})


def mined(table, options, workers=None, **cuts):
    with seams(**cuts):
        job, loaded = job_for(1, {"rules": False, **options}), loaded_from(table, Clock(Span.parse(1)))
        result = mine_loaded(replace(loaded, workers=workers or loaded.workers), job, lambda line: None)
    itemsets = {as_naive(row["items"]): (row["freq"], row["support"]) for row in records(job, result, "itemsets")}
    return itemsets, result.summary


@pytest.mark.parametrize("weights", [{}, WEIGHTED])
@pytest.mark.parametrize("code_cost", [0, 10**6])
def test_depth_first_on_bitmaps_of_many_stretches(weights, code_cost):
    table, options = steps(30_000, (0.3, 0.4, 0.5, 0.6)), {"maxspan": 2, "min_support": 0.06, **weights}
    expected = mined(table, options, **PLAIN)[0]
    assert max(map(len, expected)) > 5
    assert mined(table, options, code_cost=code_cost, blocks=3)[0] == expected


@pytest.mark.parametrize("weights", [{}, WEIGHTED])
def test_the_partition_filter_saves_scans_and_loses_no_triple(weights):
    table, options = steps(20_000, (0.04,) * 30), {"maxspan": 2, "min_support": 0.001, "max_length": 3, **weights}
    expected, plain = mined(table, options, **PLAIN)
    found, filtered = mined(table, options, depth_first=False, blocks=2, folded=0, candidates=8000)
    assert found == expected
    assert (
        filtered["passes"][2]["frequent"] <= filtered["passes"][2]["candidates"] < plain["passes"][2]["candidates"] / 5
    )
    assert filtered["scans"] == plain["scans"] + 1


@pytest.mark.parametrize("start", [2**31 // 5 - 100, -(2**60)])
def test_sliding_codes_may_wrap_around(start):
    options, rates = {"maxspan": 2, "min_count": 20}, (0.3,) * 5
    assert mined(steps(200, rates, start), options)[0] == mined(steps(200, rates), options, **PLAIN)[0]


class FarWorkers:
    count, remote = 3, True

    def __init__(self):
        self.tasks = 0

    def spread(self, function, parts):
        self.tasks += len(parts)
        return [pickle.loads(pickle.dumps(function))(part) for part in parts]


@pytest.mark.parametrize("options", [{}, {"algorithm": "pwm"}])
def test_few_steps_with_many_candidates_use_every_worker(options):
    table, workers = steps(200, (0.3,) * 12), FarWorkers()
    options = {"maxspan": 2, "min_count": 10, **options}
    with tuned(Tuning(words_in_a_job=1000)):
        found = mined(table, options, workers)[0]
    assert found == mined(table, options, **PLAIN)[0]
    assert workers.tasks >= workers.count


@pytest.mark.parametrize("distinct", [3, 1000])
def test_hashed_series_travel_whole_and_in_few_bytes_if_they_repeat(distinct):
    names = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, (2, distinct))
    keys = np.vstack([np.tile(names, 1000)[:, :1000], np.arange(-500, 500)])
    packed = pickle.dumps(Transactions(keys, np.arange(1001), np.zeros(1000, np.int32)))
    assert (pickle.loads(packed).keys == keys).all()
    assert (len(packed) < 8000) == (distinct == 3)


@pytest.mark.parametrize(("ordered", "shuffles"), [(True, 1), (False, 2)])
def test_only_input_in_no_order_is_shuffled_in_two_steps(monkeypatch, ordered, shuffles):
    table, options = steps(20_000, (0.3, 0.4, 0.5)), {"maxspan": 2, "min_support": 0.05}
    expected, shuffle, calls = mined(table, options)[0], MemoryBag.shuffle, []
    table = table if ordered else table.take(np.random.default_rng(0).permutation(len(table)))
    table = pa.Table.from_batches(table.to_batches(max_chunksize=500))
    monkeypatch.setattr(MemoryBag, "shuffle", lambda *arguments: calls.append(1) or shuffle(*arguments))
    with tuned(Tuning(fragment_size=1000, few_pieces=500)):
        assert mined(table, options, blocks=40)[0] == expected
    assert len(calls) == shuffles


def test_a_sample_stays_even_through_a_thousand_merges():
    keys = np.arange(1_000_000).reshape(1000, 1, 1000)
    parts = (Sample(each, np.ones(1000), each[:, 0], each[:, -1]) for each in keys)
    sample = reduce(lambda some, more: Sample.merge([some, more]), parts)
    assert len(np.unique(sample.keys)) == len(sample.share) <= 200_000
    assert np.bincount(sample.keys[0] // 1000, sample.share) == pytest.approx(np.full(1000, 1000), rel=0.05)


def test_remembering_chances_changes_no_baseline():
    random, baselines = np.random.default_rng(0), []
    series, time, item = np.nonzero(random.random((35, 200, 3)) < 0.4)
    loaded = loaded_from(pa.table({"series": series, "time": time, "items": item}), Clock(Span.parse(1)))
    for most in (0, 10**6):
        with tuned(Tuning(chances_remembered=most)):
            job = job_for(1, {"maxspan": 2, "min_support": 0.05, "min_confidence": 0, "cycle": 20})
            rules = records(job, mine_loaded(loaded, job, lambda line: None), "rules")
        baselines.append({rule["rule"]: rule["baseline"] for rule in rules})
    assert baselines[0] == baselines[1]
    assert sum(0.3 < baseline < 0.5 for baseline in baselines[0].values()) > 50
