"""The same content, saved in another way, gives the same values."""

import json

import pytest

from intertx_spark.options import Options
from intertx_spark.readers.sources import read
from intertx_spark.readers.types.numerals import marks

APART, JOINED = "cafe\u0301", "caf\u00e9"


def values(spark, file, text, *columns, **options):
    file.write_text(text, encoding="utf-8")
    table = read(spark, file, Options.parse(options))
    return [tuple(row) for row in table.frame.select(*columns).collect()]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_keys_in_text_files_have_one_spelling(spark, tmp_path, name):
    keys = [APART, JOINED]
    lines = ["shop", *keys] if name == "a.csv" else [json.dumps({"shop": key}) for key in keys]
    assert values(spark, tmp_path / name, "\n".join(lines), "shop", basket="shop") == [(JOINED,), (JOINED,)]


def test_prices_with_currency_signs(spark, tmp_path):
    text = "us;de\n$1,234.50;1.234,50\u00a0€\n-$2.25;-2,25 €\n$-3;€ 3\n"
    found = values(spark, tmp_path / "p.csv", text, "us", "de", bins={"*": [0]})
    assert found == [(1234.5, 1234.5), (-2.25, -2.25), (-3, 3)]


@pytest.mark.parametrize("text", ["$", "$5$", "-$-5", "5$5", "$5k", "$inf"])
def test_other_text_with_a_currency_sign_is_no_number(text):
    assert not marks(text)
