"""Counting existing rules in held-out data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.mining.arrays import padded
from intertx_spark.mining.data import Data
from intertx_spark.mining.exact import ratio
from intertx_spark.mining.findings import TEST_COUNTS, TEST_SHARES, Sheet
from intertx_spark.mining.hierarchy import Hierarchy
from intertx_spark.mining.rotation import rotation_p_values
from intertx_spark.mining.rulebook import Rulebook, Splits
from intertx_spark.mining.rules import RULES_IN_A_SCAN, RuleSides
from intertx_spark.mining.significance import benjamini_hochberg, fisher
from intertx_spark.mining.staging import Loaded, in_blocks
from intertx_spark.mining.survey import take_survey
from intertx_spark.mining.vocabulary import Vocabulary
from intertx_spark.options import Options

_SHORTEST_SEGMENT, _WINDOWS_IN_A_SEGMENT = 256, 5


def _following_themselves(book: Rulebook, splits: Splits, lead: ndarray) -> Splits:
    """For each rule, the rule that its consequent's first item follows itself at its lead, or in its range."""
    slot, item = np.divmod(splits.first_of(splits.consequent), len(book.items))
    if not book.window.ranged:
        offset = np.zeros((len(splits), len(book.window.reach)), np.int64)
        offset[:, 0] = lead
        slot = book.window.slot_of(offset, offset)
    ones = np.ones(len(splits), np.int64)
    return Splits(np.stack([item, slot * len(book.items) + item], axis=1).astype(np.int32), ones, 2 * ones)


def _counted(data: Data, book: Rulebook, sheet: Sheet, complete: bool) -> dict[str, ndarray]:
    splits, forecasts = book.splits(sheet), np.flatnonzero(sheet.columns["lead"] > 0)
    echoes = _following_themselves(book, splits.take(forecasts), sheet.columns["lead"][forecasts])
    ranged = book.window.ranged
    own = RuleSides.of(splits.rows, splits.antecedent, splits.consequent, complete, ranged)
    echo = RuleSides.of(echoes.rows + len(splits), echoes.antecedent, echoes.consequent, complete, ranged)
    counts = book.known(data).count(data, padded([splits.codes, echoes.codes]), [*own, *echo[:2]])
    joint, given, base, population, again, once = (some.freq for some in counts)
    persistence = np.full(len(sheet), np.nan)
    persistence[forecasts] = ratio(again, once)
    return {
        "test_freq": joint.astype(np.int64),
        "test_antecedent_freq": given.astype(np.int64),
        "prediction_rate": ratio(joint, given),
        "test_base_rate": ratio(base, population),
        "test_lift": ratio(ratio(joint, given), ratio(base, population)),
        "persistence_rate": persistence,
        "test_population": population.astype(float),
    }


def _batches(book: Rulebook) -> Iterator[Sheet]:
    waiting: list[Sheet] = []
    for number, sheet in enumerate(book.sheets, 1):
        waiting.append(sheet)
        if number == len(book.sheets) or sum(map(len, waiting)) >= RULES_IN_A_SCAN // 2:
            yield book.joined(waiting)
            waiting = []


def shuffle_steps(options: Options, reach: int) -> int | None:
    """The length of the segments that are rotated, or None where Fisher's test serves."""
    if not options.time or options.basket:
        return None
    return options.shuffle_steps or min(max(_SHORTEST_SEGMENT, _WINDOWS_IN_A_SEGMENT * reach), limits.SHUFFLE_STEPS)


def _p_values(data: Data, book: Rulebook, options: Options, segment: int | None) -> ndarray:
    [sheet] = book.sheets
    test = sheet.columns
    if segment:
        return rotation_p_values(data, book, segment, options)
    with_consequent = np.rint(np.nan_to_num(test["test_base_rate"]) * test["test_population"])
    return fisher(test["test_freq"], test["test_antecedent_freq"], with_consequent, test["test_population"])


def _in_no_data(sheet: Sheet) -> Sheet:
    zeros, nulls = np.zeros(len(sheet), np.int64), np.full(len(sheet), np.nan)
    return sheet.with_columns(dict.fromkeys(TEST_COUNTS, zeros) | dict.fromkeys(TEST_SHARES, nulls))


def evaluate(
    loaded: Loaded | None, book: Rulebook, options: Options, hierarchy: Hierarchy | None, scores: list[ndarray]
) -> tuple[list[Sheet], dict[str, Any]]:
    """The rules with their figures in the loaded data. Those with the best `scores` are tested against chance."""
    segment, halo = shuffle_steps(options, int(book.window.reach[0])), book.window.reach.copy()
    facts: dict[str, Any] = dict.fromkeys(("rows", "transactions", "tested", "significant"), 0)
    facts |= {"steps": None, "shuffle_steps": segment, "notes": []}
    if loaded is None:
        return list(map(_in_no_data, book.sheets)), facts
    if segment and options.max_tested:
        halo *= 2
        halo[0] += segment
    data = in_blocks(loaded, options, Vocabulary.of(loaded.census.items, hierarchy, book.items), book.window, halo)
    survey = take_survey(data, None)
    facts |= {"rows": loaded.census.rows, "transactions": data.points}
    if not data.points:
        return list(map(_in_no_data, book.sheets)), facts
    facts["steps"] = [survey.first_step, survey.last_step] if options.time else None
    counted = [sheet.with_columns(_counted(data, book, sheet, options.edges == "complete")) for sheet in _batches(book)]
    p, q = np.full((2, sum(map(len, counted))), np.nan)
    # A rotation would visit every step of such a range, only to find the consequent where it was.
    longest = int((book.window.slots.high - book.window.slots.low)[:, 0].max())
    if options.max_tested and segment and min(longest, survey.last_step - survey.first_step) >= limits.SHUFFLE_STEPS:
        facts["notes"] = [
            f"No rule has a p-value, since within has a range of over {limits.SHUFFLE_STEPS:,} steps, which is too "
            "long to test. Use a longer step."
        ]
    elif counted and options.max_tested:
        tested, places = replace(book, sheets=counted).best(scores, options.max_tested)
        p[places] = _p_values(data, tested, options, segment)
        q[places], facts["tested"] = benjamini_hochberg(p[places]), len(places)
    facts["significant"] = int((q <= 0.05).sum())
    ends = np.cumsum([*map(len, counted)])
    sheets = [
        sheet.with_columns({"p_value": p[end - len(sheet) : end], "q_value": q[end - len(sheet) : end]})
        for sheet, end in zip(counted, ends, strict=True)
    ]
    return [part for sheet in sheets for part in sheet.split()], facts
