"""One whole run over loaded rows: search, rules and summary. It needs no Spark."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.mining import notes
from intertx_spark.mining.database.build import LoadedInput, PreparedDatabase, build_database
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.vocabulary import Vocabulary, integers_if_plain
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.exact import as_typed, min_weighted_count
from intertx_spark.mining.itemsets.params import PassLog, Progress, SearchParams
from intertx_spark.mining.itemsets.search import search
from intertx_spark.mining.itemsets.size_limits import too_many_ties
from intertx_spark.mining.itemsets.templates import Templates
from intertx_spark.mining.result import ItemDictionary, MiningResult
from intertx_spark.mining.rules.tabulation import Harvest, tabulate
from intertx_spark.options import Options

_ALWAYS_COUNTED = 32  # the commonest items, so that an empty result can tell the best support
_FIRST_TOP_ITEMSETS, _TOP_ITEMSETS_GROWTH = 2_000, 8


@dataclass(frozen=True)
class MiningSpec:
    options: Options
    window: Window
    hierarchy: Hierarchy | None = None
    text_items: bool = False  # whether the items are untyped text, which may turn out to be integers


def _support(options: Options, prepared: PreparedDatabase) -> Fraction:
    if options.min_support:
        return as_typed(options.min_support)
    # Under top_k alone, an itemset must occur twice; with weights, the search only knows that it weighs something.
    return Fraction(options.min_count or (1 if options.weighted else 2), prepared.database.weighted_count)


def _alphabet(prepared: PreparedDatabase, job: MiningSpec, vocabulary: Vocabulary, threshold: int) -> ndarray:
    """Leave out the items too rare to be in a frequent itemset, and mark the extended items that can be."""
    window, database = job.window, prepared.database
    # EH-Apriori and PWM look at all pairs before they know any item's support.
    needed = 0 if job.options.algorithm in ("eh-apriori", "pwm") else threshold / prepared.heaviest * (1 - 1e-9)
    most = vocabulary.most.astype(float)
    most[-_ALWAYS_COUNTED:] = np.inf
    lowest = int(np.searchsorted(most * window.cells_of_slot.max(), needed))
    database.context = replace(database.context, lowest=lowest, items=len(most) - lowest)
    if database.context.codes > limits.EXTENDED_ITEMS:
        raise IntertxError(
            f"{database.context.items:,} items at {len(window):,} offsets make {database.context.codes:,} extended "
            f"items, and the limit is {limits.EXTENDED_ITEMS:,}. Use a higher threshold with algorithm auto, a smaller "
            "maxspan, or within."
        )
    return ((window.cells_of_slot[:, None] * most[lowest:] >= needed) & window.open_slots[:, None]).ravel()


def search_params(
    prepared: PreparedDatabase, job: MiningSpec, vocabulary: Vocabulary
) -> tuple[SearchParams, Templates]:
    options, window, database = job.options, job.window, prepared.database
    support = _support(options, prepared)
    threshold = min_weighted_count(support, database.weighted_count)
    keep = _alphabet(prepared, job, vocabulary, threshold)
    items, lowest = database.context.items, database.context.lowest
    templates = Templates.of(options, window, vocabulary.items, lowest)
    related = np.sort(vocabulary.related[(vocabulary.related >= lowest).all(axis=1)] - lowest, axis=1).astype(np.int64)
    constraints = window.constraints(items)._replace(
        related=np.sort(related[:, 0] * items + related[:, 1]),
        role=templates.role,
        most_consequents=options.max_consequent or limits.ITEMSET_LENGTH,
        shiftable=not (database.weighted or window.ranged or window.region is not None or len(templates.role)),
    )
    sizes = prepared.stats.sizes
    neighbours = (window.cells_of_slot.sum() - 1) * prepared.stats.occupied / database.points
    params = SearchParams(
        constraints=constraints,
        keep=keep & templates.usable,
        floor=threshold,
        threshold=threshold,
        max_length=min(options.max_length or limits.ITEMSET_LENGTH, limits.ITEMSET_LENGTH),
        max_itemsets=options.max_itemsets,
        algorithm=options.algorithm,
        hash_buckets=options.hash_buckets,
        partial_min_support=np.append(0.0, np.cumsum(prepared.weighted_counts).astype(float) * float(support)),
        pair_estimate=float(sizes @ np.arange(len(sizes), dtype=float) ** 2) * (0.5 + neighbours),
    )
    return params, templates


def _find(
    prepared: PreparedDatabase, job: MiningSpec, vocabulary: Vocabulary, progress: Progress
) -> tuple[Harvest, PassLog]:
    params, templates = search_params(prepared, job, vocabulary)
    items = vocabulary.items[prepared.database.context.lowest :]
    if job.text_items:
        items = integers_if_plain(vocabulary.items)[prepared.database.context.lowest :]
    top_k = job.options.top_k
    # Each attempt lists all the pairs of a huge basket again, so beside one a wider first attempt costs little.
    first = max(_FIRST_TOP_ITEMSETS, (len(prepared.stats.sizes) // 100) ** 2)
    top_k_itemsets = top_k and min(max(first, 2 * top_k), params.max_itemsets)
    while True:
        attempt, log = replace(params, top_k_itemsets=top_k_itemsets), PassLog(progress)
        found = search(prepared.database, attempt, log, len(vocabulary.items))
        progress("Making rules" if job.options.rules else "Listing itemsets")
        attempt = replace(attempt, threshold=found.threshold)
        tables = tabulate(prepared.database, found, attempt, templates.form, job.options, items)
        # Rules of weaker itemsets cannot displace these, so k of them end the search.
        if not top_k_itemsets or tables.rule_count == top_k or found.threshold == params.threshold:
            return tables, log
        if top_k_itemsets == params.max_itemsets:
            raise too_many_ties(top_k or 0, tables.rule_count, params)
        top_k_itemsets = min(top_k_itemsets * _TOP_ITEMSETS_GROWTH, params.max_itemsets)
        del found, tables


def _periods(prepared: PreparedDatabase, options: Options, log: PassLog) -> dict[str, Any]:
    if not (prepared.periods or log.period_candidates) or not prepared.database.points:
        return {}
    starts, weights = (
        (prepared.periods.names(), prepared.periods.weights(options)) if prepared.periods else ([None], np.ones(1))
    )
    periods = [
        {"start": start, "transactions": int(points), "weight": float(weight)}
        for start, points, weight in zip(starts, prepared.stats.points, weights, strict=True)
    ]
    for period, candidates in zip(periods, log.period_candidates or [], strict=False):
        period["candidates"] = candidates
    return {"periods": periods}


def nothing_found(job: MiningSpec, item_type: pa.DataType) -> MiningResult:
    nowhere = job.window.slots.low[:0]
    counts = (
        "rows transactions empty_transactions items itemsets rules same_step_rules forecast_rules backward_rules scans"
    )
    summary: dict[str, Any] = dict.fromkeys(counts.split(), 0) | {
        "algorithm": job.options.algorithm,
        "passes": [],
        "steps": None,
    }
    summary["notes"] = ["There are no transactions, so there is nothing to mine."]
    return MiningResult(ItemDictionary(pa.array([], item_type), nowhere, nowhere, job.window.ranged), summary=summary)


def mine_loaded(loaded: LoadedInput, job: MiningSpec, progress: Progress) -> MiningResult:
    options = job.options
    vocabulary = Vocabulary.of(loaded.input_stats.items, job.hierarchy)
    progress(f"Arranging {loaded.input_stats.rows:,} rows")
    prepared = build_database(loaded, options, vocabulary, job.window)
    database, log = prepared.database, PassLog(progress)
    result, said = nothing_found(job, vocabulary.items.type), notes.about_data(prepared, options, loaded.clock)
    if database.points and len(vocabulary.items):
        progress(f"Counting items and pairs in {database.points:,} transactions")
        tables, log = _find(prepared, job, vocabulary, progress)
        result = MiningResult(tables.dictionary, tables.itemsets, tables.rules, result.summary | tables.tally())
        if not tables.itemsets or (options.rules and not tables.rules):
            what = "rules" if options.rules else "itemsets"
            said.append(notes.about_nothing(log, database.weighted_count, tables.best_confidence, what))
    else:
        said += ["No transaction holds an item."] if database.points else result.summary["notes"]
    result.summary |= {
        **prepared.sizes(loaded, vocabulary),
        "algorithm": log.algorithm or options.algorithm,
        "scans": database.scans,
        "passes": [log.passes[size] for size in sorted(log.passes)],
        **_periods(prepared, options, log),
        **({"baskets_left_out": prepared.stats.left_out} if options.max_basket_size else {}),
        "notes": said,
    }
    return result
