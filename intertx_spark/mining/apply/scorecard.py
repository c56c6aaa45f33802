"""The forecasts judged as a set, beside persistence: the naive forecast that an item follows itself.

The forecasts are those that `predict` lists with `every_step`, less those that the data ends too soon to judge.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.mining.apply.expectations import Expectations, occurrences, on_map, present, shared_now
from intertx_spark.mining.apply.rule_set import RuleSet, Splits
from intertx_spark.mining.arrays import group_rows, offsets, run_starts, sort_key
from intertx_spark.mining.database.block_view import BlockView, Points
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.window import Window, grid
from intertx_spark.options import Options

_RUNGS = 10  # a rule's rung is the number of rungs of the ladder that it fails to reach
_FORECASTS, _HITS, _FORETOLD, _OCCURRENCES = range(4)


def scorecard_halo(window: Window) -> ndarray:
    """A ranged forecast may be made a reach away from the item that it foretells, from items a reach further."""
    return np.append(window.reach[0], window.reach[1:] * (1 + window.ranged))


def _by_rung(rungs: ndarray) -> ndarray:
    return np.bincount(rungs, minlength=_RUNGS)[:_RUNGS]


def _least_rungs(columns: list[ndarray], rungs: ndarray) -> tuple[ndarray, ndarray]:
    """For each distinct row of the columns: its least rung, and whether it has rung `_RUNGS`.

    One plain sort does it, which is several times as quick as grouping.
    """
    # Two made-up rows make the rungs' width known, so that they can be read off the key.
    widened = [np.append(column, column[[0, 0]]) for column in columns]
    key = sort_key([*widened, np.append(rungs, [0, 15])])[:-2]
    key.sort()
    starts = run_starts([key >> 4])
    return key[starts] & 15, key[np.append(starts[1:], len(key)) - 1] & 15 == _RUNGS


def _exact(share: Expectations, rung: ndarray, ends: ndarray, view: BlockView) -> Iterator[tuple[int, ndarray]]:
    """The rungs of the forecasts that this block owns, and of those among them that came true."""
    seen, item = occurrences(view, share.code)
    owned = np.flatnonzero(view.owns(seen.position))
    parts = [(*seen.take(owned)[:2], item[owned], np.full(len(owned), _RUNGS, np.int8))]
    for chunk, window, claim in share.fired(view, view.points):
        targets = share.targets(view.points.take(chunk.origin[window]), claim)
        judged = (targets.position[0] <= ends[targets.series]) & view.owns(targets.position) & on_map(view, targets)
        claim = claim[judged]
        parts.append((*targets.take(np.flatnonzero(judged))[:2], share.code[claim], rung[share.rule[claim]]))
    series, position, item, rungs = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    if len(rungs):
        least, true = _least_rungs([item, series, *position], rungs)
        yield from ((_FORECASTS, least), (_HITS, least[true]), (_FORETOLD, least[true]))


def _covering(seen: Points, item: ndarray, made: list[ndarray], low: ndarray, high: ndarray) -> ndarray:
    """For each occurrence, the least rung of the forecasts whose range, from `low` to `high`, takes it in.

    `made` has the forecasts' items, series, positions and rungs.
    """
    (expected, series, position, rungs), least = made, np.full(len(item), _RUNGS)
    for shift in grid(low[1:], high[1:]):
        place = [item, seen.series, *(seen.position[1:] - shift[:, None])]
        ends = [[*place, seen.position[0] - lag] for lag in (high[0], low[0])]
        columns = zip([expected, series, *position[1:], position[0]], *ends, strict=True)
        key, first, last = np.split(sort_key([*map(np.concatenate, columns)]), [len(rungs), len(rungs) + len(item)])
        order = np.argsort(key)
        first, last = np.searchsorted(key[order], first), np.searchsorted(key[order], last, side="right")
        for rung in np.flatnonzero(_by_rung(rungs)):
            so_far = offsets(rungs[order] == rung)
            least[(so_far[last] > so_far[first]) & (least > rung)] = rung
    return least


def _ranged(share: Expectations, rung: ndarray, ends: ndarray, view: BlockView) -> Iterator[tuple[int, ndarray]]:
    """Like `_exact`. One forecast may foretell several occurrences, and several forecasts one."""
    slots, items, hits = view.context.window.slots, view.context.items, []
    for chunk, window, claim in share.fired(view, view.points):
        number, example = group_rows([window, share.code[claim]])
        least = np.full(len(example), _RUNGS, np.int8)
        np.minimum.at(least, number, rung[share.rule[claim]])
        window, claim = window[example], claim[example]
        true, origin, code = share.in_range(chunk, window, claim), chunk.origin[window], share.code[claim]
        series, position, _ = view.points.take(origin)
        judged = (true | (position[0] + slots.high[code // items, 0] <= ends[series])) & view.owns(position)
        yield from ((_FORECASTS, least[judged]), (_HITS, least[judged & true]))
        hits.append((origin[true], code[true], least[true]))
    if not hits:
        return
    origin, code, least = map(np.concatenate, zip(*hits, strict=True))
    (seen, item), (slot, expected) = occurrences(view, share.code % items), np.divmod(code, items)
    foretold = np.full(len(item), _RUNGS)
    for each in np.unique(slot):
        rows = np.flatnonzero(slot == each)
        made = [expected[rows], *view.points.take(origin[rows])[:2], least[rows]]
        np.minimum(foretold, _covering(seen, item, made, slots.low[each], slots.high[each]), out=foretold)
    yield _FORETOLD, foretold[view.owns(seen.position)]


def _tally(forecasters: list[tuple[Expectations, ndarray]], now: int | None, view: BlockView) -> ndarray:
    """Counts by forecaster, figure and rung."""
    counts, context = np.zeros((len(forecasters), 4, _RUNGS), np.int64), view.context
    if not len(view.transactions):
        return counts
    judge, ends = _ranged if context.window.ranged else _exact, present(view, now)
    for own, (expectations, rung) in zip(counts, forecasters, strict=True):
        for share in expectations.shares(view.transactions.items, context.tuning.predictions_at_once):
            for figure, rungs in judge(share, rung, ends, view):
                own[figure] += _by_rung(rungs)
    seen = occurrences(view, forecasters[-1][0].code % context.items)[0]
    counts[:, _OCCURRENCES, 0] = view.owns(seen.position).sum()
    return counts


def _persistence(rule_set: RuleSet, rules: Expectations) -> Splits:
    """The rules that each expected item follows itself: in its ranges, or as soon as any rule expects it."""
    window, items = rule_set.window, len(rule_set.items)
    later = np.unique(rules.code)
    if not window.ranged:
        lead = np.full(items, window.reach[0])
        np.minimum.at(lead, rules.code, rules.shift[:, 0] - rules.latest)
        offset = np.zeros((len(later), len(window.reach)), np.int64)
        offset[:, 0] = lead[later]
        later = window.slot_of(offset, offset) * items + later
    return Splits.following_themselves(later, items)


def _affordable_rungs(rules: Expectations, rung: ndarray, fired: ndarray, points: float) -> int:
    """How many rungs to score, and at least one. Rules of low confidence can expect every item at every step.

    `fired` says how often each rule's antecedent held. Claims with one anchor and target fire at most once at a point.
    """
    starts = run_starts([rules.claims.codes[:, 0], rules.claims.target])
    most = max(limits.SCORED_FORECASTS, limits.SCORED_FORECASTS_A_STEP * points)
    for count in range(rung.max() + 1, 1, -1):
        forecasts = np.add.reduceat((fired * (rung < count))[rules.rule], starts)
        if np.minimum(forecasts, points).sum() <= most:
            return count
    return 1


def _entry(forecaster: str, min_confidence: float | None, counts: ndarray) -> dict[str, Any]:
    forecasts, hits, foretold, occurred = counts.tolist()
    return {
        "forecaster": forecaster,
        "min_confidence": min_confidence,
        "forecasts": forecasts,
        "precision": hits / forecasts if forecasts else None,
        "recall": foretold / occurred if occurred else None,
    }


def scorecard(
    loaded: LoadedInput, database: TransactionDatabase, rule_set: RuleSet, options: Options
) -> list[dict[str, Any]]:
    """An entry for each tenth of confidence that the forecasting rules span, and one for persistence. One scan.

    The rules have their counts in this data.
    """
    if not rule_set.batches or not len(places := np.flatnonzero(rule_set.column("lead") > 0)):
        return []
    [batch] = rule_set.take(places).batches
    batch = batch.take(np.argsort(-batch.columns["confidence"], kind="stable"))
    confidence, tenths = batch.columns["confidence"], np.arange(_RUNGS) / _RUNGS
    ladder = tenths[(tenths >= tenths[tenths <= confidence[-1]][-1]) & (tenths <= confidence[0])]
    rung = (len(ladder) - np.searchsorted(ladder, confidence, side="right")).astype(np.int8)
    rules = Expectations.of(rule_set, database, rule_set.splits(batch))
    echoes = _persistence(rule_set, rules)
    scored = _affordable_rungs(rules, rung, batch.columns["test_antecedent_freq"], float(database.points))
    rules, ladder = rules.take(np.flatnonzero(rung[rules.rule] < scored)), ladder[-scored:]
    forecasters = [(rules, rung), (Expectations.of(rule_set, database, echoes), np.zeros(len(echoes), np.int8))]
    task = partial(_tally, forecasters, shared_now(loaded, database, options, loaded.until))
    of_rules, of_persistence = database.sum(task, (2, 4, _RUNGS)).cumsum(axis=2)
    entries = [
        _entry("rules", max(least, options.min_confidence), of_rules[:, len(ladder) - 1 - at])
        for at, least in enumerate(ladder.tolist())
    ]
    return [*entries, _entry("persistence", None, of_persistence[:, 0])]
