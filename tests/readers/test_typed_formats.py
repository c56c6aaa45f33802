import json
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.prepare.rows import prepare
from intertx_spark.readers.raw import FAULTY
from intertx_spark.readers.sources import read

COLUMNAR = pytest.mark.parametrize("suffix", ["parquet", "orc"])
TYPED = pytest.mark.parametrize("suffix", ["parquet", "orc", "json"])


def written(folder, suffix, files):
    for name, columns in files.items():
        path, table = folder / f"{name}.{suffix}", pa.table(columns)
        path.parent.mkdir(parents=True, exist_ok=True)
        if suffix == "json":
            path.write_text("\n".join(map(json.dumps, table.to_pylist())))
        else:
            (pq if suffix == "parquet" else orc).write_table(table, path)
    return folder


def values(spark, source, *columns, **options):
    table = read(spark, source, Options.parse(options))
    found = table.frame.selectExpr(*columns, FAULTY if FAULTY in table.frame.columns else "false").collect()
    if any(row[-1] for row in found):
        raise table.explain_fault()
    return sorted((row[:-1] if len(columns) > 1 else row[0] for row in found), key=str)


@COLUMNAR
@pytest.mark.parametrize("options", [{"where": "qty > 0"}, {"derive": {"d": "qty"}}, {"items": "qty"}])
def test_a_column_in_use_must_be_in_every_file(spark, tmp_path, suffix, options):
    written(tmp_path, suffix, {n: {"t": [n], "qty": [1]} for n in range(9)} | {9: {"t": [9], "quantity": [1]}})
    with pytest.raises(IntertxError, match=rf"'qty', which .*9.{suffix} does not have"):
        values(spark, tmp_path, "t", **options)


@COLUMNAR
def test_a_wildcard_reads_a_column_added_later(spark, tmp_path, suffix):
    files = {1: {"has_a": [True], "unused": [1]}, 2: {"has_b": [True], "HAS_A": [False], "unused": ["x"]}}
    found = values(spark, written(tmp_path, suffix, files), "has_a", "has_b", flags="has_*")
    assert found == [(False, True), (True, None)]


@COLUMNAR
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_cut_file_is_refused(spark, tmp_path, suffix, kept):
    last = written(tmp_path, suffix, {n: {"t": [n]} for n in range(10)}) / f"9.{suffix}"
    last.write_bytes(last.read_bytes()[: int(kept * last.stat().st_size)])
    with pytest.raises(IntertxError, match=rf"9.{suffix} cannot be read as"):
        values(spark, tmp_path, "t")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([1], pa.int8()), [2**40], [1, 2**40]),
        ([1], [1.5], [1.0, 1.5]),
        (pa.array([0.1], pa.float32()), [0.2], [0.1, 0.2]),
        ([1], [Decimal("2.25")], [1, Decimal("2.25")]),
        ([None], ["007"], ["007", None]),
        ([[]], [["a"]], [["a"], []]),
        ([[1]], [[1.5]], [[1.0], [1.5]]),
        ([date(2024, 1, 1)], [datetime(2024, 3, 10, 2, 30)], [datetime(2024, 1, 1), datetime(2024, 3, 10, 2, 30)]),
        (pa.array([], pa.float64()), ["a"], ["a"]),
    ],
)
def test_types_that_differ_are_widened(spark, tmp_path, first, second, expected):
    assert values(spark, written(tmp_path, "parquet", {1: {"x": first}, 2: {"x": second}}), "x", items="x") == expected


@COLUMNAR
def test_types_that_nothing_holds_are_refused(spark, tmp_path, suffix):
    with pytest.raises(IntertxError, match=r"'x' is of type bigint in .*1\.\w+ and string in .*2\."):
        values(spark, written(tmp_path, suffix, {1: {"x": [7]}, 2: {"x": ["007"]}}), "x", items="x")
    with pytest.raises(IntertxError, match=rf"'x' has {2**53 + 1} in a row of .*1\.{suffix}"):
        values(spark, written(tmp_path, suffix, {1: {"x": [2**53 + 1]}, 2: {"x": [1.0]}}), "x", items="x")


@pytest.mark.parametrize(("unit", "old_form"), [("ns", False), ("us", False), ("us", True)])
def test_times_without_a_zone_beside_zoned_ones_are_in_timezone(spark, tmp_path, unit, old_form):
    zone, times = "America/New_York", pd.to_datetime(["2024-01-01 02:00", "2024-01-01 03:00"]).as_unit(unit)
    zoned = pd.DataFrame({"t": times[:1].tz_localize(zone)})
    zoned.to_parquet(tmp_path / "1.parquet", use_deprecated_int96_timestamps=old_form)
    pd.DataFrame({"t": times[1:]}).to_parquet(tmp_path / "2.parquet")
    assert values(spark, tmp_path, "unix_seconds(t) % 86400 / 3600", time="t", timezone=zone) == [7, 8]


@TYPED
def test_partition_values_keep_their_zeros(spark, tmp_path, suffix):
    written(tmp_path, suffix, {f"code={code}/n={n}/a": {"t": [n]} for n, code in enumerate(["007", "7"])})
    for options in ({"items": "code"}, {"series": "code"}, {"basket": "code"}, {"derive": {"item": "code"}}):
        assert values(spark, tmp_path, "code", "n", **options) == [("007", 0), ("7", 1)]


@TYPED
def test_partition_columns_as_times_numbers_and_filters(spark, tmp_path, suffix):
    files = {f"dt=2024-0{n}-01/month=0{n}/w={n}.50/a": {"item": [n]} for n in (1, 2, 3)}
    written(tmp_path, suffix, files)
    assert values(spark, tmp_path, "dt", "w", time="dt", weight="w")[0] == (date(2024, 1, 1), 1.5)
    for where in ("month in (1, 2)", "month < 3", "month = 1 or month = '02'", "dt < '2024-03-01'", "w < 3"):
        frame = prepare(spark, tmp_path, Options.parse({"items": "item", "where": where})).frame
        assert sorted(row.item for row in frame.collect()) == [1, 2], where


