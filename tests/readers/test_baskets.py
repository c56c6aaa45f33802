"""Baskets in the layouts that people have."""

from pathlib import Path

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.prepare.rows import prepare

FILES = Path(__file__).parent / "basket_files"


def source_of(tmp_path, source):
    if not isinstance(source, str):
        return source
    if "\n" not in source and "\r" not in source:
        return FILES / source
    (tmp_path / "input.txt").write_bytes(source.encode())
    return tmp_path / "input.txt"


def baskets(spark, source, options):
    rows = prepare(spark, source, Options.parse(options)).rows().collect()
    assert not any(row.asDict().get("faulty") for row in rows)
    return ["+".join(sorted({str(item).strip() for item in row["items"] or [] if item} - {""})) for row in rows]


BASKETS, SPLIT = {"format": "baskets"}, {"items": "p", "item_separator": ","}
CROSSTAB = pd.crosstab(pd.Series([7, 7, 7, 8], name="order"), pd.Series(["tea", "tea", "jam", "tea"], name="item"))


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ("wide.csv", {"items": "ITEM*"}, ["bun+jam+tea", "jam+tea", "bun", "jam+tea"]),
        (
            "joined.csv",
            {"items": "products", "item_separator": ","},
            ["bun+jam+tea", "jam+tea", "jam+tea", "bun+tea", "bun"],
        ),
        ("onehot_empty_basket.csv", {"flags": "*"}, ["jam+tea", "tea", "", "jam+tea"]),
        (
            "onehot_with_class.csv",
            {"flags": "*", "categories": "total"},
            ["jam+tea+total=high", "tea+total=low", "jam+total=low", "jam+tea+total=high"],
        ),
        ("quantities.csv", {"basket": "order", "flags": "*"}, ["jam+tea", "tea", "", "jam+tea"]),
        ("spmf_named.txt", {"format": "fimi"}, ["1+2", "1", "1+2", "1+2"]),
        ("# a note, here\n1 2\n% another\n3\n", {"format": "fimi"}, ["1+2", "3"]),
        ("#sale tea\njam\n", {"format": "fimi"}, ["#sale+tea", "jam"]),
        ('\ufeffa b; 1,5 l;;\r\n;"c;""d""" ;12" e\r\n;;\r\n', BASKETS, ["1,5 l+a b", '12" e+c;"d"', ""]),
        ("sep=;\na;b\n \nc\n\n\n", BASKETS, ["a+b", "c"]),
        ("Till export\n\na,b\n\nc\n", BASKETS | {"where": "line > 2"}, ["a+b", "c"]),
        ("Till export\na,b\n", BASKETS | {"where": "not array_contains(items, 'Till export')"}, ["a+b"]),
        ("Till 7\n1 2\n3\n1\n", BASKETS | {"where": "forall(items, x -> x rlike '^[-0-9]+$')"}, ["1+2", "3", "1"]),
        ("a\n1\n2\n3\n", BASKETS | {"where": "true"}, ["a", "1", "2", "3"]),
        ('id,p\nno.,list\n1,"a,b"\n', SPLIT | {"where": "p != 'list'"}, ["a+b"]),
        ("a b\tc\rd\r", BASKETS, ["a b+c", "d"]),
        ('a,1 "b c"\n', BASKETS | {"delimiter": "space"}, ["a,1+b c"]),
        ('id;i1;i2;i3\r\n1;a;b;c\r\n2;"a;b"\r\n3\r\n', {"items": "i*", "basket": "id"}, ["a+b+c", "a;b", ""]),
        ("a;b\nt;?\n0,5;NaN\n-1;2\n", {"flags": "*"}, ["a", "a", "b"]),
        (
            pd.DataFrame({"p": ["['a, b', \"c's\"]", '["d","e\\""]', "[]", None, "[1, 2]", "(x) y,z", "('f',)"]}),
            SPLIT,
            ["a, b+c's", 'd+e"', "", "", "1+2", "(x) y+z", "f"],
        ),
        (pd.DataFrame({"p": [["a|b", None]], "q": [3]}), {"items": "*", "item_separator": "|"}, ["3+a+b"]),
        (CROSSTAB, {"flags": "*"}, ["jam+tea", "tea"]),
    ],
)
def test_layouts(spark, tmp_path, source, options, expected):
    assert baskets(spark, source_of(tmp_path, source), options) == expected


