"""Small random tables and options, from a seeded generator."""

from dataclasses import fields
from itertools import product

from intertx_spark.mining.tuning import Tuning

ITEMS = "abcde"
RANGES = {
    1: [["1..3"], ["1", "3..4"], ["0..2", "3..6"], ["2..30"], ["0..3"]],
    2: [["1..2,-1..1"], ["0,-1..1", "1..3,0..1"], ["0..1,-1..0", "0..2,1"], ["0,-2..-1"]],
    3: [["0..1,-1..1,-1..1"], ["1..2,0,-1..1", "0,1,0..1"], ["1..3,-1..0,0..1"]],
}
REGIONS = {
    1: [lambda t: t != 1, lambda t: t > 1],
    2: [lambda t, x: t > x, lambda t, x: t + x == 1 or x == 2, lambda t, x: t == 0],
    3: [lambda t, x, y: t + x + y <= 1, lambda t, x, y: x != y],
}


def random_rows(random, axes):
    rows = []
    for series in range(random.randint(1, 3)):
        sides = [
            random.randint(1, {1: 24, 2: 6, 3: 4}[axes]),
            *(random.randint(1, 7 - 2 * axes + 1) for _ in range(axes - 1)),
        ]
        corner, occupied = [random.randint(-5, 5) for _ in sides], random.choice([0.4, 0.7, 1])
        for cell in product(*map(range, sides)):
            position = tuple(a + b for a, b in zip(corner, cell, strict=True))
            while random.random() < occupied * (0.2 if rows and rows[-1][:2] == (series, position) else 1):
                rows.append((series, position, random.sample(ITEMS, random.choice([0, 1, 1, 2, 3]))))
    rows.append((0, rows[0][1] if rows else (0,) * axes, list(ITEMS)))
    random.shuffle(rows)
    return rows


def random_options(random, rows, features):
    axes = len(rows[0][1])
    options = {
        "max_length": random.choice([2, 3, 4] if axes < 3 else [2, 3]),
        "min_confidence": random.choice([0, 0.3, 0.5, 1]),
        "holes": random.choice(["empty", "skip"]),
        "edges": random.choice(["all", "complete"]),
        "min_lead": random.choice(["any", "any", 0, 1, -1]),
        "max_consequent": random.choice([0, 1, 2]),
        "repeats": random.random() < 0.8,
        "algorithm": random.choice(["auto", "e-apriori", "eh-apriori", "ea-apriori", "pwm"]),
        "hash_buckets": random.choice([1, 7, 50, 10_000]),
        **random.choice([{"min_count": random.randint(2, 4)}, {"min_support": random.choice([0.08, 0.125, 0.2])}]),
        **random.choice([{}, {}, {"max_lead": 1}]),
    }
    if "until" in features:
        options |= {"until": "end", "holes": "empty"}
    if "within" in features:
        options["within"] = random.choice(RANGES[axes])
    else:
        options["maxspan"] = [random.randint(0, {1: 3, 2: 2, 3: 1}[axes]) for _ in range(axes)]
    if "weights" in features:
        period, times = random.randint(1, 5), [position[0] for _, position, _ in rows]
        weights = [random.choice([0, 0.1, 0.5, 1, 7]) for _ in range(min(times) // period, max(times) // period + 1)]
        weights = random.choice([weights, sorted(weights), sorted(weights, reverse=True)])
        weights[rows[0][1][0] // period - min(times) // period] += 1
        options |= {"period": period, "weights": weights, "min_count": None, "min_support": random.choice([0.1, 0.2])}
    if "templates" in features:
        for name in random.sample(["antecedent", "consequent", "require"], random.randint(1, 3)):
            patterns = ["a", "b", "c@0", "*@0", "d@0..2", "e"]
            options[name] = random.sample(patterns, 1 if name == "require" else random.randint(1, 3))
    if "hierarchy" in features:
        options["hierarchy"] = random.choice([{"a": "P", "b": "P", "P": "R", "c": "R"}, {"a": "b", "d": "Q"}])
        options["max_length"] = min(options["max_length"], 3)
    if "improvement" in features:
        options["min_improvement"] = random.choice([0, 0, 0.1])
    if "lift" in features:
        options["min_lift"] = random.choice([0.8, 1, 1, 1.2, 1.5, 2])
    if "top_k" in features:
        options |= random.choice([{}, {"min_lift": 1.2}])
        options["top_k"] = random.choice([1, 3, 20])
        options |= random.choice([{}, {"min_count": None, "min_support": None, "max_length": 3}])
    if "condensed" in features:
        options["itemsets"] = random.choice(["closed", "maximal"])
    region = random.choice(REGIONS[axes]) if "region" in features and "within" not in features else None
    return {name: value for name, value in options.items() if value is not None}, region


def random_tuning(random):
    """Each threshold is either as in production or so low that a few rows pass it."""
    low = {field.name: random.choice([1, 3, 20]) for field in fields(Tuning)}
    low |= {name: random.choice([50, 200]) for name in ("rules_in_a_scan", "slice_size", "pairs_in_a_scan")}
    low |= dict.fromkeys(("splits_in_a_chunk", "encoded_batch_rows", "itemsets_in_a_round"), 100)
    low |= {"candidates_in_a_scan": 20, "pairs_in_a_share": 200, "top_itemsets_growth": 3}
    low |= {"folded_candidates": random.choice([0, 50]), "code_cost": random.choice([0, 1, 10**6])}
    chosen = {name: value for name, value in low.items() if random.random() < 0.4}
    return Tuning(**chosen | {"blocks": random.choice([None, 2, 3, 7, 30]), "first_top_itemsets": 2})
