"""Columns that are mostly zero, and codes for no reading."""

from pathlib import Path

import numpy as np
import pytest

import intertx_spark as itx
from intertx_spark.mining.measurements import sentinels

FILES = Path(__file__).parent / "files"


def test_zeros_get_a_bin_of_their_own(spark):
    model = itx.mine(FILES / "mostly_zero.csv", bins="rain=q4", min_count=1, rules=False)
    assert {row["items"][0].item: row.freq for row in model.itemsets.collect()} == {"rain=<=0": 16, "rain=>0": 4}


def test_a_note_names_missing_for_each_sentinel(spark):
    model = itx.mine(FILES / "sentinels.csv", time="DATE", bins=["GUST=30:calm,gale", "PRCP=0.1:dry,wet"], min_count=1)
    rain, gust = (note for note in model.summary["notes"] if "missing" in note)
    assert "'PRCP'" in rain and rain.endswith("missing=99.99.")
    assert "'GUST'" in gust and gust.endswith("missing=999.9.")


@pytest.mark.parametrize(
    ("values", "found"),
    [([5, 89.99, 99.99], []), ([0, 999, 5000], []), ([-9999, 3, 20, np.nan, 999.9], [-9999, 999.9]), ([np.nan], [])],
)
def test_only_nines_far_from_the_rest_are_sentinels(values, found):
    assert sentinels._outlying(np.array(values, float)) == found


def test_a_sentinel_in_the_last_row_is_noticed(spark):
    frame = spark.range(30_000, numPartitions=2).selectExpr("if(id = 29999, 999.9, id % 40) as gust")
    [note] = itx.inspect(frame, bins={"gust": [5]})["notes"]
    assert note.endswith("missing=999.9.")


def test_a_suspicion_is_checked_on_all_rows(spark):
    frame = spark.sql("select * from values (1, 1), (999, -9999), (2, null), (1200, 4) as t(price, depth)")
    [note] = itx.inspect(frame, bins={"price": [5], "depth": [5]})["notes"]
    assert "'depth'" in note and note.endswith("missing=-9999.")
