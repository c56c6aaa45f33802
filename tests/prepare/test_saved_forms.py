"""The same content, saved in another way, gives the same values."""

import json

import pytest

from intertx_spark.options import Options
from intertx_spark.prepare.numerals import marks
from intertx_spark.prepare.sources import read

APART, JOINED = "cafe\u0301", "caf\u00e9"


def values(spark, file, text, *columns, **options):
    file.write_text(text, encoding="utf-8")
    table = read(spark, file, Options.parse(options, check=False))
    return [tuple(row) for row in table.frame.select(*columns).collect()]


def test_accents_are_joined_in_json(spark, tmp_path):
    records = [{"one": APART, "many": [APART, "b"]}, {"one": None, "many": []}, {"one": JOINED, "many": None}]
    found = values(spark, tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)), "one", "many", items="many")
    assert found == [(JOINED, [JOINED, "b"]), (None, []), (JOINED, None)]


def test_accents_are_joined_in_basket_text(spark, tmp_path):
    found = values(spark, tmp_path / "a.dat", f"{APART} b\n\n{JOINED}\n", "line", "items", maxspan=1)
    assert sorted(found) == [(1, [JOINED, "b"]), (2, []), (3, [JOINED])]


def test_prices_with_currency_signs(spark, tmp_path):
    text = "us;de\n$1,234.50;1.234,50\u00a0€\n-$2.25;-2,25 €\n$-3;€ 3\n"
    found = values(spark, tmp_path / "p.csv", text, "us", "de", bins={"*": [0]})
    assert found == [(1234.5, 1234.5), (-2.25, -2.25), (-3, 3)]


@pytest.mark.parametrize("text", ["$", "$5$", "-$-5", "5$5", "$5k", "$inf"])
def test_other_text_with_a_currency_sign_is_no_number(text):
    assert not marks(text)
