"""Reading Parquet with Arrow gives the rows that Spark SQL gives, and is left to it whenever they might differ."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import intertx_spark as itx
from intertx_spark.options import Options
from intertx_spark.prepare.parquet_scan import parquet_rows
from intertx_spark.prepare.rows import prepare

ROWS = 200


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    random = np.random.default_rng(0)
    numbers, gaps = random.integers(-(10**9), 2 * 10**9, ROWS), random.random(ROWS) < 0.1
    texts = ["".join(random.choice([*"abc é日"], length)) for length in random.integers(70, size=ROWS)]
    columns = {
        "n": pa.array(numbers, mask=gaps),
        "small": pa.array(numbers % 100, pa.int8()),
        "day": pa.array(numbers // 86400, pa.int32()).cast(pa.date32()),
        "wall": pa.array(numbers * 1001, pa.timestamp("ms"), mask=gaps),
        "instant": pa.array(numbers * 1_000_001, pa.timestamp("us", "UTC")),
        "nanos": pa.array(numbers * 1_000_000_001, pa.timestamp("ns")),
        "text": pa.array(texts, mask=gaps),
        "kind": pa.DictionaryArray.from_arrays(pa.array(numbers % 2, pa.int8()), ["a", "b", "unused"]),
        "host": pa.array(["a"] * 128 + texts[128:]),
        "padded": pa.array(random.choice(["x", " x", "x\u00a0", " ", ""], ROWS), mask=gaps),
        "lists": pa.array([list(text[:3]) for text in texts], mask=gaps),
        "value": pa.array(random.random(ROWS), mask=gaps),
    }
    pq.write_table(pa.table(columns), path := tmp_path_factory.mktemp("a b+c") / "rows.parquet", row_group_size=64)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"items": "lists"},
        {"time": "n", "step": 7, "series": "text", "items": "small"},
        {"time": "day", "step": "2w", "series": "small", "items": "text"},
        {"time": "day", "step": "6h", "basket": "kind", "items": "kind"},
        {"time": "wall", "step": "250ms", "changes": {"value": 1}, "bins": {"n": [0]}},
        {"time": "wall", "step": "3d", "items": "n"},
        {"time": "instant", "step": "7h", "timezone": "Asia/Kolkata", "items": "n"},
        {"time": "nanos", "step": "5min", "changes": {"value": 1}},
        {"time": "n", "step": 1, "series": "host", "categories": ["text", "kind", "small", "n", "padded"]},
    ],
)
def test_arrow_gives_sparks_rows(spark, file, options):
    prepared = prepare(spark, file, Options.parse(options))
    rows, splits = parquet_rows(prepared)
    found = [row for batch in rows.batches(splits) for row in batch.to_pylist()]
    expected = [row.asDict() for row in prepared.rows().collect()]
    if "moment" in found[0]:  # only their order matters
        for table in found, expected:
            for row, rank in zip(table, pd.Series([row["moment"] for row in table]).rank().fillna(1), strict=True):
                row["moment"] = row["time"] and rank
    for row in expected:
        row |= {"series_check": None} if row.get("series", 0) is None else {}
        row |= {"items": [item or "" for item in row["items"]]} if "categories" in options else {}
    assert found == expected


def test_files_may_store_one_type_in_different_ways(spark, tmp_path):
    small = pa.dictionary(pa.int8(), pa.string(), ordered=True)
    ways = [(pa.string(), pa.list_), (pa.large_string(), pa.large_list), (small, pa.list_)]
    for number, (text, list_of) in enumerate(ways * 2):
        item, lists = pa.array(["a", "b"]).cast(text), pa.array([["a"], ["a", "b"]], list_of(pa.string()))
        at = pa.array([0, 1000 + number], pa.timestamp("ms")).cast(pa.timestamp("ms" if number % 2 else "us"))
        table = pa.table({"at": at, "item": item, "lists": lists, "value": [3.0, 5 - number]})
        pq.write_table(table, tmp_path / f"{number}.parquet")
    frame = spark.read.schema("at timestamp_ntz, item string, lists array<string>, value double").parquet(str(tmp_path))
    changes = {"time": "at", "step": "1s", "changes": {"value": 1}, "items": None}
    for options in {"items": "item"}, {"items": "lists"}, {"categories": "item"}, changes:
        # PySpark 3.5 has no type for Arrow's large lists, so Spark reads those files.
        by_arrow = options.get("items") != "lists" or not spark.version.startswith("3.")
        assert bool(parquet_rows(prepare(spark, frame, Options.parse(options)))) == by_arrow
        ours, sparks = (itx.mine(rows, min_count=1, **options) for rows in (frame, frame.limit(99)))
        assert sorted(ours.itemsets.collect()) == sorted(sparks.itemsets.collect()) != []


def test_any_other_frame_is_left_to_spark(spark, tmp_path):
    spark.range(6).selectExpr("id as t", "id % 3 as item", "id % 2 as other").write.parquet(f"{tmp_path}/t=1")
    spark.range(6).selectExpr("id as t", "id % 3 as item", "id % 2 as other").write.parquet(f"{tmp_path}/plain")
    plain, options = spark.read.parquet(f"{tmp_path}/plain"), Options.parse({"time": "t", "step": 1, "items": "item"})
    assert parquet_rows(prepare(spark, plain.select("item", "t"), options))
    others = [
        plain.where("t > 2"),
        plain.limit(3),
        plain.selectExpr("t", "other as item"),
        plain.selectExpr("t", "item + 1 as item"),
        plain.union(plain),
        plain.sample(0.5),
        plain.distinct(),
        spark.read.option("basePath", str(tmp_path)).parquet(f"{tmp_path}/t=1"),
        spark.read.schema("t long, ITEM long").parquet(f"{tmp_path}/plain"),
    ]
    assert [parquet_rows(prepare(spark, frame, options)) for frame in others] == [None] * len(others)


@pytest.mark.parametrize("execution", ["driver", "cluster"])
def test_a_categorys_unused_values_are_no_items_and_damage_is_bad_input(spark, file, tmp_path, execution):
    model = itx.mine(file, time="day", items="kind", min_count=1, execution=execution)
    assert (model.summary["rows"], model.summary["items"]) == (ROWS, 2)
    (damaged := tmp_path / "damaged.parquet").write_bytes(b"PAR1" + bytes(500) + file.read_bytes()[504:])
    with pytest.raises(itx.IntertxError, match=r"damaged.parquet is damaged"):
        itx.mine(damaged, items="n", min_count=1, execution=execution)
