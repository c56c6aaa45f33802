"""One whole run over loaded rows: build the database, search it, make the rules and write the summary."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.mining import notes
from intertx_spark.mining.apply.baselines.estimator import Baselines, with_baselines
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.database.build import LoadedInput, PreparedDatabase, build_database
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.vocabulary import integers_if_plain
from intertx_spark.mining.exact import as_typed, min_weighted_count
from intertx_spark.mining.itemsets.params import PassLog, Progress, SearchParams
from intertx_spark.mining.itemsets.search import search
from intertx_spark.mining.itemsets.size_limits import too_many_ties
from intertx_spark.mining.itemsets.templates import Templates
from intertx_spark.mining.result import ItemDictionary, MiningResult
from intertx_spark.mining.rules.tabulation import tabulate
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.options import Options

_ALWAYS_COUNTED = 32  # the commonest items, so that an empty result can tell the best support


def _support(options: Options, prepared: PreparedDatabase) -> Fraction:
    if options.min_support:
        return as_typed(options.min_support)
    # Under top_k alone, an itemset must occur twice; with weights, the search only knows that it weighs something.
    return Fraction(options.min_count or (1 if options.weighted else 2), prepared.weighted_count)


def _without_rare_items(prepared: PreparedDatabase, threshold: int) -> tuple[TransactionDatabase, ndarray]:
    """The database of the items that can be frequent, and by code, whether the extended item can be."""
    window, options, weighting, stats = prepared.spec.window, prepared.spec.options, prepared.weighting, prepared.stats
    own = stats.heaviest if options.weight else None
    heaviest = int(weighting.integers(np.arange(len(stats.points)), own).max()) if weighting else 1
    # EH-Apriori and PWM look at all pairs before they know any item's support.
    needed = 0 if options.algorithm in ("eh-apriori", "pwm") else threshold / heaviest * (1 - 1e-9)
    most = prepared.vocabulary.most.astype(float)
    most[-_ALWAYS_COUNTED:] = np.inf
    lowest = int(np.searchsorted(most * window.cells_of_slot.max(), needed))
    database = prepared.database(lowest)
    if database.context.codes > limits.EXTENDED_ITEMS:
        raise IntertxError(
            f"{database.context.items:,} items at {len(window):,} offsets make {database.context.codes:,} extended "
            f"items, and the limit is {limits.EXTENDED_ITEMS:,}. Use a higher threshold with algorithm auto, a smaller "
            "maxspan, or within."
        )
    return database, ((window.cells_of_slot[:, None] * most[lowest:] >= needed) & window.open_slots[:, None]).ravel()


def search_params(prepared: PreparedDatabase, options: Options) -> tuple[TransactionDatabase, SearchParams, Templates]:
    """The database to search, what to search it for, and the templates that the rules must match."""
    window, vocabulary, support = prepared.spec.window, prepared.vocabulary, _support(options, prepared)
    threshold = min_weighted_count(support, prepared.weighted_count)
    database, keep = _without_rare_items(prepared, threshold)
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
        by_count=bool(options.min_count),
        algorithm=options.algorithm,
        hash_buckets=options.hash_buckets,
        partial_min_support=np.append(0.0, np.cumsum(prepared.weighted_counts).astype(float) * float(support)),
        pair_estimate=float(sizes @ np.arange(len(sizes), dtype=float) ** 2) * (0.5 + neighbours),
    )
    return database, params, templates


def _ranked(tables: MiningResult, baselines: Baselines, items: pa.Array, spec: MiningSpec) -> MiningResult:
    rules, facts = with_baselines(
        RuleSet(tables.dictionary, tables.rules, spec.window, items), baselines, spec.options.max_tested
    )
    return replace(tables, rules=rules, summary=tables.summary | facts)


def _find(prepared: PreparedDatabase, loaded: LoadedInput, progress: Progress) -> tuple[MiningResult, PassLog, int]:
    """The tables, the log of the passes and the number of scans. top_k widens the search until it has k rules."""
    spec, vocabulary, top_k = prepared.spec, prepared.vocabulary, prepared.spec.options.top_k
    database, params, templates = search_params(prepared, spec.options)
    items = (integers_if_plain(vocabulary.items) if spec.text_items else vocabulary.items)[database.context.lowest :]
    # Each attempt lists all the pairs of a huge basket again, so beside one a wider first attempt costs little.
    first = max(spec.tuning.first_top_itemsets, (len(prepared.stats.sizes) // 100) ** 2)
    top_k_itemsets = top_k and min(max(first, 2 * top_k), params.max_itemsets)
    while True:
        attempt, log = replace(params, top_k_itemsets=top_k_itemsets), PassLog(progress)
        found = search(database, attempt, log, len(vocabulary.items))
        progress("Making rules" if spec.options.rules else "Listing itemsets")
        tables = tabulate(database, found, attempt, templates.form, spec.options, items)
        # Rules of weaker itemsets cannot displace these, so k of them end the search.
        if not top_k_itemsets or tables.rule_count == top_k or found.threshold == params.threshold:
            break
        if top_k_itemsets == params.max_itemsets:
            raise too_many_ties(top_k or 0, tables.rule_count, params)
        top_k_itemsets = min(top_k_itemsets * spec.tuning.top_itemsets_growth, params.max_itemsets)
        del found, tables
    if tables.rules and spec.options.max_tested:
        progress("Finding the best rules' baselines")
        baselines = Baselines(prepared, database.context.lowest, loaded.clock)
        tables = _ranked(tables, baselines, items, spec)
    return tables, log, database.scans


def _periods(prepared: PreparedDatabase, options: Options, log: PassLog) -> dict[str, Any]:
    if not (prepared.periods or log.period_candidates) or not prepared.stats.total:
        return {}
    starts = prepared.periods.names() if prepared.periods else [None]
    weights = prepared.periods.weights(options) if prepared.periods else np.ones(1)
    periods = [
        {"start": start, "transactions": int(points), "weight": float(weight)}
        for start, points, weight in zip(starts, prepared.stats.points, weights, strict=True)
    ]
    for period, candidates in zip(periods, log.period_candidates or [], strict=False):
        period["candidates"] = candidates
    return {"periods": periods}


def nothing_found(spec: MiningSpec, item_type: pa.DataType) -> MiningResult:
    """The result for an input with no rows."""
    nowhere = spec.window.slots.low[:0]
    counts = (
        "rows transactions empty_transactions items itemsets rules same_step_rules forecast_rules backward_rules scans"
    )
    summary: dict[str, Any] = dict.fromkeys(counts.split(), 0)
    summary |= {"algorithm": spec.options.algorithm, "passes": [], "steps": None, "cycles": []}
    summary["plan"] = {"execution": spec.options.execution.replace("auto", "driver"), "passes": []}
    summary["notes"] = [
        *notes.about_empty_input(spec.options),
        "There are no transactions, so there is nothing to mine.",
    ]
    return MiningResult(ItemDictionary(pa.array([], item_type), nowhere, nowhere, spec.window.ranged), summary=summary)


def mine_loaded(loaded: LoadedInput, spec: MiningSpec, progress: Progress) -> MiningResult:
    """Mines the loaded rows, wherever they lie. `progress` gets a line at each stage."""
    progress(f"Arranging {loaded.input_stats.rows:,} rows")
    options, prepared, log, scans = spec.options, build_database(loaded, spec), PassLog(progress), 0
    result = empty = nothing_found(spec, prepared.vocabulary.items.type)
    said = notes.about_data(prepared, options, loaded.clock)
    if prepared.stats.total and len(prepared.vocabulary.items):
        progress(f"Counting items and pairs in {prepared.stats.total:,} transactions")
        result, log, scans = _find(prepared, loaded, progress)
        said += result.summary.get("notes", [])
        if not result.itemsets or (options.rules and not result.rules):
            what = "rules" if options.rules else "itemsets"
            said.append(notes.about_nothing(log, prepared.weighted_count, result.best_confidence, what))
    else:
        said += ["No transaction holds an item."] if prepared.stats.total else empty.summary["notes"]
    methods = [{"k": size, "method": log.methods[size]} for size in sorted(log.passes)]
    summary = {
        **prepared.sizes(loaded),
        "algorithm": log.algorithm or options.algorithm,
        "plan": {"execution": loaded.execution, "passes": methods},
        "scans": scans,
        "passes": [log.passes[size] for size in sorted(log.passes)],
        **_periods(prepared, options, log),
        **({"baskets_left_out": prepared.stats.left_out} if options.max_basket_size else {}),
        "notes": said,
    }
    return replace(result, summary=empty.summary | result.summary | summary)