def test_partition_column_skips_files(spark, tmp_path):
    written(tmp_path, "parquet", {f"dt=2024-0{n}-01/a": {"t": [date(2024, n, 1)], "item": [n]} for n in (1, 2, 3)})
    options = {"time": "t", "items": "item", "period": "1mo", "lookback": 1, "partition_column": "dt"}
    frame = prepare(spark, tmp_path, Options.parse(options)).frame
    (tmp_path / "dt=2024-01-01/a.parquet").unlink()
    assert [row.item for row in frame.collect()] == [3]


@TYPED
def test_a_file_outside_the_partition_folders(spark, tmp_path, suffix):
    written(tmp_path, suffix, {"shop=1/a": {"t": [1]}, "stray": {"t": [2]}})
    assert values(spark, tmp_path, "t", time="t") == [1, 2]
    with pytest.raises(IntertxError, match=r"series names the column 'shop', which .*stray"):
        values(spark, tmp_path, "t", series="shop")


@contextmanager
def machine_in(spark, zone):
    zones = spark._jvm.java.util.TimeZone
    before = zones.getDefault()
    zones.setDefault(zones.getTimeZone(zone))
    try:
        yield
    finally:
        zones.setDefault(before)


def orc_by_spark(spark, folder, zone, *instants):
    seconds = [int(pd.Timestamp(instant, tz="UTC").timestamp()) for instant in instants]
    with machine_in(spark, zone):
        frame = spark.range(0, 1, 1, 1).selectExpr(f"explode(array({', '.join(map(str, seconds))})) s")
        frame.selectExpr("timestamp_seconds(s) t", "s").write.mode("append").orc(str(folder))


@pytest.mark.parametrize("machine", ["UTC", "America/New_York"])
def test_orc_times_do_not_depend_on_the_machines(spark, tmp_path, machine):
    for zone in ("UTC", "Europe/Berlin"):
        orc_by_spark(spark, tmp_path / "spark", zone, "2024-01-01 22:00", "2024-07-01 10:00", "2024-03-10 12:00")
    written(tmp_path / "arrow", "orc", {"a": {"t": [datetime(2024, 7, 1, 10)]}})
    with machine_in(spark, machine):
        assert values(spark, tmp_path / "spark", "unix_seconds(t) - s", time="t") == [0] * 6
        found = values(spark, tmp_path / "arrow", "string(t)", time="t", timezone="Asia/Tokyo")
    assert found == ["2024-07-01 10:00:00"]


@pytest.mark.parametrize(
    ("writer", "machine", "instant"),
    [("America/New_York", "UTC", "2024-11-03 06:30"), ("UTC", "America/New_York", "2024-03-10 02:30")],
)
def test_an_orc_time_that_spark_cannot_read_exactly_is_refused(spark, tmp_path, writer, machine, instant):
    orc_by_spark(spark, tmp_path, writer, instant)
    with machine_in(spark, machine), pytest.raises(IntertxError, match=f"an hour off.*TZ={writer}"):
        values(spark, tmp_path, "t", time="t")
    with machine_in(spark, writer):
        assert values(spark, tmp_path, "unix_seconds(t) - s", time="t") == [0]


def test_orc_times_without_a_zone_are_not_integers(spark, tmp_path):
    spark.sql("select timestamp_ntz '2024-01-01 10:00' t").write.mode("append").orc(str(tmp_path))
    assert values(spark, tmp_path, "string(t)", time="t") == ["2024-01-01 10:00:00"]
    spark.sql("select 1L t").write.mode("append").orc(str(tmp_path))
    with pytest.raises(IntertxError, match="one type"):
        values(spark, tmp_path, "t", time="t")


@pytest.mark.parametrize(
    ("encoding", "named", "item"),
    [
        ("cp1252", "cp1252", "5 € café"),
        ("shift_jis", "shift_jis", "表ソ"),
        ("utf-16", "UTF-8", "Ċ, 表"),
        ("utf-16-be", "utf-16-be", "Ċ, 表"),
        ("utf-8-sig", "cp1252", "é"),
    ],
)
def test_json_in_other_encodings(spark, tmp_path, encoding, named, item):
    objects = [json.dumps({"item": item}, ensure_ascii=False), json.dumps({"item": '\x80é"\n', "n": 1})]
    expected = sorted([(item, None, "01"), ('\x80é"\n', 1, "01")], key=str)
    file = tmp_path / "shop=01" / "a.json"
    file.parent.mkdir()
    for text, settings in [("\r\n\r\n".join(objects), {}), ("[\n" + ",\n".join(objects) + "]", {"multiLine": "true"})]:
        file.write_bytes(text.encode(encoding))
        assert values(spark, tmp_path, "item", "n", "shop", encoding=named, reader_options=settings) == expected


@pytest.mark.parametrize(
    ("late", "named", "message"),
    [
        (b'{"item": "caf\xe9"}', "UTF-8", r"b\.json.*name it with encoding"),
        (b'{"item": "\x81"}', "cp1252", r"b\.json.*is not CP1252"),
        (b'{"item": ', "cp1252", r"b\.json.*not a whole JSON object"),
    ],
)
def test_json_that_cannot_be_decoded_or_parsed(spark, tmp_path, late, named, message):
    (written(tmp_path, "json", {"a": {"item": ["a"]}}) / "b.json").write_bytes(late)
    with pytest.raises(IntertxError, match=message):
        values(spark, tmp_path, "item", encoding=named)
