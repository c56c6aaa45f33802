"""Missing values, file names, Arrow frames, workbooks and archives."""

import gzip
from datetime import date, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from pyspark import SparkFiles

import intertx_spark as itx
from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers import containers
from intertx_spark.readers.sources import read

SENTINELS = """DATE,GUST,PRCP
2023-01-01,"999.9"," 0.00"
2023-01-02," 31.0","99.99"
2023-01-03,"999.9"," 0.40"
2023-01-04," 12.0"," 0.00"
2023-01-05,"999.9","99.99"
2023-01-06," 35.0"," 0.60"
2023-01-07,"999.9"," 0.00"
2023-01-08,"999.9"," 0.00"
"""


def rows(spark, source, *columns, **options):
    table = read(spark, source, Options.parse(options))
    assert table.explain_fault() is None
    return sorted(map(tuple, table.frame.select(*columns).collect()), key=str)


def counts(spark, source, **options):
    with itx.mine(source, spark=spark, min_count=1, max_length=1, rules=False, **options) as model:
        return {row["items"][0].item: row.freq for row in model.itemsets.collect()}


def archive(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)
    return path


def test_sentinels_are_no_readings(spark, tmp_path):
    (file := tmp_path / "sentinels.csv").write_text(SENTINELS)
    bins = ["GUST=30:calm,gale", "PRCP=0.1:dry,wet"]
    found = counts(spark, file, time="DATE", bins=bins, missing=[999.9, "99.99"])
    assert found == {"GUST=gale": 2, "GUST=calm": 1, "PRCP=wet": 2, "PRCP=dry": 4}


def test_missing_text_is_null_before_types_are_chosen(spark, tmp_path):
    (file := tmp_path / "a.csv").write_text("id;v;c\n?;?;?\nb;999,90;x\nc;1,5;999.90\n")
    found = rows(spark, file, "id", "v", "c", basket="id", bins="v=1", categories="c", missing=["?", 999.9])
    assert found == [("?", None, None), ("b", None, "x"), ("c", 1.5, "999.90")]


def test_missing_values_in_typed_columns(spark):
    frame = spark.sql(
        "SELECT float(v) f, decimal(v) d, int(v) i, array('?', 'a') x FROM VALUES (999.9), (-1.0) AS t(v)"
    )
    found = rows(spark, frame, *"fdix", items="x", bins=["f=1", "d=1", "i=1"], missing=[999.9, -1.0, "?", "inf"])
    assert found == [(None, 1000, 999, ["a"]), (None, None, None, ["a"])]


def test_one_file_a_ticker(spark, tmp_path):
    (tmp_path / "BRK.B.csv.gz").write_bytes(gzip.compress(b"t,p\n1,1\n2,2\n3,3\n"))
    (tmp_path / "a+b %20.csv").write_text("p;t\n9;1\n8;2\n")
    found = counts(spark, tmp_path, time="t", bins="p=5:low,high", by="File_Name")
    assert found == {"BRK.B.p=low": 3, "a+b %20.p=high": 2}


def test_file_name_is_no_wildcards_and_yields_to_a_real_column(spark, tmp_path):
    pq.write_table(pa.table({"x": [1]}), file := tmp_path / "a.parquet")
    table = read(spark, file, Options.parse({"flags": "*", "where": "file_name = 'a'"}))
    assert (table.options.flags, table.frame.first().file_name) == (("x",), "a")
    (file := tmp_path / "b.csv").write_text("file_name\nown\n")
    assert rows(spark, file, "file_name", items="file_name") == [("own",)]
    file.write_text("x\n1\n")
    with pytest.raises(IntertxError, match="file_name cannot be used"):
        rows(spark, file, items="file_name", encoding="shift_jis")


