"""The work of `inspect`: what the loaded rows hold, and how many items and pairs some thresholds would give."""

from dataclasses import replace
from typing import Any

import numpy as np

from intertx_spark.mining import notes
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.build import LoadedInput, PreparedDatabase, build_database
from intertx_spark.mining.exact import as_typed, min_weighted_count
from intertx_spark.mining.itemsets.params import PassLog, Progress
from intertx_spark.mining.itemsets.search import search
from intertx_spark.mining.miner import search_params
from intertx_spark.mining.spec import MiningSpec

MOST_COUNTED = 2_000_000  # items and pairs; thresholds that give more are reported as unknown
_EXAMPLES, _ITEMS_OF_AN_EXAMPLE, _COMMONEST, _THRESHOLDS = 5, 12, 10, 9


def _first_transactions(view: BlockView) -> list[tuple[int, int, list[int]]]:
    transactions = view.transactions
    rows = view.owned[transactions.sizes[view.owned] > 0]
    rows = rows[np.argsort(transactions.steps[rows], kind="stable")[:_EXAMPLES]]
    first = transactions.take(rows)
    items = [codes[-_ITEMS_OF_AN_EXAMPLE:].tolist() for codes in np.split(first.items, first.ptr[1:])[:-1]]
    return list(zip(first.steps.tolist(), first.sizes.tolist(), items, strict=True))


def _supports(prepared: PreparedDatabase) -> list[float]:
    """Round supports, from about the commonest item's down to about two occurrences."""
    highest = min(int(prepared.vocabulary.most[-1]), prepared.stats.occupied) / prepared.stats.total
    ladder = [float(f"{digit}e-{power}") for power in range(1, 40) for digit in (5, 2, 1)]
    below = [support for support in ladder if support <= highest]
    return [support for support in below if support * prepared.stats.total > 1][:_THRESHOLDS] or below[:1]


def _frequent(prepared: PreparedDatabase, progress: Progress) -> dict[str, Any]:
    vocabulary, supports = prepared.vocabulary, _supports(prepared)
    unconstrained: dict[str, Any] = dict.fromkeys(("antecedent", "consequent", "require"), ())
    options = replace(prepared.spec.options, min_support=supports[-1], max_length=2, **unconstrained)
    database, params, _ = search_params(prepared, options)
    params = replace(params, top_k_itemsets=MOST_COUNTED, max_itemsets=2**30)
    found = search(database, params, PassLog(progress), len(vocabulary.items))
    singles, pairs = (found.of_size(size) for size in (1, 2))
    thresholds = []
    for support in supports:
        least = min_weighted_count(as_typed(support), database.weighted_count)
        counts = [int((found.counts.weighted_count[nodes] >= least).sum()) for nodes in (singles, pairs)]
        items, item_pairs = counts if least >= found.threshold else (None, None)
        min_count = None if database.weighted else least
        thresholds.append({"min_support": support, "min_count": min_count, "items": items, "pairs": item_pairs})
    commonest = singles[np.argsort(-found.counts.weighted_count[singles], kind="stable")[:_COMMONEST]]
    names = vocabulary.items.take(found.trie.code[commonest] + database.context.lowest).to_pylist()
    return {
        "commonest": [
            {"item": name, "freq": int(freq), "support": int(weighted_count) / database.weighted_count}
            for name, freq, weighted_count in zip(names, *found.counts.take(commonest), strict=True)
        ],
        "thresholds": thresholds,
    }


def inspect_loaded(loaded: LoadedInput | None, spec: MiningSpec, progress: Progress) -> dict[str, Any]:
    facts: dict[str, Any] = dict.fromkeys(("rows", "transactions", "empty_transactions", "items"), 0)
    facts |= {"examples": [], "commonest": [], "thresholds": [], "notes": []}
    if loaded is None:
        return facts
    clock, options = loaded.clock, replace(spec.options, algorithm="auto")
    prepared = build_database(loaded, replace(spec, options=options))
    facts |= prepared.sizes(loaded) | {"notes": notes.about_data(prepared, spec.options, clock)}
    if not prepared.stats.occupied:
        return facts
    first = sorted(example for examples in prepared.database().collect(_first_transactions) for example in examples)
    facts["examples"] = [
        {
            "time": clock and clock.show(clock.start(step)),
            "size": size,
            "items": sorted(prepared.vocabulary.items.take(codes).to_pylist()),
        }
        for step, size, codes in first[:_EXAMPLES]
    ]
    return facts | _frequent(prepared, progress)
