"""Hierarchies from a table with a column for each level."""

import pandas as pd
import pyarrow as pa
import pytest

import intertx_spark as itx
from intertx_spark.errors import IntertxError
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.readers.product_list import product_links

LEVELS = ["product", "category", "department"]
ROWS = [
    ("BUTTER", "BUTTER", "DAIRY"),
    ("kefir", "OTHER", "DAIRY"),
    ("bun", "OTHER", "BAKERY"),
    ("rye", None, " BAKERY"),
]


def mined_as(item, rows=ROWS, **options):
    nodes, _, mined, _ = Hierarchy(product_links(rows, LEVELS), **options).expand(pa.array([item]))
    return set(nodes.take(mined).to_pylist())


@pytest.mark.parametrize(
    ("item", "options", "nodes"),
    [
        ("BUTTER", {}, {"BUTTER", "BUTTER (category)", "DAIRY"}),
        ("BUTTER", {"level": 2}, {"BUTTER"}),
        ("BUTTER", {"under": ("BUTTER",)}, {"BUTTER"}),
        ("bun", {}, {"bun", "OTHER (category in BAKERY)", "BAKERY"}),
        ("bun", {"under": ("BAKERY",)}, {"bun", "OTHER"}),
        ("bun", {"under": ("OTHER (category in DAIRY)",)}, set()),
        ("rye", {}, {"rye", "BAKERY"}),
        ("DAIRY", {}, {"DAIRY (unlisted)"}),
        ("soap", {"rows": []}, {"soap"}),
    ],
)
def test_equal_names_stay_apart_and_are_qualified_only_in_a_clash(item, options, nodes):
    assert mined_as(item, **options) == nodes


def test_under_lists_the_parents_that_share_a_name():
    with pytest.raises(IntertxError, match=r"OTHER \(category in BAKERY\).*OTHER \(category in DAIRY\)"):
        mined_as("bun", under=("OTHER",))


def test_a_category_does_not_get_the_label_of_a_product_with_its_number():
    hierarchy = Hierarchy(product_links([("1", "2", "9"), ("2", "1", "9")], LEVELS), level=2)
    assert not len(hierarchy.labels_of(pa.array([1, 2]), pa.table({"item": ["1"], "label": ["milk"]})))


def test_labels_templates_saving_and_predicting(spark, tmp_path):
    (tmp_path / "list.csv").write_text("SKU,Name,Shelf,Aisle\n1,Salted,BUTTER,BUTTER\n2,LOAVES,LOAVES,BAKERY\n")
    sales = pd.DataFrame({"day": range(8), "sku": [1, 2] * 4})
    listed = {"hierarchy": tmp_path / "list.csv", "hierarchy_columns": ["sku", "shelf", "aisle"], "label": "name"}
    options = {"maxspan": 1, "min_count": 4, "max_length": 2, "antecedent": ["BUTTER (Shelf)", "1"], "min_lead": 1}
    itx.mine(sales, time="day", items="sku", **options, **listed).save(tmp_path / "model")
    model = itx.load(tmp_path / "model")
    followers = {"2": "LOAVES (2)", "LOAVES": "LOAVES", "BAKERY": "BAKERY"}
    expected = {f"{x}@0 => {y}@1" for x in ("Salted", "BUTTER (Shelf)") for y in followers.values()}
    assert {row.rule for row in model.rules.collect()} == expected
    forecasts = model.predict(sales[:1]).collect()
    assert {row.item for row in forecasts} == set(followers)
    assert {row.rule for row in forecasts} <= expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hierarchy_columns": LEVELS}, "hierarchy_columns needs hierarchy"),
        ({"hierarchy": {"a": "b"}, "hierarchy_columns": LEVELS}, "is a mapping"),
        ({"hierarchy": pd.DataFrame(ROWS, columns=LEVELS), "label": "product"}, "levels in hierarchy_columns"),
        ({"hierarchy": {"BUTTER": "BUTTER"}}, "cycle.*hierarchy_columns"),
        ({"hierarchy": pd.DataFrame(ROWS, columns=LEVELS), "hierarchy_columns": "product"}, "two or more"),
        ({"hierarchy": pd.DataFrame(ROWS, columns=LEVELS), "hierarchy_columns": ["product", "aisle"]}, "'aisle'"),
        (
            {"hierarchy": pd.DataFrame(ROWS, columns=LEVELS), "hierarchy_columns": LEVELS[::-1]},
            "leaf first: product, category, department",
        ),
    ],
)
def test_errors_name_the_option(spark, options, message):
    with pytest.raises(IntertxError, match=message):
        itx.mine(pd.DataFrame({"item": ["bun"]}), items="item", min_count=1, **options)
