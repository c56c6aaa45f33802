import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

from intertx_spark.model import ranking
from intertx_spark.model.ranking import SCORE_COLUMNS, best_rules, scores
from intertx_spark.storage import folders


@dataclass
class MemoryPage:
    table: pa.Table
    taken: int = 0

    def __len__(self):
        return len(self.table)

    def numbers(self, names):
        return {name: self.table[name].to_numpy() for name in names}

    def take(self, row_indexes):
        self.taken += len(row_indexes)
        return self.table.take(row_indexes)


def rule(text, items, confidence, trials=100, base=0.1, length=1):
    return {
        "rule": text,
        "antecedent": [{"item": items[0], "lag": 0}] * length,
        "consequent": [{"item": item, "lag": lag + len(text) % 3} for lag, item in enumerate(items)],
        "confidence": confidence,
        "antecedent_freq": trials,
        "consequent_support": base,
    }


def naive(rules, count, cap):
    def order(each):
        return -float(scores(*(each[name] for name in SCORE_COLUMNS))), len(each["antecedent"]), each["rule"]

    seen, best = Counter(), []
    for each in sorted(rules, key=order):
        items = frozenset(part["item"] for part in each["consequent"])
        seen[items] += 1
        if cap is None or seen[items] <= cap:
            best.append(each["rule"])
    return best[:count]


def test_the_score_is_wilsons_lower_bound_minus_the_base_rate():
    found = scores(np.array([0.5, 1, 0, np.nan]), np.array([100, 10, 5, 5]), np.array([0, 0.25, 0, 0]))
    np.testing.assert_allclose(found, [0.40383, 0.72247 - 0.25, 0, -np.inf], atol=1e-5)


@pytest.mark.parametrize("seed", range(40))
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
        )
        for number in range(draw.randint(1, 120))
    ]
    count, cap, size = draw.choice([0, 1, 5, 20, 500]), draw.choice([None, 1, 3]), draw.choice([5, 30, 200])
    monkeypatch.setattr(ranking, "_BATCH_ROWS", 8)
    monkeypatch.setattr(ranking, "_FIRST_BATCH_ROWS", 2)
    monkeypatch.setattr("intertx_spark.storage.writing._ROW_GROUP_ROWS", size)
    table = pa.Table.from_pylist(rules)
    in_memory = [MemoryPage(table.slice(start, size)) for start in range(0, len(table), size)]
    best = best_rules(reversed(in_memory), count, cap)
    assert best["rule"].to_pylist() == naive(rules, count, cap)
    assert best_rules(folders.save(tmp_path, None, {"rules": table}, {}, False).pages("rules"), count, cap) == best


def test_the_list_fills_from_below_a_dominant_consequent():
    rules = [rule(f"rain{number}", ["rain"], 0.9 + number / 1e6) for number in range(5000)]
    rules += [rule("fog", ["fog"], 0.3), rule("sun", ["sun"], 0.2)]
    best = best_rules([MemoryPage(pa.Table.from_pylist(rules))], 5)
    assert best["rule"].to_pylist() == ["rain4999", "rain4998", "rain4997", "fog", "sun"]


def test_rules_with_no_chance_are_never_fetched():
    page = MemoryPage(pa.Table.from_pylist([rule(str(n), [n % 50], n / 5000) for n in range(5000)]))
    assert len(best_rules([page], 10)) == 10
    assert page.taken < 300


def test_no_rules_still_gives_the_columns(tmp_path):
    empty = pa.Table.from_pylist([rule("r", ["a"], 1.0)]).slice(0, 0)
    best = best_rules(folders.save(tmp_path, None, {"rules": empty}, {}, False).pages("rules"), 5)
    assert (len(best), best.column_names) == (0, [*empty.column_names, "score"])
    assert best_rules([], 5).to_pydict() == {"score": []}
