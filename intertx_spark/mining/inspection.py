"""A look at loaded rows that cannot fail for too low a threshold: what they hold, and what thresholds would give."""

from dataclasses import replace
from typing import Any

import numpy as np

from intertx_spark.mining import notes
from intertx_spark.mining.exact import as_typed, least_mass
from intertx_spark.mining.miner import Job, problem_for
from intertx_spark.mining.problem import Journal, Progress
from intertx_spark.mining.scene import Scene
from intertx_spark.mining.search import search
from intertx_spark.mining.staging import Loaded, Staged, stage
from intertx_spark.mining.vocabulary import Vocabulary

MOST_COUNTED = 2_000_000  # items and pairs
_EXAMPLES, _ITEMS_OF_AN_EXAMPLE, _COMMONEST, _THRESHOLDS = 5, 12, 10, 9


def _first_transactions(scene: Scene) -> list[tuple[int, int, list[int]]]:
    cells = scene.cells
    rows = scene.owned[cells.sizes[scene.owned] > 0]
    rows = rows[np.argsort(cells.steps[rows], kind="stable")[:_EXAMPLES]]
    items = (cells.items[cells.ptr[row] : cells.ptr[row + 1]][-_ITEMS_OF_AN_EXAMPLE:].tolist() for row in rows)
    return list(zip(cells.steps[rows].tolist(), cells.sizes[rows].tolist(), items, strict=True))


def _supports(staged: Staged, vocabulary: Vocabulary) -> list[float]:
    """Round supports, from about the commonest item's down to about two occurrences."""
    highest = min(int(vocabulary.most[-1]), staged.survey.occupied) / staged.data.points
    ladder = [float(f"{digit}e-{power}") for power in range(1, 40) for digit in (5, 2, 1)]
    below = [support for support in ladder if support <= highest]
    return [support for support in below if support * staged.data.points > 1][:_THRESHOLDS] or below[:1]


def _frequent(staged: Staged, job: Job, vocabulary: Vocabulary, progress: Progress) -> dict[str, Any]:
    data, supports = staged.data, _supports(staged, vocabulary)
    unconstrained: dict[str, Any] = dict.fromkeys(("antecedent", "consequent", "require"), ())
    options = replace(job.options, min_support=supports[-1], max_length=2, algorithm="auto", **unconstrained)
    problem = problem_for(staged, replace(job, options=options), vocabulary)[0]
    problem = replace(problem, strongest=MOST_COUNTED, max_itemsets=2**30)
    found = search(data, problem, Journal(progress), len(vocabulary.items))
    singles, pairs = (found.of_size(size) for size in (1, 2))
    thresholds = []
    for support in supports:
        least = least_mass(as_typed(support), data.mass)
        counts = [int((found.counts.mass[nodes] >= least).sum()) for nodes in (singles, pairs)]
        known = counts if least >= problem.threshold else [None, None]
        thresholds.append(
            {
                "min_support": support,
                "min_count": None if data.weighted else least,
                "items": known[0],
                "pairs": known[1],
            }
        )
    commonest = singles[np.argsort(-found.counts.mass[singles], kind="stable")[:_COMMONEST]]
    names = vocabulary.items.take(found.tree.code[commonest] + data.setting.lowest).to_pylist()
    return {
        "commonest": [
            {"item": name, "freq": int(freq), "support": int(mass) / data.mass}
            for name, freq, mass in zip(names, *found.counts.take(commonest), strict=True)
        ],
        "thresholds": thresholds,
    }


def inspect_loaded(loaded: Loaded | None, job: Job, progress: Progress) -> dict[str, Any]:
    facts: dict[str, Any] = dict.fromkeys(("rows", "transactions", "empty_transactions", "items"), 0)
    facts |= {"examples": [], "commonest": [], "thresholds": [], "notes": []}
    if loaded is None:
        return facts
    vocabulary, clock = Vocabulary.of(loaded.census.items, job.hierarchy), loaded.clock
    staged = stage(loaded, job.options, vocabulary, job.window)
    facts |= staged.sizes(loaded, vocabulary) | {"notes": notes.about_data(staged, job.options, clock)}
    if not staged.survey.occupied:
        return facts
    first = sorted(example for examples in staged.data.collect(_first_transactions) for example in examples)
    facts["examples"] = [
        {
            "time": clock and clock.show(clock.start(step)),
            "size": size,
            "items": sorted(vocabulary.items.take(codes).to_pylist()),
        }
        for step, size, codes in first[:_EXAMPLES]
    ]
    return facts | _frequent(staged, job, vocabulary, progress)
