import gzip
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import DataFrameReader

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv import inspection
from intertx_spark.readers.raw import FAULTY
from intertx_spark.readers.sources import read, read_text_table


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def table_of(spark, source, known=None, **options):
    return read(spark, source, Options.parse(options), known)


def rows(table, *columns):
    """The columns' values, sorted. Raises the table's fault, as the miner does."""
    mark = FAULTY if FAULTY in table.frame.columns else "false"
    found = table.frame.selectExpr(*columns, mark).collect()
    if any(row[-1] for row in found):
        raise table.explain_fault()
    return sorted((row[:-1] for row in found), key=str)


def plan(frame):
    return frame._jdf.queryExecution().executedPlan().toString()


@pytest.fixture
def large(monkeypatch):
    """Makes the driver see only the first lines of a small file."""
    for bound in ("HEAD", "SAMPLED", "SEARCHED_ON_DRIVER"):
        monkeypatch.setattr(inspection, bound, 20)


def test_a_folder_of_files_saved_in_many_ways(spark, tmp_path):
    files = {
        "a.csv": '\ufeff"t",item\r\n1,"x, ""y"""\r\n\r\n,\r\n   \r\n2,007\r\nt,item\r\n3,c:\\\r\n',
        "b [2].csv.gz": gzip.compress(b'Export;\n\n ITEM ;T\n"two\r\nlines";4\n#5;5\r\n12" pie;6'),
        "deep/c.tsv": "t\titem\textra\r\n7\tZürich\t\r\n".encode("utf-16"),
        "d.csv": 't,item\r8,"a\rb"\r9,e\u0301\r',
        "empty.csv": "",
        "README.md": "Not data",
        "_SUCCESS": "",
    }
    table = table_of(spark, saved(tmp_path, files), time="T", items="item")
    items = ['x, "y"', "007", "c:\\", "two\nlines", "#5", '12" pie', "Zürich", "a\nb", "e\u0301"]
    found = [(t, item.replace("\r\n", "\n").replace("\r", "\n")) for t, item in rows(table, "t", "item")]
    assert found == list(enumerate(items, 1))
    assert table.text_items and table.options.time == "t"
    assert json.loads(json.dumps(table.facts))["types"] == {"t": "bigint", "item": "string"}


@pytest.mark.parametrize(("encoding", "item"), [("cp1252", "5 € café"), ("shift_jis", "表ソ")])
def test_encodings_that_spark_lacks(spark, tmp_path, encoding, item):
    saved(tmp_path, {"a.csv": f"{item},t\n{item}!,1\n".encode(encoding), "b.dat": item.encode(encoding)})
    assert rows(table_of(spark, tmp_path / "a.csv", items=item, encoding=encoding), f"`{item}`") == [(f"{item}!",)]
    assert rows(table_of(spark, tmp_path / "b.dat", encoding=encoding), "items") == [(item.split(),)]


def test_files_that_differ_only_in_their_titles_share_a_scan(spark, tmp_path):
    saved(tmp_path, {f"{day}.csv": f"Sales\nDay {day},\nt,item\n{day},a\n" for day in (1, 2)})
    table = table_of(spark, tmp_path, time="t")
    assert rows(table, "t") == [(1,), (2,)]
    assert table.facts["title_rows"] == 2 and "Union" not in plan(table.frame)


def test_spark_has_no_header_to_warn_of(spark, tmp_path, monkeypatch):
    read_csv = DataFrameReader.csv
    # This makes an error of the warning.
    monkeypatch.setattr(DataFrameReader, "csv", lambda reader, paths: read_csv(reader, paths, enforceSchema=False))
    files = {
        "plain.csv": ",a.`b,t\n0,x,1\n",
        "titled.csv": '" Sales "\n"t"," a.`b "\n2,x\n',
        "twice.csv": "t,a.`b,n,N\n3,x,,\n",
        "longer.csv": "t,a.`b\n4,x,\n",
        "marked.csv": '\ufeff"t",a.`b\n5,"x\ny"\n',
    }
    table = table_of(spark, saved(tmp_path, files), time="t", items="a.`b")
    table.frame = table.frame.where("`a.``b` like 'x%'")
    assert rows(table, "t") == [(1,), (2,), (3,), (4,), (5,)]


