import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark.mining.apply.scores import SCORE_COLUMNS, scores
from intertx_spark.model import ranking
from intertx_spark.model.ranking import best_rules
from intertx_spark.storage import folders


@dataclass
class MemoryPage:
    table: pa.Table
    taken: set = field(default_factory=set)

    def __len__(self):
        return len(self.table)

    def numbers(self, names):
        return {name: self.table[name].to_numpy() for name in names}

    def take(self, row_indexes):
        self.taken.update(row_indexes)
        return self.table.take(row_indexes)


def rule(text, items, confidence, trials=100, base=0.1, length=1, baseline=0.05, given=None):
    return {
        "rule": text,
        "antecedent": [{"item": text if given is None else given, "lag": 0}] * length,
        "consequent": [{"item": item, "lag": lag + len(text) % 3} for lag, item in enumerate(items)],
        "confidence": confidence,
        "antecedent_freq": trials,
        "consequent_support": base,
        "baseline": baseline,
    }


def as_table(rules):
    table = pa.Table.from_pylist(rules)
    return table.drop_columns("baseline").append_column("baseline", table["baseline"].cast(pa.float64()))


def naive(rules, count, cap, every_lag):
    def order(each):
        score = float(scores(*(np.float64(each[name]) for name in SCORE_COLUMNS)))
        return each["baseline"] is None, -round(score, 12), len(each["antecedent"]), each["rule"]

    seen, pairs, best = Counter(), set(), []
    for each in sorted(rules, key=order):
        given, items = (frozenset(part["item"] for part in each[side]) for side in ("antecedent", "consequent"))
        if every_lag or (given, items) not in pairs:
            pairs.add((given, items))
            seen[items] += 1
            if cap is None or seen[items] <= cap:
                best.append(each["rule"])
    return best[:count]


def test_the_score_is_against_the_greater_of_baseline_and_base_rate_and_rules_with_no_baseline_come_last():
    baselines = {"none": None, "rush hour": 0.5, "real": 0.05, "partly": 0.3}
    rules = [rule(text, [text], 0.5, baseline=baseline) for text, baseline in baselines.items()]
    best = best_rules([MemoryPage(as_table(rules))], 9)
    assert best["rule"].to_pylist() == ["real", "partly", "rush hour", "none"]
    np.testing.assert_allclose(best["score"], 0.40383 - np.array([0.1, 0.3, 0.5, 0.1]), atol=1e-5)


def test_a_pair_of_items_is_listed_once_at_its_best_lag():
    rules = [rule("x" * lag, ["b"], 0.9 - abs(lag - 2) / 10, given="a") for lag in (1, 2, 3, 4)]
    page = MemoryPage(as_table([*rules, rule("other", ["b"], 0.3)]))
    assert best_rules([page], 9)["rule"].to_pylist() == ["xx", "other"]
    assert len(best_rules([page], 9, None, every_lag=True)) == 5


@pytest.mark.parametrize("seed", range(80))
def test_any_paging_gives_the_naive_answer(seed, tmp_path, monkeypatch):
    draw = random.Random(seed)
    items = draw.choice([["a", "b", "ab"], [1, 2, 12, 3]])
    levels, widest = draw.choice([1, 3, 1000]), draw.choice([1, 3])
    rules = [
        rule(
            f"r{number}",
            draw.choices(items, k=draw.randint(1, widest)),
            draw.randint(1, levels) / levels,
            trials=draw.choice([10, 100]),
            length=draw.randint(1, 2),
            baseline=draw.choice([None, 0.05, 0.4]),
            given=draw.choice(items),
        )
        for number in range(draw.randint(1, 120))
    ]
    count, cap, size = draw.choice([0, 1, 5, 20, 500]), draw.choice([None, 1, 3]), draw.choice([5, 30, 200])
    monkeypatch.setattr(ranking, "_BATCH_ROWS", 8)
    monkeypatch.setattr(ranking, "_FIRST_BATCH_ROWS", 2)
    monkeypatch.setattr("intertx_spark.storage.writing._ROW_GROUP_ROWS", size)
    table, every_lag = as_table(rules), seed % 3 == 0
    in_memory = [MemoryPage(table.slice(start, size)) for start in range(0, len(table), size)]
    best = best_rules(reversed(in_memory), count, cap, every_lag)
    assert best["rule"].to_pylist() == naive(rules, count, cap, every_lag)
    assert (
        best_rules(folders.save(tmp_path, None, {"rules": table}, {}, False).pages("rules"), count, cap, every_lag)
        == best
    )


def test_the_list_fills_from_below_a_dominant_consequent():
    rules = [rule(f"rain{number}", ["rain"], 0.9 + number / 1e6) for number in range(5000)]
    rules += [rule("fog", ["fog"], 0.3), rule("sun", ["sun"], 0.2)]
    best = best_rules([MemoryPage(pa.Table.from_pylist(rules))], 5)
    assert best["rule"].to_pylist() == ["rain4999", "rain4998", "rain4997", "fog", "sun"]


def test_rules_with_no_chance_are_never_fetched():
    page = MemoryPage(pa.Table.from_pylist([rule(str(n), [n % 50], n / 5000) for n in range(5000)]))
    assert len(best_rules([page], 10)) == 10
    assert len(page.taken) < 300


def test_no_rules_still_gives_the_columns(tmp_path):
    empty = pa.Table.from_pylist([rule("r", ["a"], 1.0)]).slice(0, 0)
    best = best_rules(folders.save(tmp_path, None, {"rules": empty}, {}, False).pages("rules"), 5)
    assert (len(best), best.column_names) == (0, [*empty.column_names, "score"])
    assert best_rules([], 5).to_pydict() == {"score": []}
