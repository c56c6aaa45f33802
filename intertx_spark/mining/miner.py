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
from intertx_spark.mining.exact import as_typed, least_mass
from intertx_spark.mining.explosion import too_many_ties
from intertx_spark.mining.findings import Findings, Legend
from intertx_spark.mining.harvest import Harvest, harvest
from intertx_spark.mining.hierarchy import Hierarchy
from intertx_spark.mining.problem import Journal, Problem, Progress
from intertx_spark.mining.search import search
from intertx_spark.mining.staging import Loaded, Staged, stage
from intertx_spark.mining.templates import Templates
from intertx_spark.mining.vocabulary import Vocabulary, integers_if_plain
from intertx_spark.mining.window import Window
from intertx_spark.options import Options

_ALWAYS_COUNTED = 32  # the commonest items, so that an empty result can tell the best support
_FIRST_TOP_ITEMSETS, _TOP_ITEMSETS_GROWTH = 2_000, 8


@dataclass(frozen=True)
class Job:
    options: Options
    window: Window
    hierarchy: Hierarchy | None = None
    text_items: bool = False  # whether the items are untyped text, which may turn out to be integers


def _support(options: Options, staged: Staged) -> Fraction:
    if options.min_support:
        return as_typed(options.min_support)
    # Under top_k alone, an itemset must occur twice; with weights, the search only knows that it weighs something.
    return Fraction(options.min_count or (1 if options.weighted else 2), staged.data.mass)


def _alphabet(staged: Staged, job: Job, vocabulary: Vocabulary, threshold: int) -> ndarray:
    """Leave out the items too rare to be in a frequent itemset, and mark the extended items that can be."""
    window, data = job.window, staged.data
    # EH-Apriori and PWM look at all pairs before they know any item's support.
    needed = 0 if job.options.algorithm in ("eh-apriori", "pwm") else threshold / staged.heaviest * (1 - 1e-9)
    most = vocabulary.most.astype(float)
    most[-_ALWAYS_COUNTED:] = np.inf
    lowest = int(np.searchsorted(most * window.cells_of_slot.max(), needed))
    data.setting = replace(data.setting, lowest=lowest, items=len(most) - lowest)
    if data.setting.codes > limits.EXTENDED_ITEMS:
        raise IntertxError(
            f"{data.setting.items:,} items at {len(window):,} offsets make {data.setting.codes:,} extended items, "
            f"and the limit is {limits.EXTENDED_ITEMS:,}. Use a higher threshold with algorithm auto, a smaller "
            "maxspan, or within."
        )
    return ((window.cells_of_slot[:, None] * most[lowest:] >= needed) & window.open_slots[:, None]).ravel()


def problem_for(staged: Staged, job: Job, vocabulary: Vocabulary) -> tuple[Problem, Templates]:
    options, window, data = job.options, job.window, staged.data
    support = _support(options, staged)
    threshold = least_mass(support, data.mass)
    keep = _alphabet(staged, job, vocabulary, threshold)
    items, lowest = data.setting.items, data.setting.lowest
    templates = Templates.of(options, window, vocabulary.items, lowest)
    related = np.sort(vocabulary.related[(vocabulary.related >= lowest).all(axis=1)] - lowest, axis=1).astype(np.int64)
    grammar = window.grammar(items)._replace(
        related=np.sort(related[:, 0] * items + related[:, 1]),
        role=templates.role,
        most_consequents=options.max_consequent or limits.ITEMSET_LENGTH,
        shiftable=not (data.weighted or window.ranged or window.region is not None or len(templates.role)),
    )
    sizes = staged.survey.sizes
    neighbours = (window.cells_of_slot.sum() - 1) * staged.survey.occupied / data.points
    problem = Problem(
        grammar,
        keep & templates.usable,
        threshold,
        threshold,
        min(options.max_length or limits.ITEMSET_LENGTH, limits.ITEMSET_LENGTH),
        options.max_itemsets,
        options.algorithm,
        options.hash_buckets,
        np.append(0.0, np.cumsum(staged.masses).astype(float) * float(support)),
        float(sizes @ np.arange(len(sizes), dtype=float) ** 2) * (0.5 + neighbours),
    )
    return problem, templates