def test_no_header_with_a_byte_order_mark(spark, tmp_path):
    saved(tmp_path, {"a.csv": '\ufeff"a",1\n"b\nc",2\n', "b.csv": '\ufeff"d",3\n'})
    table = table_of(spark, tmp_path, columns=["item", "t"], time="t")
    assert rows(table, "t", "item") == [(1, "a"), (2, "b\nc"), (3, "d")]


def test_types_come_from_the_values(spark, tmp_path):
    text = "day;w;n;zip;ok;other\n01.02.2024;1.234,5;3;007;TRUE;1\n13.02.2024;1.234;NA;12;false;2\n;;-4;1;;3\n"
    table = table_of(spark, saved(tmp_path, {"a.csv": text}), time="day", weight="w", where="n > 0 and ok and zip = ''")
    assert rows(table, "day", "w", "n", "zip", "ok", "other") == [
        (None, None, -4, "1", None, "3"),
        (date(2024, 2, 1), 1234.5, 3, "007", True, "1"),
        (date(2024, 2, 13), 1234.0, None, "12", False, "2"),
    ]


def test_late_values_decide_types_and_the_order_of_dates(spark, tmp_path, large):
    text = "day,invoice,n,whole\n" + "01/02/2024,1,1,1\n" * 20 + "01/13/2024,C123,1.5,2\n"
    table = table_of(spark, saved(tmp_path, {"a.csv": text}), time="day", where="invoice != '' and n > whole")
    assert table.facts["types"] == {"day": "date", "invoice": "string", "n": "double", "whole": "bigint"}
    assert table.facts["date_order"] == "month-first"


def test_a_late_fraction_stays_in_its_step(spark, tmp_path, large):
    table = table_of(spark, saved(tmp_path, {"a.csv": "t\n" + "1\n" * 50 + "-0.5\n"}), time="t")
    assert set(rows(table, "t")) == {(1,), (-1,)}


def test_dates_that_fit_both_orders_need_telling(spark, tmp_path):
    saved(tmp_path, {"a.csv": "day\n01/02/2024\n"})
    with pytest.raises(IntertxError, match=r"'01/02/2024'.*--time-format"):
        table_of(spark, tmp_path, time="day")
    for told in ({"time_format": "day-first"}, {"time_format": "dd/MM/yyyy"}, {"known": {"date_order": "day-first"}}):
        assert rows(table_of(spark, tmp_path, time="day", **told), "day") == [(date(2024, 2, 1),)]
    for pattern in ("%d/%m/%Y", "yyyy-MM-dd bb"):
        with pytest.raises(IntertxError, match="time_format is"):
            table_of(spark, tmp_path, time="day", time_format=pattern)


@pytest.mark.parametrize(
    ("late", "message"),
    [
        (b"2d,a,x\nsoon,b,x\n", r"Column 't' has '2d' in a row of .*a b.csv \(2 such rows"),
        (b"2,a,x,y\n3,a\n", r"'2,a,x,y' in a row of .*\(2 such rows"),
        (b"2,a,caf\xe9\n", "a b.csv is not UTF-8"),
        (b'2,a,"x\n3,b,y\n', "Line 5,002 of .*a b.csv opens a quote"),
    ],
)
def test_late_faults_are_marked_and_explained(spark, tmp_path, large, late, message):
    saved(tmp_path, {"a b.csv": b"t,item,unused\n" + b"1,a,x\n" * 5000 + late})
    with pytest.raises(IntertxError, match=message):
        rows(table_of(spark, tmp_path, time="t", items="item"), "t")


