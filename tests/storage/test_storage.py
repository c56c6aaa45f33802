import json
from datetime import date
from fractions import Fraction
from functools import reduce

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from chispa import assert_df_equality

from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.storage.folders import check_output, open_result, save
from intertx_spark.storage.manifest import FORMAT_VERSION
from tests.mounts import mounted
from tests.storage.editions import assert_tidy, loaded_edition, save_edition, tables

SIDE = pa.list_(pa.struct({"item": pa.string(), "lag": pa.int32()}))
SCHEMA = pa.schema({"items": SIDE, "freq": pa.int64(), "support": pa.float64()})
ROWS_IN_SQL = """
    SELECT cast(items AS array<struct<item: string, lag: int>>) AS items, freq, support
    FROM VALUES (array(('007', 0), ('é', 2)), 3L, double('inf')), (array(('b', 0)), null, 0.5D)
    AS t(items, freq, support)
"""
ROWS = [
    {"items": [{"item": "007", "lag": 0}, {"item": "é", "lag": 2}], "freq": 3, "support": float("inf")},
    {"items": [{"item": "b", "lag": 0}], "freq": None, "support": 0.5},
]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(folder, message, overwrite=True):
    before = snapshot(folder.parent)
    with pytest.raises(IntertxError, match=message):
        check_output(folder, None, overwrite)
    with pytest.raises(IntertxError, match=message):
        save_edition(folder, 9, overwrite=overwrite)
    assert snapshot(folder.parent) == before


@pytest.mark.parametrize("scheme", ["local", "viewfs"])
def test_tables_from_arrow_and_from_spark_read_back_alike(spark, tmp_path, scheme):
    frame, arrow = spark.sql(ROWS_IN_SQL).coalesce(1), pa.Table.from_pylist(ROWS, SCHEMA)
    expected = frame.crossJoin(spark.range(4)).drop("id")
    given = {"rules": frame, "itemsets": arrow, "no_rules": frame.limit(0), "no_itemsets": SCHEMA.empty_table()}
    name = "a b%20[1]{x}/out"
    with mounted(spark, tmp_path) as root:
        path = f"{root}/data/{name}" if scheme == "viewfs" else tmp_path / name
        check_output(path, spark, overwrite=False)
        assert list(tmp_path.iterdir()) == []
        save_edition(path, 1, spark)
        save(path, spark, given, {}, overwrite=True)
        saved = open_result(path, spark)
        frames = [saved.frame(spark, table) for table in given]
        frames.append(spark.read.option("mergeSchema", True).parquet(*((saved.location / each).uri for each in given)))
        assert_df_equality(
            reduce(lambda a, b: a.union(b), frames), expected, ignore_row_order=True, ignore_nullable=True
        )
        for table in given:
            rows = [] if table.startswith("no_") else ROWS
            pages = pa.concat_tables(page.take(np.arange(len(page))) for page in saved.pages(table))
            assert (pages.column_names, pages.to_pylist()) == (SCHEMA.names, rows)
    plain = (tmp_path / name).rename(tmp_path / "moved")
    assert open_result(plain).summary == saved.summary
    for table in given:
        shape = (0 if table.startswith("no_") else 2, 3)
        assert pd.read_parquet(plain / table).shape == shape
        assert duckdb.read_parquet(f"{plain}/{table}/*.parquet").df().shape == shape


def test_pages_are_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr("intertx_spark.storage.writing._ROW_GROUP_ROWS", 4)
    first, second = save(tmp_path, None, {"rules": pa.Table.from_pylist(ROWS * 3, SCHEMA)}, {}, False).pages("rules")
    assert (len(first), len(second)) == (4, 2)
    np.testing.assert_equal(second.numbers(["support", "freq"]), {"support": [np.inf, 0.5], "freq": [3, np.nan]})
    assert first.take(np.array([3, 0])).to_pylist() == ROWS[::-1]


def test_the_summary_is_strict_json(tmp_path):
    summary = {"a": (np.int64(2), float("nan"), Fraction(1, 4)), date(2024, 1, 2): np.array([-np.inf, 1]), "é": True}
    saved = save(tmp_path, None, tables(1), summary, False)
    written = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert written == saved.summary == open_result(tmp_path).summary
    del written["manifest"]
    assert written == {"format_version": FORMAT_VERSION, "a": [2, None, 0.25], "2024-01-02": [None, 1], "é": True}