@pytest.mark.parametrize(
    ("source", "options", "total", "expected"),
    [
        ("ragged.csv", BASKETS, 4, {"green tea": 3, "plum jam": 3, "rye bread": 2, "green tea+plum jam": 3}),
        ("nbsp.csv", {"time": "day", "items": "event"}, 4, {"Link down": 4}),
        (
            "joined.csv",
            {"derive": "i=split(products,',')", "items": "i"},
            5,
            {"tea": 4, "jam": 3, "bun": 3, "jam+tea": 3, "bun+tea": 2},
        ),
    ],
)
def test_counts(spark, source, options, total, expected):
    with itx.mine(FILES / source, min_count=2, rules=False, **options) as model:
        found = {"+".join(sorted(each.item for each in row["items"])): row.freq for row in model.itemsets.collect()}
        assert (model.summary["transactions"], found) == (total, expected)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("ragged.csv", {}, "--format baskets"),
        ("ragged.csv", {"format": "fimi", "delimiter": ","}, "--format baskets"),
        ("milk,long life bakery product\n", {"format": "fimi"}, "--format baskets"),
        ("milk\tlong life bakery product\n", {"format": "fimi"}, "--format baskets"),
        ("tea,jam,\njam,,\nbun,tea,jam\n", {"items": "*"}, "--format baskets"),
        ("joined.csv", {"items": "products"}, "--item-separator ','"),
        ("joined.csv", {"items": "products", "basket": "receipt"}, "--item-separator ','"),
        ("spmf_sequences.txt", {"format": "fimi"}, "SPMF's sequence format"),
        ("Till 7\n1 2\n3\n1\n", BASKETS, "'Till 7', which seems to be a title"),
        ("shop.arff", {"flags": "*"}, "ARFF"),
        ("shop.arff", {"format": "fimi"}, "ARFF"),
        ('a,"b\nc"\n', BASKETS, "leaves a quote open"),
        ("i1,i2\na,b,c\n", {"items": "i*"}, "does not have the 2 fields"),
        ("ragged.csv", BASKETS | {"columns": "a"}, "no columns to name"),
        ("ragged.csv", BASKETS | {"reader_options": {"header": "true"}}, "cannot honour"),
        ('{"a": 1}\n', {"format": "json", "items": "a", "delimiter": ";"}, "cannot honour"),
        ("wide.csv", {"categories": "*", "item_separator": ","}, "only splits the cells of items"),
    ],
)
def test_refusals_name_the_way_out(spark, tmp_path, source, options, message):
    with pytest.raises(IntertxError, match=message):
        itx.mine(source_of(tmp_path, source), min_count=1, **options)


@pytest.mark.parametrize("option", ["items", "categories", "flags"])
@pytest.mark.parametrize("encoding", ["UTF-8", "cp1252"])
def test_the_plan_renames_no_fields_above_their_filter(spark, tmp_path, option, encoding):
    """If it does, each column doubles the work of Spark's planner."""
    data = prepare(spark, source_of(tmp_path, "a,b,c\n1,1,\n"), Options.parse({option: "*", "encoding": encoding}))
    plan = data.rows()._jdf.queryExecution().optimizedPlan().toString()
    assert "concat_ws" in plan and "AS __intertx_0#" not in plan


@pytest.mark.parametrize("options", [{"items": "item*"}, {"flags": "*"}])
def test_an_empty_file_with_a_wildcard(spark, tmp_path, options):
    (tmp_path / "empty.csv").touch()
    with itx.mine(tmp_path / "empty.csv", min_count=1, **options) as model:
        assert model.summary["transactions"] == 0


def test_a_delimiter_keeps_the_format_of_a_baskets_file(spark, tmp_path):
    (file := tmp_path / "shop.baskets").write_text("a:b\nc\n")
    assert baskets(spark, file, {"delimiter": ":"}) == ["a+b", "c"]