def test_late_line_breaks_and_accents_are_read_at_any_size(spark, tmp_path, large):
    start = "t,item\n" + "1,a\n" * 50
    saved(tmp_path, {"a b.csv": start + '2,"x\ny, z"\n', "b.csv": start + '3,12" \ufffd\n4,e\u0301\n'})
    table = table_of(spark, tmp_path, time="t", series="item")
    assert rows(table, "t", "item")[100:] == [(2, "x\ny, z"), (3, '12" \ufffd'), (4, "é")]
    assert not table_of(spark, tmp_path / "b.csv", time="t").facts["quoted_line_breaks"]


def test_partition_folders_become_columns_and_prune_files(spark, tmp_path):
    saved(tmp_path, {"dt=2024-01-01/shop=007/a.csv": "item\na\n", "dt=2024-01-02/shop=8/a.csv": "item\nb\n"})
    table = table_of(spark, tmp_path, time="dt", items="item", series="shop")
    assert rows(table, "dt", "shop", "item") == [(date(2024, 1, 1), "007", "a"), (date(2024, 1, 2), "8", "b")]
    assert "PartitionFilters: []" not in plan(table.frame.where("dt > date'2024-01-01'"))


@pytest.mark.parametrize("name", ["parquet", "orc"])
def test_columnar_filters_reach_the_scan(spark, tmp_path, name):
    made = spark.sql("select timestamp_seconds(id) t, id item, id % 2 part from range(0, 2, 1, 1)")
    made.write.partitionBy("part").format(name).save(str(tmp_path / "lake"))
    table = table_of(spark, saved(tmp_path / "lake", {"README.md": "Notes"}), time="t", items="item")
    assert rows(table, "unix_seconds(t)", "part") == [(0, 0), (1, 1)]
    assert "GreaterThan(t," in plan(table.frame.where("t > timestamp_seconds(0)")) and not table.text_items


def test_times_that_pandas_wrote(spark, tmp_path):
    times = pd.to_datetime(["1969-12-31 23:59:59.999999999", "2024-03-10 02:30:00.0"])
    frame = pd.DataFrame({"t": times, "utc": times.tz_localize("UTC"), "item": pd.Categorical(["a", "b"]), "no": None})
    frame[:1].assign(n=np.uint8(200)).to_parquet(tmp_path / "a.parquet")
    frame[1:].to_parquet(tmp_path / "b.parquet", coerce_timestamps="us")
    expected = [("1969-12-31 23:59:59.999999", -1, "a"), ("2024-03-10 02:30:00", 1710037800 * 10**6, "b")]
    for source in (tmp_path, frame):
        table = table_of(spark, source, time="t", items="item", series="utc")
        assert rows(table, "string(t)", "unix_micros(utc)", "item") == expected
    pd.DataFrame({"t": pd.to_datetime(["2024-01-01 10:00"])}).to_orc(tmp_path / "c.orc")
    table = table_of(spark, tmp_path / "c.orc", time="t", timezone="Asia/Tokyo")
    assert rows(table, "string(t)") == [("2024-01-01 10:00:00",)]


def test_pandas_columns(spark):
    frame = pd.DataFrame(
        {
            "ids": [1, np.nan],
            "mixed": [7, "b"],
            "lists": [["a", None], np.nan],
            "sets": [{1}, set()],
            "bins": pd.cut([1, 2], [0, 1, 2]),
            "unused": [object(), 1],
        },
        index=pd.Index(["13/01/2024", None], name="day"),
    )
    before = spark.sql("SET").collect()
    table = table_of(spark, frame, time="day", items="lists", series=["ids", "mixed", "sets", "bins"])
    assert rows(table, "day", "ids", "mixed", "lists", "sets", "bins") == [
        (None, None, "b", None, [], "(1, 2]"),
        (date(2024, 1, 13), 1, "7", ["a", None], [1], "(0, 1]"),
    ]
    assert table.facts["types"]["ids"] == "bigint" and spark.sql("SET").collect() == before


def test_empty_input_has_the_columns_asked_for(spark, tmp_path):
    saved(tmp_path, {"a.csv": "", "b.csv": "t,item\n", "c.json": ""})
    for source in (pd.DataFrame(), pd.DataFrame(columns=["t", "item"]), *tmp_path.iterdir()):
        table = table_of(spark, source, time="t", step="1h", items="item")
        assert table.facts["types"] == {"t": "timestamp_ntz", "item": "string"} and table.frame.isEmpty()


