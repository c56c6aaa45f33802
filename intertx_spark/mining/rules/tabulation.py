"""Turns the frequent itemsets into a result: chooses the itemsets and rules to report, and encodes them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.sides import RuleForm
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.decode import leads
from intertx_spark.mining.exact import as_typed
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.trie import Itemsets
from intertx_spark.mining.result import EncodedBatch, ItemEncoder, MiningResult
from intertx_spark.mining.rules.generation import RuleMaker, RuleRun, Rules, itemset_figures, rule_figures, with_lift
from intertx_spark.mining.rules.selection import condensed, improving, may_improve, top_k_rules
from intertx_spark.mining.rules.supports import SupportIndex
from intertx_spark.options import Options


def _tally(itemsets: list[EncodedBatch], rules: list[EncodedBatch]) -> dict[str, int]:
    kinds = sum((np.bincount(np.sign(batch.columns["lead"]) + 1, minlength=3) for batch in rules), np.zeros(3, int))
    by_kind = dict(zip(("backward_rules", "same_step_rules", "forecast_rules"), kinds.tolist(), strict=True))
    return {"itemsets": sum(map(len, itemsets)), "rules": sum(by_kind.values()), **by_kind}


def _too_many_rules(options: Options, sizes: ndarray, confidence: ndarray) -> IntertxError:
    """The rules come shortest first, so those of the shorter itemsets have all been seen."""
    length = int(np.searchsorted(np.cumsum(sizes), options.max_rules, side="right")) - 1
    sure = f"max_length={length} is sure to fit. Or raise" if length > 1 else "Raise"
    return IntertxError(
        f"There are more than {options.max_rules:,} rules, the limit set by max_rules. {sure} the threshold, "
        f"min_confidence (half of the latest rules were below {np.median(confidence):.3g}) or max_rules; or use "
        "min_improvement, top_k or a consequent template."
    )


def _rule_batches(
    batches: Iterable[Rules], options: Options, found: Itemsets, encoder: ItemEncoder, rows: int
) -> tuple[list[EncodedBatch], ndarray]:
    """The rules in encoded batches of at most `rows`, and by trie node, whether the itemset made a rule."""
    encoded: list[EncodedBatch] = []
    used, sizes = np.zeros(len(found) + 1, bool), np.zeros(limits.ITEMSET_LENGTH + 1, np.int64)
    for rules in filter(len, batches):
        figures = rule_figures(rules, found.counts.take(slice(1)), options.edges == "complete")
        consequent = rules.consequent.astype(np.min_scalar_type(int(rules.consequent.max())))
        batch = EncodedBatch(encoder.entries(rules.codes), figures, consequent)
        no_baseline = np.broadcast_to(np.nan, len(batch))
        encoded += batch.with_columns({"lead": leads(encoder.dictionary, batch), "baseline": no_baseline}).split(rows)
        used[rules.node] = True
        sizes += np.bincount(found.trie.depth[rules.node], minlength=len(sizes))
        if sizes.sum() > options.max_rules:
            raise _too_many_rules(options, sizes, figures["confidence"])
    return encoded, used


def _chunks_by_size(found: Itemsets, chosen: ndarray, rows: int) -> list[ndarray]:
    groups = (nodes[chosen[nodes]] for _, nodes in found.by_size())
    return [nodes[at : at + rows] for nodes in groups for at in range(0, len(nodes), rows)]


def tabulate(
    database: TransactionDatabase,
    found: Itemsets,
    params: SearchParams,
    form: RuleForm,
    options: Options,
    items: pa.Array,
) -> MiningResult:
    """The tables. With templates or top_k, only the itemsets that make a rule are reported."""
    window, rows = database.context.window, database.context.tuning.encoded_batch_rows
    encoder = ItemEncoder(found.trie.code[1:], items, *window.slots)
    tables, reported = MiningResult(encoder.dictionary), found.trie.depth > 0
    if options.top_k and not (options.min_support or options.min_count):
        reported &= found.counts.freq >= 2
    if window.region is not None:
        for nodes in _chunks_by_size(found, reported, rows):
            reported[nodes] = window.in_region(found.rows(nodes) // len(items))
    supports, selective = SupportIndex(found, params.constraints, window.slots), options.has_templates or options.top_k
    if options.rules or selective:
        most = options.max_consequent or limits.ITEMSET_LENGTH
        maker = RuleMaker(supports, form, as_typed(options.min_confidence), most, options.edges == "complete")
        run = RuleRun(database, maker)
        nodes = np.flatnonzero(reported)
        if options.min_improvement is not None:
            nodes = may_improve(supports, nodes, most, rows)
        batches: Iterable[Rules] = run.batches(nodes)
        if options.min_lift:
            batches = (with_lift(rules, as_typed(options.min_lift)) for rules in batches)
        if options.min_improvement is not None:
            batches = (improving(run, rules, as_typed(options.min_improvement), params.threshold) for rules in batches)
        if options.top_k:
            batches = top_k_rules(batches, options, found, encoder)
        encoded, used = _rule_batches(batches, options, found, encoder, rows)
        tables.rules, tables.rule_count = encoded if options.rules else [], sum(map(len, encoded))
        tables.best_confidence, reported = run.best_confidence, used if selective else reported
    if options.itemsets != "all":
        reported = condensed(supports, reported, options.itemsets)
    everything = found.counts.take(slice(1))

    def batch(nodes: ndarray) -> EncodedBatch:
        return EncodedBatch(encoder.entries(found.rows(nodes)), itemset_figures(found.counts.take(nodes), everything))

    workers = Threads() if database.workers.remote else database.workers
    tables.itemsets = workers.spread(batch, _chunks_by_size(found, reported, rows))
    tables.summary = _tally(tables.itemsets, tables.rules)
    return tables
