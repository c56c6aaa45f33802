"""What the driver makes of a CSV file, with no JVM."""

import gzip

import pytest

from intertx_spark.errors import IntertxError
from intertx_spark.fs.paths import location
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv import inspection
from intertx_spark.readers.formats.csv.inspection import CsvInspection


def scanned(tmp_path, content, name="log.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    scan = CsvInspection(Options.parse({"items": "item", **options}))
    return scan, scan.look_at(location(tmp_path / name))


@pytest.mark.parametrize(
    ("text", "delimiter", "names", "above"),
    [
        ("t,item\n1,a\n", ",", ("t", "item"), 1),
        ("t;item\n1,5;a,b\n2,5;c,d\n", ";", ("t", "item"), 1),
        ("t\titem\n1\ta, b\n", "\t", ("t", "item"), 1),
        ("t|item\r1|a\r", "|", ("t", "item"), 1),
        ('\ufeff"t", " Item "\r\n1, a\r\n', ",", ("t", "Item"), 1),
        ("sep=:\nt:item\n1:a\n", ":", ("t", "item"), 2),
        ("Sales, by day\n\nt;item\n1;a\n", ";", ("t", "item"), 2),
        ("Item,,\nMade,today,\n,,\nt,item,n\n1,a,2\n2,b,3\n", ",", ("t", "item", "n"), 3),
        ("t,item\n1,a,\n2,b,\n", ",", ("t", "item", ""), 1),
        ("t,item,\n1,a\n", ",", ("t", "item"), 1),
        (",item\n0,a\n", ",", ("", "item"), 1),
        ("item\na;b\nc;d\n", ",", ("item",), 1),
        ("t,item\n", ",", ("t", "item"), 1),
        ("\n\n", ",", (), 0),
    ],
)
def test_layouts(tmp_path, text, delimiter, names, above):
    layout = scanned(tmp_path, text)[1].layout
    assert (layout.dialect.delimiter, layout.names, len(layout.above)) == (delimiter, names, above)


def test_a_title_is_found_when_no_column_is_asked_for(tmp_path):
    assert scanned(tmp_path, "Tree,\nchild,parent\na,b\n", items=None)[1].layout.names == ("child", "parent")


def test_given_columns_leave_the_first_row_as_data(tmp_path):
    assert scanned(tmp_path, "1;a\n2;b\n", columns=["t", "item"])[0].sample == {"item": {"a", "b"}}


@pytest.mark.parametrize(
    ("text", "multiline"),
    [
        ('t,item\n1,"a\nb"\n', True),
        ('t,item\n1,"a, ""b"""\n', False),
        ('t,item\n1,12" pizza\n2,9" pie\n', False),
        ('a,item,b\n12" x,"y\nz",9" w\n', True),
        ('t,item\n1,"a""\n"\n', True),
    ],
)
def test_only_files_with_quoted_line_breaks_lose_splitting(tmp_path, text, multiline):
    assert scanned(tmp_path, text)[1].multiline == multiline


def test_a_line_break_past_the_sample_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(inspection, "HEAD", 20)
    monkeypatch.setattr(inspection, "SAMPLED", 20)
    monkeypatch.setattr(inspection, "CHUNK", 1)
    scan, reading = scanned(tmp_path, "t,item\n" + "1,a\n" * 50 + '2,"b\n\n\nc\nd"\n')
    assert reading.multiline and not scan.sampled_all
    with pytest.raises(IntertxError, match="Line 52 of"):
        scanned(tmp_path, "t,item\n" + "1,a\n" * 50 + '2,"b\n3,c\n')


@pytest.mark.parametrize(
    ("row", "commas"), [('"a",1,"b"', False), ('a,1,"b, c"', False), ('a,"1,234",b', True), ("a;,5;b", True)]
)
def test_commas_in_numbers_are_noticed(tmp_path, row, commas):
    header = "item;n;m" if ";" in row else "item,n,m"
    assert scanned(tmp_path, f"{header}\n{row}\n")[0].commas == commas


def test_a_failure_that_a_retry_may_cure_is_not_bad_input(tmp_path, monkeypatch):
    def time_out(_):
        raise TimeoutError

    monkeypatch.setattr(type(location(tmp_path)), "open", time_out)
    with pytest.raises(TimeoutError):
        scanned(tmp_path, "item\n")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("t,item\n1,a\n2,b,c\n3,d\n", {}, "'2,b,c' in .*log.csv .1 such row"),
        ("t,item\n1,a\n2\n3,d\n", {}, "'2' in .*2 fields"),
        ('t,item\n1,"a\n2,b\n3,"c"\n', {}, "Line 2 of .* opens a quote"),
        ('t,item\n1,a\n2,"b', {}, "Line 3 of .* opens a quote"),
        ("t,item\n1,café\n".encode("cp1252"), {}, r"caf\\xe9.* is not UTF-8.*encoding"),
        ("t,item\n1,a\n".encode("utf-16-le"), {}, "is not text in UTF-8"),
        ("t,item\n", {"encoding": "klingon"}, "encoding is 'klingon'"),
        ("t,item\n", {"delimiter": "::"}, "delimiter is '::'"),
        ("1,a,x\n", {"columns": ["t", "item"]}, "columns has 2 names .* 3 fields"),
        (b"PK\x03\x04....", {}, "workbook"),
        (gzip.compress(b"t,item\n"), {}, "End it with .gz"),
        (gzip.compress(b"t,item\n1,a\n")[:-6], {"name": "log.csv.gz"}, "cannot be read"),
        ("t,item\n", {"name": "log.csv.gz"}, "cannot be read"),
        ("t,item\n", {"name": "log.csv.bz2"}, "cannot be read"),
    ],
)
def test_refusals(tmp_path, content, options, message):
    with pytest.raises(IntertxError, match=message):
        scanned(tmp_path, content, **options)
