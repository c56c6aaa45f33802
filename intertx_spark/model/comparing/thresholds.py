"""What it says about a rule that a run lacks it: only that it missed one of that run's thresholds or filters."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy import ndarray
from pandas.util import hash_array

from intertx_spark.mining.decode import in_consequent, rule_sides
from intertx_spark.mining.result import EncodedBatch
from intertx_spark.model.comparing.runs import Run, hashed
from intertx_spark.model.query import matching_rows
from intertx_spark.model.tables import EncodedPage
from intertx_spark.options.filters import Filters
from intertx_spark.options.parsing import parse_options


def _selections(run: Run) -> list[Filters]:
    return [parse_options(Filters, given) for given in run.summary.get("selections", [])]


def least(run: Run, name: str) -> float:
    """The run's threshold for `support`, `confidence` or `lift`, or that of a later selection."""
    return max(getattr(each, f"min_{name}") or 0 for each in (run.options, *_selections(run)))


def itemset_supports(run: Run) -> ndarray:
    """What the support threshold applies to. With edges=complete, a rule's own `support` is a little higher."""
    return run.column("support") if run.options.weighted else run.column("freq") / max(run.transactions, 1)


def least_support(run: Run) -> float:
    options = run.options
    count = options.min_count or (0 if options.min_support else 2)
    cut = 0.0
    if options.top_k and (run.summary["rules"] >= options.top_k or _selections(run)):
        cut = itemset_supports(run).min(initial=1)
    return max(least(run, "support"), count / max(run.transactions, 1), cut)


def looked_for(having: Run, lacking: Run, renamed: Mapping[str, str]) -> ndarray:
    """For each rule of `having`, whether `lacking` would list it if its figures were high enough."""
    options, selections = lacking.options, _selections(lacking)
    found = np.zeros(sum(map(len, having.rules.batches)), bool)
    other_region = options.region not in (None, having.options.region)
    if not options.rules or other_region or any(each.max_q is not None for each in selections):
        return found
    names = having.names(renamed)
    dictionary = replace(having.rules.form.dictionary, item=names)
    form = replace(having.rules.form, dictionary=dictionary, item_type=pa.string())
    min_lead, max_lead = (None if isinstance(lead, str) else lead for lead in (options.min_lead, options.max_lead))
    templates = Filters(options.antecedent, options.consequent, options.require, min_lead=min_lead, max_lead=max_lead)
    filters = [(templates, None)] + [
        (replace(each, min_support=None, min_confidence=None, min_lift=None), lacking.learned.get("labels"))
        for each in selections
    ]
    item = np.append(names.dictionary_encode().indices.to_numpy(), -1)
    for batch, rows in having.slices():
        chosen, real = in_consequent(batch), batch.entries < len(names)
        kept = real.sum(axis=1) <= (options.max_length or np.inf)
        kept &= chosen.sum(axis=1) <= (options.max_consequent or np.inf)
        for side in () if options.within else rule_sides(dictionary, batch):
            for offsets, span in zip(side.high, options.spans, strict=False):
                kept &= np.maximum.reduceat(offsets, side.ptr.to_numpy()[:-1]) <= span
        for column in () if options.repeats else range(real.shape[1]):
            again = item[batch.entries] == item[batch.entries[:, [column]]]
            kept &= ~(chosen[:, column] & (again & ~chosen).any(axis=1))
        for each, labels in filters:
            kept &= np.isin(np.arange(len(batch)), matching_rows(EncodedPage(form, batch), each, labels))
        found[rows] = kept
    return found


def _antecedent_keys(batch: EncodedBatch, items: ndarray) -> Iterator[tuple[ndarray, ndarray]]:
    """By column of entries: the rules with it in their antecedent, and a hash of its item and their consequent's."""
    chosen, hashes = in_consequent(batch), np.append(items, np.uint64(0))[batch.entries]
    consequent = hash_array((hashes * chosen).sum(axis=1))
    for column, in_antecedent in enumerate(((batch.entries < len(items)) & ~chosen).T):
        yield np.flatnonzero(in_antecedent), hash_array(consequent + hashes[:, column])[in_antecedent]


def simpler_confidences(run: Run) -> ndarray:
    """For each rule, an upper bound on its base rate and the confidence of every rule with part of its antecedent."""
    options, items, bound = run.options, hashed(run.names({})), run.column("consequent_support")
    sizes = np.zeros(len(bound), np.uint64)
    for batch, rows in run.slices():
        sizes[rows] = ((batch.entries < len(items)) & ~in_consequent(batch)).sum(axis=1)
    longer = sizes > 1
    if (
        options.require
        or options.region
        or options.max_lead != "any"
        or _selections(run)
        or "@" in str(options.antecedent + options.consequent)
    ):
        return np.where(longer, 1, bound)  # the run may have left out a simpler rule of any confidence
    # A simpler rule that is not listed missed a threshold, or did not improve on a still simpler one.
    bound[longer] = np.maximum(bound * max(options.min_lift or 1, 1), options.min_confidence)[longer]
    # A listed one has the same items in its consequent, a shorter antecedent, and one of this antecedent's items.
    listed = [
        pd.Series(batch.columns["confidence"][some], keys + sizes[rows][some]).groupby(level=0).max()
        for batch, rows in run.slices()
        for some, keys in _antecedent_keys(batch, items)
    ]
    if not longer.any():
        return bound
    best = pd.concat(filter(len, listed)).groupby(level=0).max()
    for batch, rows in run.slices():
        for some, keys in _antecedent_keys(batch, items):
            for size in range(1, int(sizes[rows].max())):
                shorter = sizes[rows][some] > size
                at, rivals = rows.start + some[shorter], best.reindex(keys[shorter] + np.uint64(size)).to_numpy()
                bound[at] = np.fmax(bound[at], rivals)
    return bound + (options.min_improvement or 0) * (sizes - 1)