def test_extras_see_the_new_result_while_readers_see_the_old(tmp_path):
    save_edition(tmp_path, 1)

    def report(staged):
        assert loaded_edition(tmp_path) == 1
        return {"report.html": b"%d" % sum(map(len, staged.pages("rules")))}

    save(tmp_path, None, tables(4), {}, True, report)
    assert (tmp_path / "report.html").read_text() == "5"


@pytest.mark.parametrize("name", ["notes.txt", "../outside", "summary.json"])
def test_an_extra_replaces_nothing_but_an_earlier_extra(tmp_path, name):
    save_edition(tmp_path / "out", 1)
    (tmp_path / "out/notes.txt").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(IntertxError, match=name):
        save(tmp_path / "out", None, tables(2), {}, True, lambda staged: {name: b"theirs"})
    assert snapshot(tmp_path) == before


def test_a_result_is_replaced_only_with_overwrite(tmp_path):
    old = save_edition(tmp_path / "out", 1)
    assert_refused(tmp_path / "out", "--overwrite", overwrite=False)
    save_edition(tmp_path / "out", 2)
    assert_tidy(tmp_path / "out", 2)
    with pytest.raises(RunFailure, match="replaced after it was loaded"):
        list(old.pages("rules"))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("out", "", "is a file"),
        ("out/thesis.tex", "", "thesis.tex and no intertx result"),
        ("out/rules/part-0.parquet", "", "rules and no intertx result"),
        ("out/_staging-notes/a", "", "_staging-notes and no intertx result"),
        ("out/summary.json", '{"format_version": 1}', "not intertx's"),
        ("out/summary.json", "[1", "not intertx's"),
        ("out/summary.json", '{"format_version": 1, "manifest": {"id": "a", "tables": {}, "extras": ["../x"]}}', "dam"),
        ("out/summary.json", '{"format_version": 7}', "format_version 7.*Upgrade"),
    ],
)
def test_nothing_else_is_replaced_or_loaded(tmp_path, file, content, message):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(content)
    assert_refused(tmp_path / "out", message)
    with pytest.raises(IntertxError, match=message if "summary" in file else "no intertx result"):
        open_result(tmp_path / "out")


def test_a_stranger_in_a_table_is_neither_deleted_nor_mixed_in(tmp_path):
    save_edition(tmp_path / "out", 1)
    (tmp_path / "out/rules/mine.parquet").touch()
    assert_refused(tmp_path / "out", "rules/mine.parquet")
    assert loaded_edition(tmp_path / "out") == 1


def test_an_unwritable_place_is_refused_early(tmp_path, spark):
    (tmp_path / "file").touch()
    assert_refused(tmp_path / "file/out", "cannot be written")
    with mounted(spark, tmp_path) as root, pytest.raises(IntertxError, match="cannot be written") as caught:
        check_output(f"{root}/unmounted/out", spark, overwrite=False)
    assert "\n" not in str(caught.value)


def test_damage_is_named_and_can_be_overwritten(tmp_path):
    saved = save_edition(tmp_path, 1)
    file = saved.files("rules")[0].path
    file.write_bytes(b"PAR1")
    with pytest.raises(IntertxError, match="has 4 bytes and should have"):
        open_result(tmp_path)
    with pytest.raises(IntertxError, match="cannot be read"):
        list(saved.pages("rules"))
    file.unlink()
    with pytest.raises(IntertxError, match=f"{file.name} is missing"):
        open_result(tmp_path)
    with pytest.raises(IntertxError, match="no table 'periods'"):
        saved.files("periods")
    save_edition(tmp_path, 2)
    assert_tidy(tmp_path, 2)


def test_a_failed_spark_job_leaves_the_old_result(tmp_path, spark):
    stale = save_edition(tmp_path, 1).frame(spark, "rules")
    save_edition(tmp_path, 2)
    with pytest.raises(IntertxError, match="FileNotFoundException"):
        save(tmp_path, spark, {"rules": stale}, {}, True)
    assert_tidy(tmp_path, 2)