def test_an_arrow_frame(spark):
    class Frame:
        def __arrow_c_stream__(self, requested_schema=None):
            columns = {
                "t": [date(2024, 1, 1), date(2024, 1, 2)],
                "id": [2**60 + 1, None],
                "s": pa.array(["a", None], pa.string_view()),
                "c": pa.array(["u", "v"]).dictionary_encode(),
                "x": pa.array([["p"], None], pa.large_list(pa.string_view())),
            }
            return pa.table(columns).__arrow_c_stream__(requested_schema)

    found = rows(spark, Frame(), "t", "id", "s", "c", "x", time="t", items="x", categories=["id", "s", "c"])
    assert found == [(date(2024, 1, 1), 2**60 + 1, "a", "u", ["p"]), (date(2024, 1, 2), None, None, "v", None)]
    with pytest.raises(IntertxError, match="cannot read as a table"):
        rows(spark, pa.chunked_array([[1]]), items="x")


def test_a_workbook(spark, tmp_path):
    sales = [["Export"], ["at", "x"], [datetime(2024, 1, 1), 7], [datetime(2024, 1, 1, 8, 30), "007; é"]]
    file = workbook(tmp_path / "shop.XLSX", Sales=sales)
    expected = [(datetime(2024, 1, 1), "7", "shop"), (datetime(2024, 1, 1, 8, 30), "007; é", "shop")]
    assert rows(spark, file, "at", "x", "file_name", time="at", step="1h", items="x", series="file_name") == expected
    workbook(file, Sales=sales, Other=[["x"], ["a;b"], ["#N/A"]])
    with pytest.raises(IntertxError, match=r"several sheets: Sales, Other.*sheet=Sales"):
        rows(spark, file, items="x")
    packed = archive(tmp_path / "shop.zip", {"shop.xlsx": file.read_bytes()})
    assert rows(spark, packed, "x", items="x", reader_options={"sheet": "Other"}) == [("a;b",)]


def test_an_archive_is_a_folder_that_is_unpacked_once(spark, tmp_path):
    files = {"d/a.csv": "x\n1\n", "d/b.csv": "x\n2\n", "README.txt": "no", "__MACOSX/d/._a.csv": "\0"}
    file = archive(tmp_path / "once.zip", files)
    assert rows(spark, file, "x", "file_name", items="x", series="file_name") == [("1", "a"), ("2", "b")]
    assert read(spark, file, Options.parse({"items": "x", "format": "zip"})).facts["files"] == [str(file)]
    assert len(list(Path(SparkFiles.getRootDirectory()).glob("once-*"))) == 1
    assert rows(spark, archive(file, {"a.csv": "x\n3\n"}), "x", items="x") == [("3",)]


def test_containers_that_are_refused_leave_nothing(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 2**20)
    before = set(Path(SparkFiles.getRootDirectory()).iterdir())
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04")
    for source, message in [
        (archive(tmp_path / "big.zip", {"a.csv": "x\n" * 2**20}), "unpacks to 2 MiB, and the limit is 1 MiB"),
        (tmp_path / "cut.zip", "cut.zip cannot be read"),
        (archive(tmp_path / "no.xlsx", {"a": "b"}), "no.xlsx cannot be read"),
        (tmp_path, "mixes formats"),
    ]:
        with pytest.raises(IntertxError, match=message):
            rows(spark, source, items="x")
    assert set(Path(SparkFiles.getRootDirectory()).iterdir()) == before


def test_file_name_in_numbered_basket_text(spark, tmp_path):
    (tmp_path / "a.txt").write_text("tea,?\n")
    (tmp_path / "b.txt").write_text("jam\n")
    options = {"format": "baskets", "time": "line", "series": "file_name", "missing": "?"}
    assert rows(spark, tmp_path, "line", "file_name", "items", **options) == [(1, "a", ["tea"]), (2, "b", ["jam"])]


def test_missing_values_in_a_cells_list_and_a_derived_column(spark):
    frame = spark.sql("SELECT 'tea, ?' AS x, '?/b' AS y")
    options = {"items": "x", "item_separator": ",", "derive": {"c": "left(y, 1)"}, "categories": "c"}
    assert counts(spark, frame, missing="?", **options) == {"tea": 1}


