"""The worked cases in cases/, and checking a model against one."""

import json
import math
from pathlib import Path

import pytest

from intertx_spark.sessions import is_connect

FILES = ["core", "weights", "dimensions", "selection", "measurements"]
FOLDER = Path(__file__).parents[1] / "cases"
CASES = [json.loads(line) for name in FILES for line in (FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines()]
ALGORITHMS = ("e-apriori", "eh-apriori", "ea-apriori", "pwm")


def frame_of(spark, case):
    """Times travel as text and are cast in Spark, so that Python's own zone plays no part."""
    kinds = dict(field.split() for field in case["schema"].split(", "))
    as_text = ", ".join(
        f"{name} {'string' if kind.startswith(('date', 'time')) else kind}" for name, kind in kinds.items()
    )
    rows = spark.createDataFrame(
        case["rows"] if is_connect(spark) else spark.sparkContext.parallelize(case["rows"], 1), as_text
    )
    return rows.selectExpr(*(f"cast({name} as {kind}) as {name}" for name, kind in kinds.items()))


def key(side):
    def offsets(entry):
        starts = [name for name in entry if name != "item" and not name.endswith("_end")]
        return ",".join("..".join(map(str, dict.fromkeys([entry[n], entry.get(f"{n}_end", entry[n])]))) for n in starts)

    return " ".join(sorted(f"{entry['item']}@{offsets(entry)}" for entry in side))


def check(itemsets, rules, expect):
    columns = "freq", "support", "confidence", "lift", "antecedent_freq"
    found = {
        "itemsets": [(key(row["items"]), [row["freq"], row["support"]]) for row in itemsets],
        "rules": [
            (f"{key(row['antecedent'])} => {key(row['consequent'])}", [row[c] for c in columns]) for row in rules
        ],
    }
    for table, rows in found.items():
        assert sorted(name for name, _ in rows) == sorted(expect[table])
        expected = [number for name, _ in rows for number in expect[table][name]]
        assert [number for _, numbers in rows for number in numbers] == pytest.approx(expected, rel=1e-6, abs=1e-8)
    for rule in rules:
        base, confidence = rule["consequent_support"], rule["confidence"]
        latest = max(entry.get("lag_end", entry["lag"]) for entry in rule["antecedent"])
        assert rule["lead"] == min(entry["lag"] for entry in rule["consequent"]) - latest
        assert rule["antecedent_support"] == pytest.approx(rule["support"] / confidence)
        assert rule["leverage"] == pytest.approx(rule["support"] - rule["antecedent_support"] * base)
        assert rule["conviction"] == (math.inf if confidence == 1 else pytest.approx((1 - base) / (1 - confidence)))


def check_model(model, expect):
    assert model.summary["transactions"] == expect["transactions"]
    check(*([row.asDict(True) for row in table.collect()] for table in (model.itemsets, model.rules)), expect)
