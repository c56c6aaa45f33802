"""Messages on rows and columns, through Spark: what one says to do leaves the items that were meant."""

import pandas as pd
import pytest

import intertx_spark as itx
from tests.support.advice import followed, refusal

ITEMS = {"items": "i"}
TIMED = {"items": "i", "time": "t"}


def mined(columns, **options):
    """The notes, and each item's freq."""
    options = {"min_support": 1e-12, "max_length": 1, "rules": False} | options
    with itx.mine(pd.DataFrame(columns), **options) as model:
        return " ".join(model.summary["notes"]), {row["items"][0].item: row.freq for row in model.itemsets.collect()}


# The columns, the options, the advice, the way to follow it, and the items then. `...` is the value that it prints.
REFUSALS = [
    (
        {"t": [1, None, 2], "i": [*"pqx"]},
        TIMED | {"where": "i = 'p' or i = 'q'"},
        "drop them",
        {"where": ...},
        {"p": 1},
    ),
    (
        {"t": ["1", "x", "y"], "i": [*"pqq"]},
        {"items": "i", "time": "n", "derive": {"n": "try_cast(t as int)"}},
        "most of them",
        {"where": ...},
        {"p": 1},
    ),
    ({"w": [1, -1, None], "i": [*"pqq"]}, ITEMS | {"weight": "w"}, "drop them", {"where": ...}, {"p": 1}),
    ({"b": ["A", " ", None], "c": [*"pqq"]}, {"categories": "c", "by": "b"}, "drop them", {"where": ...}, {"A.c=p": 1}),
    ({"f": ["yes", "unsure"]}, {"flags": "f"}, "add 'unsure' to missing", {"missing": "unsure"}, {"f": 1}),
    ({"v": ["7", "broken"]}, {"bins": "v=5:low,high"}, "add it to missing", {"missing": "broken"}, {"v=high": 1}),
    ({"t": [1e30], "i": ["p"]}, TIMED, "Use larger steps", {"step": 1e20}, {"p": 1}),
    ({"t": [pd.Timestamp("2024-01-01 09:00")] * 2, "i": [*"pp"]}, TIMED, "give step", {"step": "6h"}, {"p": 1}),
    ({"t": [True], "i": ["p"]}, TIMED, "with derive", {"time": "n", "derive": {"n": "int(t)"}}, {"p": 1}),
    ({"i": [{"name": "p"}]}, ITEMS, "with derive", {"items": "n", "derive": {"n": "i.name"}}, {"p": 1}),
    ({"c": ["p"]}, {}, "make them with categories", {"categories": "c"}, {"c=p": 1}),
    (
        {"i": ["p"]},
        ITEMS | {"hierarchy": {"p": "food"}, "under": "fod"},
        "Did you mean 'food'",
        {"under": "food", "level": 2},
        {"p": 1},
    ),
]


@pytest.mark.parametrize(("columns", "given", "advice", "way", "items"), REFUSALS)
def test_refusals(spark, columns, given, advice, way, items):
    message = refusal(mined, columns, **given)
    assert advice in message
    assert mined(columns, **given | followed(message, way))[1] == items


NOTES = [
    (
        {"t": [0, 1_700_000_000_000, 1_700_000_000_000], "i": [*"xpy"]},
        TIMED | {"step": "1d", "time_format": "epoch-ms", "where": "i != 'y'"},
        "placeholder",
        "where",
        {"p": 1},
    ),
    ({"t": [19000101, 20240131], "i": [*"xp"]}, TIMED, "placeholder", "where", {"p": 1}),
    ({"t": range(5), "i": [*"ppppx"]}, TIMED | {"period": 2}, "partly covered", "as_of", {"p": 4}),
    ({"v": [3, 31, 999.9]}, {"bins": "v=30:calm,gale"}, "code for no reading", "missing", {"v=calm": 1, "v=gale": 1}),
]


@pytest.mark.parametrize(("columns", "given", "advice", "option", "items"), NOTES)
def test_notes(spark, columns, given, advice, option, items):
    notes, before = mined(columns, **given)
    assert advice in notes and before != items
    notes, after = mined(columns, **given | followed(notes, {option: ...}))
    assert advice not in notes and after == items
