"""p-values for autocorrelated series: how often a rule does as well when its consequent is rotated in time.

A rule's test stops at the twentieth draw that does as well (Besag and Clifford, 1991).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import count_steps, list_occurrences
from intertx_spark.kernels.rotation import Draws, Held, count_rotations
from intertx_spark.kernels.sides import Sides
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.block_view import BlockView, Points
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.trie import bit_weights, marks, program_for, tile_scratch, trie_of
from intertx_spark.mining.rules.empty_points import empty_reference_points
from intertx_spark.mining.rules.supports import with_made_up_anchor
from intertx_spark.options import Options

ENOUGH_AS_GOOD = 20
_FIRST_DRAWS, _USUAL_DRAWS, _MOST_DRAWS = 99, 999, 99_999
_OCCURRENCES_AT_ONCE = 16_000_000  # in one block
_TOTALS_IN_A_SCAN = 4_000_000


def _occurrences(view: BlockView, patterns: ndarray, origins: Points | None) -> tuple[Points, list[ndarray]]:
    """For each pattern, the origins at which it holds. With no origins given, the patterns are all ranges."""
    context = view.context
    trie, nodes = trie_of(with_made_up_anchor(patterns) if origins is None else patterns)
    program, steps = program_for(trie, nodes, context.codes)
    keep, scratch = marks(context.codes, program.anchors, program.codes), tile_scratch(program, context.codes)
    origins = empty_reference_points(view, keep, view.boxes) if origins is None else origins
    wanted, nothing = marks(len(program.depth), steps), np.zeros(0, np.int64)
    parts: dict[int, list[ndarray]] = {step: [nothing] for step in steps}
    for chunk in view.chunks(keep, origins):
        windows, freq = chunk.indexed(), np.zeros(len(wanted), np.int64)
        count_steps(windows, nothing, program, scratch, bit_weights(0), freq, nothing)
        ptr = offsets(freq * wanted)
        found = np.empty(ptr[-1], np.int32)
        list_occurrences(windows, program, scratch, np.where(wanted, ptr[:-1], -1), found)
        for step, lists in parts.items():
            lists.append(chunk.origin[found[ptr[step] : ptr[step + 1]]])
    joined = {step: np.concatenate(lists) for step, lists in parts.items()}
    return origins, [joined[step] for step in steps]


def _held(view: BlockView, patterns: ndarray, shifts: ndarray, origins: Points) -> list[Held]:
    held: dict[int, Held] = {}
    all_ranges = patterns[:, 0] >= view.context.items
    for which, among in ((np.flatnonzero(~all_ranges), origins), (np.flatnonzero(all_ranges), None)):
        if len(which):
            points, lists = _occurrences(view, patterns[which], among)
            length = np.ones_like(points.series) if points.length is None else points.length
            position = np.ascontiguousarray(points.position)
            held |= {
                at: Held(rows, points.series, position, length, shifts[at])
                for at, rows in zip(which.tolist(), lists, strict=True)
            }
    return [held[at] for at in range(len(patterns))]


@dataclass
class _Tested:
    antecedent: ndarray
    antecedent_shift: ndarray
    consequent: ndarray
    consequent_shift: ndarray
    margin: ndarray  # that a reference point needs before and after it
    occurrences: ndarray  # of both sides, in a block

    def take(self, rows: ndarray) -> "_Tested":
        return _Tested(*(values[rows] for values in vars(self).values()))


def _rotate_block(tested: _Tested, draws: Draws, view: BlockView) -> ndarray:
    totals = np.zeros((len(tested.margin), len(draws.seeds) + 1), np.int64)
    breaks = np.flatnonzero(np.diff(np.cumsum(tested.occurrences) // _OCCURRENCES_AT_ONCE)) + 1
    for rules in np.split(np.arange(len(totals)), breaks):
        some = tested.take(rules)
        xs = _held(view, some.antecedent, some.antecedent_shift, view.origins)
        ys = _held(view, some.consequent, some.consequent_shift, view.points)
        for rule, x, y, margin in zip(rules, xs, ys, some.margin, strict=True):
            before, after = np.split(margin[:, None], 2)
            low, high = (np.ascontiguousarray(end) for end in (view.boxes[0] + before, view.boxes[1] - after))
            count_rotations(x, y, low, high, draws, totals[rule])
    return totals


def _prepared(database: TransactionDatabase, rule_set: RuleSet, complete: bool) -> _Tested:
    [batch], window, supports = rule_set.batches, rule_set.window, rule_set.supports(database)
    splits, items = rule_set.splits(batch), len(rule_set.items)
    whole, nothing = splits.antecedent | splits.consequent, np.zeros_like(splits.antecedent)
    corner, sides = window.corners(splits.codes // items), []
    for mask in (splits.antecedent, splits.consequent):
        shift = window.slots.low[splits.first_of(mask) // items] * (not window.ranged) - corner
        sides += [supports.patterns(splits.codes, Sides(splits.rows, mask, whole, nothing))[0], shift]
    # Where an exact rule does not fit it cannot hold, so a rotation must not bring its consequent there.
    fitted = nothing if window.ranged and not complete else whole
    margin = supports.patterns(splits.codes, Sides(splits.rows, nothing, whole, fitted))[1].astype(np.int64)
    test = batch.columns
    with_consequent = np.nan_to_num(test["test_base_rate"]) * np.minimum(test["test_population"], 2**32)
    return _Tested(
        sides[0],
        sides[1],
        sides[2],
        sides[3],
        margin,
        (test["test_antecedent_freq"] + with_consequent) / database.block_count,
    )


def _draws_wanted(drawn: int, rules: int, unbeaten: int) -> int:
    if drawn < _USUAL_DRAWS:
        return _USUAL_DRAWS if drawn else _FIRST_DRAWS
    # A few real rules among many need smaller p-values than usual, or no q-value could get down to 0.01.
    return min(100 * rules // unbeaten, _MOST_DRAWS) if unbeaten else drawn


def rotation_p_values(database: TransactionDatabase, rule_set: RuleSet, segment: int, options: Options) -> ndarray:
    tested, rules = _prepared(database, rule_set, options.edges == "complete"), len(rule_set.batches[0])
    seeds = np.random.default_rng(options.seed).integers(2**63, size=_MOST_DRAWS)
    p, as_good = np.ones(rules), np.zeros(rules, np.int64)
    going, drawn = np.flatnonzero(rule_set.batches[0].columns["test_freq"] > 0), 0
    while len(going) and (until := _draws_wanted(drawn, rules, int((as_good[going] == 0).sum()))) > drawn:
        draws, scans = Draws(segment, seeds[drawn:until]), -(-len(going) * (until - drawn) // _TOTALS_IN_A_SCAN)
        for some in np.array_split(going, scans):
            totals = database.sum(partial(_rotate_block, tested.take(some), draws), (len(some), until - drawn + 1))
            running = as_good[some, None] + np.cumsum(totals[:, 1:] >= totals[:, :1], axis=1)
            as_good[some], stop = running[:, -1], drawn + 1 + np.argmax(running >= ENOUGH_AS_GOOD, axis=1)
            p[some] = np.where(
                as_good[some] >= ENOUGH_AS_GOOD, ENOUGH_AS_GOOD / stop, (as_good[some] + 1) / (until + 1)
            )
        going, drawn = going[as_good[going] < ENOUGH_AS_GOOD], until
    return p
