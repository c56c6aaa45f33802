"""Runs near and past the limits end soon, and the driver gets no more than it may hold."""

from dataclasses import replace
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark import IntertxError, limits
from intertx_spark.clock import Clock, Span
from intertx_spark.errors import RunFailure
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.bag import MemoryBag
from intertx_spark.mining.database import hashing
from intertx_spark.mining.database.fragments import InputStats
from intertx_spark.mining.database.packing import pack
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.itemsets.pairs import Pairs
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.rules import selection
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import job_for, loaded_from, mine_rows, records, seams, table_of, tuned

ALGORITHMS = ["e-apriori", "eh-apriori", "ea-apriori", "pwm"]
CLOCK = Clock(Span.parse(1))


def baskets(items, copies=2):
    return [(0, (t,), [f"i{n}" for n in range(items)]) for t in range(copies)]


def small_scans(monkeypatch, pairs, in_memory):
    """A tuning for scans of so many pairs, and a list that gains the number that each scan brings to the driver."""
    monkeypatch.setattr(MemoryBag, "in_memory", in_memory)
    arrived, reduce = [], MemoryBag.reduce

    def watched(*arguments):
        results = reduce(*arguments)
        arrived.append(sum(len(part.weighted_count) for part in results.values() if isinstance(part, Pairs)))
        return results

    monkeypatch.setattr(MemoryBag, "reduce", watched)
    return Tuning(pairs_in_a_scan=pairs, pairs_in_a_share=pairs // 4, slice_size=60), arrived


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_too_many_pairs_are_refused_before_they_are_gathered(monkeypatch, algorithm, in_memory):
    tuning, arrived = small_scans(monkeypatch, 2000, in_memory)
    options = {"min_count": 2, "max_itemsets": 2500, "algorithm": algorithm, "hash_buckets": 1000}
    with pytest.raises(IntertxError, match=r"more than 2,500 frequent itemsets.* max_length=1 is sure"):
        mine_rows(baskets(400), options, tuning=tuning)
    assert sum(arrived) < 5000  # of 79,800
    assert len(arrived) <= 4


def test_too_many_of_pwms_candidates_are_refused(monkeypatch):
    tuning, _ = small_scans(monkeypatch, 2000, True)
    monkeypatch.setattr(limits, "CANDIDATE_PAIRS", 3000)
    rows = [(0, (t,), [f"i{t % 100}"]) for t in range(200)] + [(0, (200,), [f"i{n}" for n in range(100)])]
    options = {"min_support": 0.01, "max_itemsets": 2500, "period": 200, "half_life": 1e6}
    with pytest.raises(IntertxError, match="more than 3,000 candidate pairs"):
        mine_rows(rows, options | {"algorithm": "pwm"}, tuning=tuning)
    assert mine_rows(rows, options, tuning=tuning)[1].summary["itemsets"] == 100


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("extra", [{}, {"top_k": 7}, {"period": 20, "half_life": 2}])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_many_scans_find_the_same_and_are_counted(monkeypatch, algorithm, extra, in_memory):
    random = Random(0)
    rows = [(0, (t,), [f"i{n}" for n in random.sample(range(30), 6)]) for t in range(60)]
    options = {"maxspan": 1, "min_support": 0.04, "max_length": 2, "min_confidence": 0.3, "algorithm": algorithm}
    job, plain = mine_rows(rows, options | extra)
    tuning, arrived = small_scans(monkeypatch, 100, in_memory)
    with tuned(tuning), seams(blocks=2):
        found = mine_rows(rows, options | extra)[1]
    for table in ("itemsets", "rules"):
        assert records(job, found, table) == records(job, plain, table) != []
    assert found.summary.get("periods") == plain.summary.get("periods")
    assert found.summary["scans"] > plain.summary["scans"]
    assert found.summary["scans"] >= sum(map(bool, arrived))
    assert in_memory or max(arrived) <= 100


def test_scans_count_each_round_of_parts():
    tuning = Tuning(pairs_in_a_share=80)  # 20 parts, 8 at a time
    options = {"min_count": 2, "max_length": 2, "algorithm": "e-apriori", "rules": False}
    assert mine_rows(baskets(40), options, tuning=tuning)[1].summary["scans"] == 1 + 3


def test_top_k_stops_at_ties_that_are_too_many(monkeypatch):
    tuning, arrived = small_scans(monkeypatch, 2000, True)
    rows = baskets(400) + [(0, (t,), ["p", "q"]) for t in range(2, 5)]
    with pytest.raises(IntertxError, match=r"top_k=3 needs more than 2,500 itemsets.* top_k=2 is sure to fit"):
        mine_rows(rows, {"top_k": 3, "max_itemsets": 2500, "algorithm": "e-apriori"}, tuning=tuning)
    assert sum(arrived) < 10_000
    assert mine_rows(rows, {"top_k": 2, "max_itemsets": 2500}, tuning=tuning)[1].summary["rules"] == 2


def test_too_many_triples_are_refused_with_a_limit_that_fits(monkeypatch):
    monkeypatch.setattr(limits, "CANDIDATE_TRIPLES", 0)
    monkeypatch.setattr(limits, "TRIPLES_PER_ITEMSET", 2)
    pairs = [[f"i{a}", f"i{b}"] for a in range(20) for b in range(a)]
    rows, options = [(0, (t,), pair) for t, pair in enumerate(pairs)], {"min_count": 1, "max_itemsets": 300}
    with pytest.raises(IntertxError, match=r"190 pairs make 1,140 candidate triples.* max_itemsets=570"):
        mine_rows(rows, options)
    for way_out in ({"max_itemsets": 570}, {"max_length": 2}, {"consequent": "i0", "min_confidence": 0}):
        assert mine_rows(rows, options | way_out)[1].summary["itemsets"] > 0


@pytest.mark.parametrize("extra", [{}, {"maxspan": 1}, {"within": ["1..2"]}, {"max_consequent": 2, "min_lead": "any"}])
def test_min_improvement_passes_over_itemsets_of_equal_items(monkeypatch, extra):
    random = Random(2)
    rows = [(0, (t,), random.choice([list("abcdef"), list("abx"), ["x"], ["y"]])) for t in range(40)]
    options, spared = {"min_count": 3, "min_improvement": 0, "min_confidence": 0.2, **extra}, []

    def watched(supports, nodes, *rest):
        kept = selection.may_improve(supports, nodes, *rest)
        spared.append(len(nodes) - len(kept))
        return kept

    monkeypatch.setattr("intertx_spark.mining.rules.tabulation.may_improve", watched)
    job, quick = mine_rows(rows, options)
    monkeypatch.setattr("intertx_spark.mining.rules.tabulation.may_improve", lambda supports, nodes, *_: nodes)
    assert records(job, quick, "rules") == records(job, mine_rows(rows, options)[1], "rules") != []
    assert spared[0] > 0


def evaluated(job, rule_set, rows):
    [batch], facts = evaluate(loaded_from(table_of(rows), CLOCK), rule_set, job)
    return batch.columns, facts


def test_a_range_of_any_length_is_counted_and_gets_a_baseline():
    rows = [(0, (start + lag,), [item]) for start in (0, 2**32, 2**33) for lag, item in enumerate("pq")]
    job, result = mine_rows(rows, {"within": [f"1..{2**30}"], "min_count": 2})
    columns, facts = evaluated(job, RuleSet.of(result.dictionary, result.rules, job.window), rows)
    assert (columns["test_freq"].tolist(), facts["tested"]) == ([3], 0)
    assert 0 < columns["test_baseline"][0] < 1 and facts["too_short"]


def test_items_that_a_model_writes_as_the_data_did_match_normal_data():
    rows = [(0, (t,), ["caf\u00e9", "tea"]) for t in range(3)]
    loaded = loaded_from(table_of(rows), CLOCK)
    vocabulary = Vocabulary.of(loaded.input_stats.items, None, pa.array([" tea", "jam", "cafe\u0301", "tea"]))
    transactions = vocabulary.expand(vocabulary.recode(loaded.fragments.elements[0]))
    assert transactions.items.tolist() == [0, 2, 3] * 3


@pytest.mark.parametrize("kind", [pa.int64(), pa.string()])
@pytest.mark.parametrize(("distinct", "verdict"), [(25_000, (0, 0)), (50_000, (1, 0)), (75_000, (1, 1))])
def test_a_sample_of_hashes_tells_when_items_are_too_many(monkeypatch, kind, distinct, verdict):
    monkeypatch.setattr(limits, "DISTINCT_ITEMS", 50_000)
    table = pa.table({"items": pa.array(np.arange(2 * distinct) // 2).cast(kind)})
    sample = set(loaded_from(table, None, 3).input_stats.sampled_items.tolist())
    assert (hashing.maybe_too_many(sample), hashing.surely_too_many(sample)) == verdict


def digest(rows, tuning=None):
    return InputStats.merge(
        [input_stats for _, input_stats in pack(pa.Table.from_pylist(rows).to_batches(2), 0, tuning)]
    ).digest


@pytest.mark.parametrize("keyed", [True, False])
def test_the_digest_follows_the_rows_and_not_their_order(keyed):
    lists = [[0, 1], [2, 3], [], [0], [0], [1, 2, 3]]
    rows = [{"items": items} | ({"time": t // 2, "weight": 0.5} if keyed else {}) for t, items in enumerate(lists)]
    first, tuning = digest(rows), Tuning(fragment_size=1)
    assert digest([row | {"items": row["items"][::-1]} for row in rows[::-1]], tuning) == first
    changes = [{"items": [1]}, {"items": [0, 4]}, *([{"time": 1}, {"weight": 0.25}] * keyed)]
    others = [[rows[0] | change, *rows[1:]] for change in changes] + [rows[:2] + rows[3:], [*rows, rows[3]]]
    others.append([rows[0] | {"items": [0, 2]}, rows[1] | {"items": [1, 3]}, *rows[2:]])
    assert len({first, *(digest(other, tuning) for other in others)}) == 1 + len(others)


def test_no_kernel_sees_an_item_that_the_input_stats_lacks():
    loaded, later = (loaded_from(table_of(baskets(items)), CLOCK) for items in (3, 4))
    with pytest.raises(RunFailure, match="The input changed"):
        mine_loaded(replace(loaded, fragments=later.fragments), job_for(1, {"min_count": 1}), lambda line: None)


def test_fragments_of_many_distinct_items_are_small():
    batches = pa.table({"items": np.arange(1000)}).to_batches(10)
    [(_, whole)] = pack(batches, 0)
    tuning = Tuning(fragment_size=800, fragment_item_bytes=1700)
    fragments, input_stats_parts = zip(*pack(batches, 0, tuning), strict=True)
    assert max(input_stats.items.nbytes for input_stats in input_stats_parts) <= 1700
    assert np.concatenate([fragment.transactions.keys[1] for fragment in fragments]).tolist() == list(range(1000))
    assert InputStats.merge(input_stats_parts).digest == whole.digest
