"""From the search's tree to the sheets of a result: which itemsets are reported, and which rules."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.sides import RuleForm
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.data import Data
from intertx_spark.mining.exact import as_typed
from intertx_spark.mining.findings import SHEET_ROWS, Legend, Lexicon, Sheet
from intertx_spark.mining.itemsets import Itemsets
from intertx_spark.mining.problem import Problem
from intertx_spark.mining.rules import RuleMaker, RuleRun, Rules, itemset_figures, rule_figures
from intertx_spark.mining.selection import condensed, improving, may_improve, strongest_rules
from intertx_spark.mining.sides import Known
from intertx_spark.mining.spelling import leads
from intertx_spark.options import Options


@dataclass
class Harvest:
    legend: Legend
    itemsets: list[Sheet] = field(default_factory=list)
    rules: list[Sheet] = field(default_factory=list)
    best_confidence: float = -1.0
    rule_count: int = 0

    def tally(self) -> dict[str, int]:
        kinds = sum(
            (np.bincount(np.sign(sheet.columns["lead"]) + 1, minlength=3) for sheet in self.rules), np.zeros(3, int)
        )
        by_kind = dict(zip(("backward_rules", "same_step_rules", "forecast_rules"), kinds.tolist(), strict=True))
        return {"itemsets": sum(map(len, self.itemsets)), "rules": sum(by_kind.values()), **by_kind}


def _too_many_rules(options: Options, sizes: ndarray, confidence: ndarray) -> IntertxError:
    """The rules come shortest first, so those of the shorter itemsets have all been seen."""
    length = int(np.searchsorted(np.cumsum(sizes), options.max_rules, side="right")) - 1
    sure = f"max_length={length} is sure to fit. " if length > 1 else ""
    return IntertxError(
        f"There are more than {options.max_rules:,} rules, the limit set by max_rules. {sure}Or raise the threshold, "
        f"min_confidence (half of the latest rules were below {np.median(confidence):.3g}) or max_rules; or use "
        "min_improvement, top_k or a consequent template."
    )


def _rule_sheets(
    batches: Iterable[Rules], options: Options, found: Itemsets, lexicon: Lexicon
) -> tuple[list[Sheet], ndarray]:
    """The sheets, and by node whether the itemset made a rule."""
    sheets: list[Sheet] = []
    used, sizes = np.zeros(len(found) + 1, bool), np.zeros(limits.ITEMSET_LENGTH + 1, np.int64)
    for rules in filter(len, batches):
        figures = rule_figures(rules, found.counts.take(slice(1)), options.edges == "complete")
        consequent = rules.consequent.astype(np.min_scalar_type(int(rules.consequent.max())))
        sheet = Sheet(lexicon.entries(rules.codes), figures, consequent)
        sheets += sheet.with_columns({"lead": leads(lexicon.legend, sheet)}).split()
        used[rules.node] = True
        sizes += np.bincount(found.tree.depth[rules.node], minlength=len(sizes))
        if sizes.sum() > options.max_rules:
            raise _too_many_rules(options, sizes, figures["confidence"])
    return sheets, used


def _chunks_by_size(found: Itemsets, chosen: ndarray) -> list[ndarray]:
    groups = (nodes[chosen[nodes]] for _, nodes in found.by_size())
    return [nodes[at : at + SHEET_ROWS] for nodes in groups for at in range(0, len(nodes), SHEET_ROWS)]


def harvest(
    data: Data, found: Itemsets, problem: Problem, form: RuleForm, options: Options, items: pa.Array
) -> Harvest:
    window = data.setting.window
    lexicon = Lexicon(found.tree.code[1:], items, *window.slots)
    crop, reported = Harvest(lexicon.legend), found.tree.depth > 0
    if options.top_k and not (options.min_support or options.min_count):
        reported &= found.counts.freq >= 2
    if window.region is not None:
        for nodes in _chunks_by_size(found, reported):
            reported[nodes] = window.in_region(found.rows(nodes) // len(items))
    known, selective = Known(found, problem.grammar, window.slots), options.has_templates or options.top_k
    if options.rules or selective:
        most = options.max_consequent or limits.ITEMSET_LENGTH
        run = RuleRun(data, RuleMaker(known, form, as_typed(options.min_confidence), most, options.edges == "complete"))
        nodes = np.flatnonzero(reported)
        if options.min_improvement is not None:
            nodes = may_improve(known, nodes, most)
        batches: Iterable[Rules] = run.batches(nodes)
        if options.min_improvement is not None:
            batches = (improving(run, rules, as_typed(options.min_improvement), problem.floor) for rules in batches)
        if options.top_k:
            batches = strongest_rules(batches, options, found, lexicon)
        sheets, used = _rule_sheets(batches, options, found, lexicon)
        crop.rules, crop.rule_count = sheets if options.rules else [], sum(map(len, sheets))
        crop.best_confidence, reported = run.best_confidence, used if selective else reported
    if options.itemsets != "all":
        reported = condensed(known, reported, options.itemsets)
    everything = found.counts.take(slice(1))

    def sheet(nodes: ndarray) -> Sheet:
        return Sheet(lexicon.entries(found.rows(nodes)), itemset_figures(found.counts.take(nodes), everything))

    crop.itemsets = (Threads() if data.workers.remote else data.workers).spread(sheet, _chunks_by_size(found, reported))
    return crop
