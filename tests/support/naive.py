"""A miner that follows the definitions word for word, with sets and fractions. It shares no code with the package."""

import re
from fractions import Fraction
from itertools import combinations, product


def exact(number):
    return Fraction(str(number))


class Naive:
    """`rows` are (series, position, items); a position has time first. An extended item is (low, high, item)."""

    def __init__(self, rows, options, region=None):
        self.options, self.region = options, region
        self.axes = len(rows[0][1])
        self.cells, self.step_at = {}, {}
        for series, (time, *space), items in rows:
            steps = sorted({position[0] for name, position, _ in rows if name == series})
            at = steps.index(time) if options.get("holes") == "skip" else time
            self.step_at[series, at] = time
            self.cells.setdefault((series, (at, *space)), set()).update(self.with_ancestors(items))
        self.boxes = {}
        for series in {name for name, _ in self.cells}:
            columns = list(zip(*(position for name, position in self.cells if name == series), strict=True))
            self.boxes[series] = [range(min(column), max(column) + 1) for column in columns]
            if "until" in options:
                self.boxes[series][0] = range(self.boxes[series][0].start, max(row[1][0] for row in rows) + 1)
        self.points = [(series, point) for series, box in self.boxes.items() for point in product(*box)]
        self.first_period = min(position[0] for _, position, _ in rows) // options.get("period", 1)
        self.weights = {point: self.weight(*point) for point in self.points}
        self.total = sum(self.weights.values())
        self.ranged, self.origin, self.places = "within" in options, (0,) * self.axes, {}

    def ancestors(self, item):
        parent = self.options.get("hierarchy", {}).get(item)
        return {parent} | self.ancestors(parent) if parent else set()

    def with_ancestors(self, items):
        return set(items).union(*map(self.ancestors, items))

    def weight(self, series, point):
        if "weights" not in self.options:
            return 1
        step = self.step_at.get((series, point[0]), point[0])
        return exact(self.options["weights"][step // self.options["period"] - self.first_period])

    def where(self, extended):
        if extended not in self.places:
            low, high, item = extended
            offsets = list(product(*(range(a, b + 1) for a, b in zip(low, high, strict=True))))
            offsets = [offset for offset in offsets if any(offset) or low == high or self.axes == 1]
            self.places[extended] = {
                (series, point)
                for series, point in self.points
                for offset in offsets
                if item in self.cells.get((series, tuple(map(sum, zip(point, offset, strict=True)))), ())
            }
        return self.places[extended]

    def holds(self, itemset):
        return set(self.points).intersection(*map(self.where, itemset))

    def fits(self, itemset):
        return {
            (series, point)
            for series, point in self.points
            if all(
                point[axis] + end[axis] in self.boxes[series][axis]
                for low, high, _ in itemset
                for end in (low, high)
                for axis in range(self.axes)
            )
        }

    def weighted_count(self, points):
        return sum(self.weights[point] for point in points)

    def frequent(self, points):
        if "min_support" in self.options:
            return self.weighted_count(points) >= exact(self.options["min_support"]) * self.total
        return len(points) >= self.options.get("min_count", 2) and self.weighted_count(points) > 0

    def slots(self):
        if self.ranged:
            ends = [
                [[int(end) for end in part.split("..")] for part in text.split(",")] for text in self.options["within"]
            ]
            return [(self.origin, self.origin), *((tuple(e[0] for e in r), tuple(e[-1] for e in r)) for r in ends)]
        return [(offset, offset) for offset in product(*(range(span + 1) for span in self.options["maxspan"]))]

    def corner(self, itemset):
        return self.origin if self.ranged else tuple(map(min, zip(*(low for low, _, _ in itemset), strict=True)))

    def shifted(self, itemset, corner):
        def moved(offset):
            return tuple(a - b for a, b in zip(offset, corner, strict=True))

        return tuple((moved(low), moved(high), item) for low, high, item in itemset)

    def is_anchored(self, itemset):
        if self.ranged:
            return any(low == high == self.origin for low, high, _ in itemset)
        return self.corner(itemset) == self.origin

    def all_itemsets(self):
        extended = sorted((*slot, item) for slot in self.slots() for item in set().union(*self.cells.values()))
        found = {}

        def extend(itemset, points, start):
            if itemset and self.is_anchored(itemset):
                found[itemset] = points
            for at in range(start, len(extended) if len(itemset) < self.options["max_length"] else 0):
                new = extended[at]
                kin = any(
                    old[:2] == new[:2] and (old[2] in self.ancestors(new[2]) or new[2] in self.ancestors(old[2]))
                    for old in itemset
                )
                implied = self.axes == 1 and not any(new[0]) and (self.origin, self.origin, new[2]) in itemset
                if not kin and not implied and self.frequent(both := points & self.where(new)):
                    extend((*itemset, new), both, at + 1)

        extend((), set(self.points), 0)
        return found

    def figures(self, antecedent, consequent):
        """freq, support, confidence, base rate and antecedent_freq, or None for a rule with no support."""
        complete = self.options.get("edges") == "complete"
        points = self.fits(antecedent + consequent) if complete else set(self.points)
        for_base = points if complete or self.ranged else self.fits(antecedent)
        given = self.holds(antecedent) & points
        joint = given & self.holds(consequent)
        if not self.weighted_count(joint):
            return None
        base = Fraction(self.weighted_count(self.holds(consequent) & for_base)) / self.weighted_count(for_base)
        weighted_count = Fraction(self.weighted_count(joint))
        return (
            len(joint),
            weighted_count / self.weighted_count(points),
            weighted_count / self.weighted_count(given),
            base,
            len(given),
        )

    def matches(self, extended, pattern):
        text, _, lags = pattern.partition("@")
        ends = [int(end) for end in lags.split("..")] if lags else [0, 99]
        return (
            re.fullmatch(text.replace("*", ".*"), extended[2])
            and ends[0] <= extended[0][0] <= extended[1][0] <= ends[-1]
        )

    def has_form(self, antecedent, consequent):
        get = self.options.get
        lead = min(low[0] for low, _, _ in consequent) - max(high[0] for _, high, _ in antecedent)
        return (
            (self.is_anchored(antecedent) or not self.ranged)
            and len(consequent) <= (get("max_consequent", 1) or 99)
            and (get("min_lead") == "any" or lead >= get("min_lead", 0))
            and lead <= get("max_lead", 99)
            and (get("repeats", True) or not {e[2] for e in antecedent} & {e[2] for e in consequent})
            and all(any(self.matches(e, p) for p in get("antecedent", ["*"])) for e in antecedent)
            and all(any(self.matches(e, p) for p in get("consequent", ["*"])) for e in consequent)
            and all(any(self.matches(e, p) for e in antecedent) for p in get("require", []))
        )

    def improves(self, antecedent, consequent, figures, frequent):
        rivals = [figures[3]]
        for fewer in (part for size in range(1, len(antecedent)) for part in combinations(antecedent, size)):
            corner = self.corner(fewer + consequent)
            x, y = self.shifted(fewer, corner), self.shifted(consequent, corner)
            if tuple(sorted(x + y)) in frequent and (self.is_anchored(x) or not self.ranged):
                rivals.append(self.figures(x, y)[2])
        return figures[2] - max(rivals) > exact(self.options["min_improvement"])

    def text(self, rule):
        def one(low, high, item):
            parts = [str(a) if a == b else f"{a}..{b}" for a, b in zip(low, high, strict=True)]
            lagged = self.ranged or any(self.options["maxspan"])
            return item + lagged * (f"@{parts[0]}" if len(parts) == 1 else f"@({','.join(parts)})")

        return " => ".join(", ".join(one(*e) for e in sorted(side, key=lambda e: (e[0], e[2]))) for side in rule)

    def contains(self, larger, smaller):
        subsets = combinations(larger, len(smaller))
        return len(larger) > len(smaller) and any(self.shifted(s, self.corner(s)) == smaller for s in subsets)

    def mine(self):
        """Itemset to freq and support; rule to its figures."""
        get, frequent = self.options.get, self.all_itemsets()
        reported = {s for s in frequent if not self.region or all(not any(e[0]) or self.region(*e[0]) for e in s)}
        rules = {}
        for itemset in reported:
            for consequent in (part for size in range(1, len(itemset)) for part in combinations(itemset, size)):
                antecedent = tuple(e for e in itemset if e not in consequent)
                figures = self.has_form(antecedent, consequent) and self.figures(antecedent, consequent)
                confident = figures and figures[2] >= exact(get("min_confidence", 0.5))
                lifted = confident and figures[2] >= exact(get("min_lift", 0)) * figures[3]
                if lifted and (
                    get("min_improvement") is None or self.improves(antecedent, consequent, figures, frequent)
                ):
                    rules[antecedent, consequent] = figures
        if get("top_k"):
            ranked = sorted(
                rules, key=lambda r: (-self.weighted_count(self.holds(r[0] + r[1])), -rules[r][2], self.text(r))
            )
            rules = {rule: rules[rule] for rule in ranked[: get("top_k")]}
        if self.options.keys() & {"antecedent", "consequent", "require", "top_k"}:
            reported = {tuple(sorted(x + y)) for x, y in rules}
        if get("itemsets", "all") != "all":
            reported = {
                small
                for small in reported
                if not any(
                    (get("itemsets") == "maximal" or len(frequent[large]) == len(frequent[small]))
                    and self.contains(large, small)
                    for large in reported
                )
            }
        return {s: (len(frequent[s]), Fraction(self.weighted_count(frequent[s])) / self.total) for s in reported}, rules