def _find(staged: Staged, job: Job, vocabulary: Vocabulary, progress: Progress) -> tuple[Harvest, Journal]:
    problem, templates = problem_for(staged, job, vocabulary)
    items = vocabulary.items[staged.data.setting.lowest :]
    if job.text_items:
        items = integers_if_plain(vocabulary.items)[staged.data.setting.lowest :]
    top_k = job.options.top_k
    # Each attempt lists all the pairs of a huge basket again, so beside one a wider first attempt costs little.
    first = max(_FIRST_TOP_ITEMSETS, (len(staged.survey.sizes) // 100) ** 2)
    strongest = top_k and min(max(first, 2 * top_k), problem.max_itemsets)
    while True:
        attempt, journal = replace(problem, strongest=strongest), Journal(progress)
        found = search(staged.data, attempt, journal, len(vocabulary.items))
        progress("Making rules" if job.options.rules else "Listing itemsets")
        crop = harvest(staged.data, found, attempt, templates.form, job.options, items)
        # Rules of weaker itemsets cannot displace these, so k of them end the search.
        if not strongest or crop.rule_count == top_k or attempt.threshold == problem.threshold:
            return crop, journal
        if strongest == problem.max_itemsets:
            raise too_many_ties(top_k or 0, crop.rule_count, problem)
        strongest = min(strongest * _TOP_ITEMSETS_GROWTH, problem.max_itemsets)
        del found, crop


def _periods(staged: Staged, options: Options, journal: Journal) -> dict[str, Any]:
    if not (staged.periods or journal.period_candidates) or not staged.data.points:
        return {}
    starts, weights = (
        (staged.periods.names(), staged.periods.weights(options)) if staged.periods else ([None], np.ones(1))
    )
    periods = [
        {"start": start, "transactions": int(points), "weight": float(weight)}
        for start, points, weight in zip(starts, staged.survey.points, weights, strict=True)
    ]
    for period, candidates in zip(periods, journal.period_candidates or [], strict=False):
        period["candidates"] = candidates
    return {"periods": periods}


def nothing_found(job: Job, item_type: pa.DataType) -> Findings:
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
    return Findings(Legend(pa.array([], item_type), nowhere, nowhere, job.window.ranged), summary=summary)


def mine_loaded(loaded: Loaded, job: Job, progress: Progress) -> Findings:
    options = job.options
    vocabulary = Vocabulary.of(loaded.census.items, job.hierarchy)
    progress(f"Arranging {loaded.census.rows:,} rows")
    staged = stage(loaded, options, vocabulary, job.window)
    data, journal = staged.data, Journal(progress)
    findings, said = nothing_found(job, vocabulary.items.type), notes.about_data(staged, options, loaded.clock)
    if data.points and len(vocabulary.items):
        progress(f"Counting items and pairs in {data.points:,} transactions")
        crop, journal = _find(staged, job, vocabulary, progress)
        findings = Findings(crop.legend, crop.itemsets, crop.rules, findings.summary | crop.tally())
        if not crop.itemsets or (options.rules and not crop.rules):
            what = "rules" if options.rules else "itemsets"
            said.append(notes.about_nothing(journal, data.mass, crop.best_confidence, what))
    else:
        said += ["No transaction holds an item."] if data.points else findings.summary["notes"]
    findings.summary |= {
        **staged.sizes(loaded, vocabulary),
        "algorithm": journal.algorithm or options.algorithm,
        "scans": data.scans,
        "passes": [journal.passes[size] for size in sorted(journal.passes)],
        **_periods(staged, options, journal),
        **({"baskets_left_out": staged.survey.left_out} if options.max_basket_size else {}),
        "notes": said,
    }
    return findings
