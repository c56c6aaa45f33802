"""An item's text has one spelling, wherever it is given."""

import pandas as pd
import pyarrow as pa

import intertx_spark as itx
from intertx_spark.items.patterns import Pattern
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.packing import pack

APART, JOINED = "cafe\u0301", "caf\u00e9"


def test_spellings_of_an_item_share_a_code():
    items = [[APART, "a\u00a0b"], ["\u202f", None], [f"\t{JOINED}\u3000", "a b "]]
    [(fragment, input_stats)] = pack([pa.record_batch({"items": items})], 0)
    assert input_stats.items.to_pydict() == {"item": [JOINED, "a b"], "count": [2, 2]}
    assert (fragment.transactions.ptr.tolist(), fragment.transactions.items.tolist()) == ([0, 2, 2, 4], [0, 1, 0, 1])


def test_links_and_under():
    links = pa.table({"child": [" flat\u00a0white", JOINED], "parent": [APART, "\u00a0"]})
    nodes, _, mined, _ = Hierarchy(links, under=(f"{APART} ",)).expand(pa.array(["flat white"]))
    assert (nodes.to_pylist(), mined.tolist()) == (["flat white", JOINED], [0])


def test_patterns():
    names = pa.array([JOINED, APART, "cafe"])
    in_an_ascii_locale = "*é".encode().decode("ascii", "surrogateescape")
    for pattern in (APART, f" {JOINED}", in_an_ascii_locale):
        assert Pattern(pattern).matches_names(names).tolist() == [True, True, False]


def test_categories_and_labels(spark):
    frame = pd.DataFrame(
        {
            "item": [APART, JOINED, f"{JOINED} "],
            "name": ["Z\u00a0z", "A", "Z z"],
            "sky": ["\u00a0" + APART, JOINED, "\t"],
        }
    )
    model = itx.mine(frame, spark=spark, items="item", label="name", categories="sky", min_count=1)
    assert {row.rule: row.freq for row in model.rules.collect()} == {
        f"Z z => sky={JOINED}": 2,
        f"sky={JOINED} => Z z": 2,
    }


def test_whole_floats_are_spelt_as_integers_at_any_size(spark):
    rows = spark.sql("select explode(array(7D, 1e7D, 0.5D, double('nan'))) as code")
    assert {row["items"][0].item for row in itx.mine(rows, items="code", min_count=1).itemsets.collect()} == {
        "7",
        "10000000",
        "0.5",
    }
