"""Too many distinct items never reach the driver, and input that is read a second time must be the same."""

import json

import pyarrow as pa
import pytest

import intertx_spark as itx
from intertx_spark import limits
from intertx_spark.cluster import packing
from intertx_spark.cluster.stored_input import StoredInput
from intertx_spark.errors import RunFailure
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import tuned

FIRST = [[[1, "a"], [1, "b"], [2, "a"], [2, "b"], [3, "a"]], []]
LATER = {
    "reordered": [FIRST[0][::-1], []],
    "other_rows": [[[1, "a"], [1, "b"], [2, "a"], [2, "b"], [3, "b"]], []],
    "new_item": [[*FIRST[0], [3, "c"]], []],
    "no_rows": [[], []],
    "rows_where_none_were": [FIRST[0], [[3, "b"]]],
}


def changing_source(spark, path):
    def read(batches):
        for number in (number for batch in batches for number in batch[0].to_pylist()):
            if rows := json.loads(path.read_text())[number]:
                yield pa.record_batch(list(map(list, zip(*rows, strict=True))), names=["b", "i"])

    return spark.range(0, 2, 1, 2).mapInArrow(read, "b long, i string")


@pytest.mark.parametrize(
    ("change", "execution", "step"),
    [
        *((change, "cluster", "input_stats") for change in LATER),
        ("other_rows", "driver", "read"),
        ("other_rows", "cluster", "read"),
    ],
)
def test_a_lost_block_must_come_back_the_same(spark, tmp_path, monkeypatch, change, execution, step):
    (path := tmp_path / "rows.json").write_text(json.dumps(FIRST))
    stored, original = spark.sparkContext._jsc.getPersistentRDDs, getattr(StoredInput, step)
    others = set(stored())

    def then_lose_blocks(self):
        result = original(self)
        path.write_text(json.dumps(LATER[change]))
        for number in set(stored()) - others:
            spark.sparkContext._jsc.sc().unpersistRDD(number, True)
        return result

    monkeypatch.setattr(StoredInput, "has_arrived", lambda *_: False)  # as with input too large to come at once
    monkeypatch.setattr(StoredInput, step, then_lose_blocks)
    options = {"basket": "b", "items": "i", "min_count": 1, "execution": execution}
    if change == "reordered":
        model = itx.mine(changing_source(spark, path), **options)
        assert sorted(row.freq for row in model.itemsets.collect()) == [2, 2, 3]
        model.unpersist()
    else:
        with pytest.raises(RunFailure, match=r"^The input changed during the run"):
            itx.mine(changing_source(spark, path), **options)


@pytest.mark.parametrize("distinct", [100, 101, 200])
def test_distinct_items_are_counted_before_any_is_collected(spark, monkeypatch, distinct):
    # The workers keep the real limit and its rate of sampling, so the sample is set here.
    read = StoredInput.read

    def with_every_item_sampled(self):
        self.sample.update(range(distinct))
        return read(self)

    monkeypatch.setattr(limits, "DISTINCT_ITEMS", 100)
    monkeypatch.setattr(StoredInput, "read", with_every_item_sampled)
    monkeypatch.setattr(StoredInput, "collect", None)
    tuning = Tuning(items_on_driver=50, sampled_in_a_share=40)
    rows = spark.range(0, 1000, 1, 2).selectExpr(f"concat('order ', id % {distinct}) as i")
    if distinct == 100:
        with tuned(tuning):
            assert itx.mine(rows, items="i", min_count=10).summary["itemsets"] == 100
    else:
        monkeypatch.setattr(StoredInput, "input_stats", None)
        with tuned(tuning), pytest.raises(itx.IntertxError, match="more than 100 distinct values"):
            itx.mine(rows, items="i", min_count=10)


def test_many_distinct_items_are_stored_compressed():
    items = pa.table({"items": [f"order-{number}" for number in range(150_000)]})
    [row] = (batch.to_pylist()[0] for batch in packing.Packer(Tuning(), [], False, 1, 0)._task(items.to_batches()))
    assert len(row["input_stats"]) < items.nbytes / 2
    assert packing.from_bytes(row["fragment"]).items.equals(items["items"].combine_chunks())


def test_reading_stops_once_the_distinct_items_are_surely_too_many(spark):
    with pytest.raises(itx.IntertxError, match="more than 10,000,000 distinct values"):
        itx.mine(spark.range(0, 10**12, 1, 1), items="id", min_count=2)