def test_json_lines(spark, tmp_path):
    line = '{"t": "2024-01-01T00:00:00+01:00", "items": ["007"]}\n'
    saved(tmp_path, {"good.jsonl": line + "\n", "bad.jsonl": line + '{"t": \n'})
    assert rows(table_of(spark, tmp_path / "good.jsonl", time="t"), "unix_seconds(t)", "items") == [
        (1704063600, ["007"])
    ]
    with pytest.raises(IntertxError, match=r"bad.jsonl \(1 such row.*JSON"):
        table_of(spark, tmp_path / "*.jsonl", time="t")


def test_basket_lines_are_numbered_across_splits_and_files(spark, tmp_path):
    saved(
        tmp_path,
        {"b.dat": "".join(f"{n} x \r\n" for n in range(1, 41)), "a.dat.gz": gzip.compress(b"41\t\xef\xbf\xbd\n\n43")},
    )
    spark.conf.set("spark.sql.files.maxPartitionBytes", "64")
    try:
        found = dict(rows(table_of(spark, [tmp_path / "b.dat", tmp_path / "a.dat.gz"], maxspan=1), "line", "items"))
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert found == {n: [str(n), "x"] for n in range(1, 41)} | {41: ["41", "\ufffd"], 42: [], 43: ["43"]}
    plain = table_of(spark, saved(tmp_path / "bad", {"c.dat": b"caf\xe9"}))
    assert (plain.options.items, plain.options.time) == (("items",), None)
    with pytest.raises(IntertxError, match="is not UTF-8"):
        rows(plain, "items")


def test_catalog_tables_other_formats_and_side_tables(spark, tmp_path):
    spark.range(1).createOrReplaceTempView("events")
    assert rows(table_of(spark, None, table="events", time="ID"), "id") == [(0,)]
    spark.catalog.dropTempView("events")
    saved(tmp_path, {"tree.csv": "Tree;\nchild;parent\n007;1\n"})
    assert read_text_table(spark, tmp_path).collect()[0].asDict() == {"child": "007", "parent": "1"}
    assert table_of(spark, tmp_path, format="text", items="value").frame.count() == 3


@pytest.mark.parametrize(
    ("files", "source", "options", "message"),
    [
        ({"log.csv": "a\n"}, "lgo.csv", {}, "does not exist.*Did you mean 'log.csv'"),
        ({"_SUCCESS": ""}, ".", {}, "no data files"),
        ({"_a.csv": "a\n1\n"}, "_a.csv", {}, "Rename it"),
        ({"a.csv": "a\n", "b.json": ""}, ".", {}, "mixes formats"),
        ({"a.csv": "a,n\n1,2\n", "b.csv": "a\n1\n"}, ".", {"where": "n > 0"}, "'n', which .*b.csv does not have"),
        ({"a.csv": "1,a\n2,b\n"}, ".", {"time": "t"}, "no header"),
        ({"a.csv": 'n\n"1,200"\n'}, ".", {"weight": "n"}, "'1,200'.*decimal"),
        ({"a.parquet": "a\n"}, ".", {}, "cannot be read as Parquet"),
        ({"a.orc": "a\n"}, ".", {}, "cannot be opened"),
        ({}, None, {}, "no input"),
        ({}, None, {"table": "absent"}, "absent"),
        ({}, None, {"format": "nonesuch"}, "nonesuch"),
    ],
)
def test_refusals(spark, tmp_path, files, source, options, message):
    with pytest.raises(IntertxError, match=message):
        table_of(spark, source and saved(tmp_path, files) / source, **options)


def test_a_refusal_shows_no_credential(spark):
    settings = {"url": "jdbc:nonesuch:shop;password=hunter2", "dbtable": "t", "driver": "hunter2"}
    with pytest.raises(IntertxError, match="cannot be opened") as refusal:
        table_of(spark, None, format="jdbc", reader_options=settings)
    assert "hunter2" not in str(refusal.value)