def test_containers_are_refused_on_a_cluster(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(spark.sparkContext, "master", "local-cluster[2,1,1024]")
    for file in archive(tmp_path / "a.zip", {"a.csv": "x\n1\n"}), workbook(tmp_path / "a.xlsx", A=[["x"], [1]]):
        with pytest.raises(IntertxError, match=f"{file.name} is unpacked on the driver"):
            rows(spark, file, items="x")


def test_a_far_cell_is_refused_before_its_sheet_is_loaded(spark, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "x", "stray"
    book.save(tmp_path / "far.xlsx")
    monkeypatch.delattr(containers, "CalamineWorkbook")
    with pytest.raises(IntertxError, match="spans 1,048,576 rows and 16,384 columns"):
        rows(spark, tmp_path / "far.xlsx", items="x")


def test_errors_name_the_users_file(spark, tmp_path):
    book = workbook(tmp_path / "my shop.xlsx", A=[["x", "w"], ["a", 1], ["b", "heavy"]])
    packed = archive(tmp_path / "all.zip", {"d/shop.xlsx": book.read_bytes()})
    for file, shown in (book, book), (packed, packed / "d/shop.xlsx"):
        fault = read(spark, file, Options.parse({"items": "x", "bins": "w=1"})).explain_fault()
        assert f"in a row of {shown} (" in str(fault)
        with pytest.raises(IntertxError) as error:
            rows(spark, file, items="y")
        assert f" {shown} does not have" in str(error.value)


def test_file_name_in_json_and_orc(spark, tmp_path):
    for name, value in ("a", 1), ("b.c", 2):
        (tmp_path / f"{name}.json").write_text(f'{{"x": {value}}}\n')
        pyarrow.orc.write_table(pa.table({"x": [value]}), tmp_path / f"{name}.orc")
    for pattern in "*.json", "*.orc":
        assert rows(spark, tmp_path / pattern, "file_name", "x", items="x", series="file_name") == [
            ("a", 1),
            ("b.c", 2),
        ]


def test_options_that_the_input_cannot_honour(spark, tmp_path):
    table, frame = pa.table({"x": ["a"]}), spark.sql("SELECT 'a' AS x")
    pq.write_table(table, parquet := tmp_path / "a.parquet")
    (text := tmp_path / "a.csv").write_text("x\na\n")
    frame.createOrReplaceTempView("honoured")
    of_text = [{"delimiter": ";"}, {"encoding": "cp1252"}, {"columns": "x"}]
    of_files = [*of_text, {"format": "csv"}, {"reader_options": {"quote": "'"}}]
    for source, refused in [
        *((source, of_files) for source in (frame, table, table.to_pandas())),
        (None, [{"table": "honoured", "encoding": "cp1252"}, {"table": "honoured", "format": "csv"}]),
        (parquet, of_text),
        (workbook(tmp_path / "a.xlsx", A=[["x"], ["a"]]), of_text[:2]),
        (text, [{"reader_options": {"sheet": "A"}}]),
    ]:
        for options in refused:
            with pytest.raises(IntertxError, match="cannot honour"):
                rows(spark, source, items="x", **options)
    spark.catalog.dropTempView("honoured")
    for options, message in [
        ({"format": "xlsx"}, "no file's name ends in .xlsx"),
        ({"reader_options": {"header": "false"}}, "Name them with columns"),
        ({"reader_options": {"encoding": "cp1252"}}, "as the option encoding"),
    ]:
        with pytest.raises(IntertxError, match=message):
            rows(spark, text, items="x", **options)


def test_a_models_reading_options_do_not_stop_it_on_a_frame(spark, tmp_path):
    (file := tmp_path / "a.csv").write_text("1:a\n1:b\n")
    reading = {"format": "csv", "delimiter": ":", "columns": ["id", "x"], "encoding": "cp1252"}
    frame = spark.sql("SELECT 1 AS id, explode(array('a', 'b')) AS x")
    with itx.mine(file, basket="id", items="x", min_count=1, reader_options={"quote": "'"}, **reading) as model:
        assert [rule.test_freq for rule in model.evaluate(frame).collect()] == [1, 1]
        with pytest.raises(IntertxError, match="encoding is given"):
            model.evaluate(frame, encoding="shift_jis")
