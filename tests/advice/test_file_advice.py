"""Messages on files: what one says to do reads the values that were written, or saves without harm."""

import gzip

import pytest

from intertx_spark.options import Options
from intertx_spark.readers.sources import read
from intertx_spark.storage.folders import open_result
from tests.storage.editions import loaded_edition, save_edition
from tests.support.advice import refusal

TEA = b"i\ntea\n"
JSON = b'[\n{"i": "tea"}\n]'


def values(spark, folder, files, path="", **options):
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    table = read(spark, folder / path, Options.parse({"items": "i"} | options), None)
    return [row[0] for row in table.frame.select(*table.options.items, *table.options.bins).collect()]


# The files and options, the advice, what it changes, and the values then.
READING = [
    ({"files": {"a.csv": TEA}, "path": "b.csv"}, "Did you mean 'a.csv'", {"path": "a.csv"}, ["tea"]),
    ({"files": {"_a.csv": TEA}, "path": "_a.csv"}, "Rename it", {"files": {"a.csv": TEA}, "path": "a.csv"}, ["tea"]),
    ({"files": {"a.csv": TEA, "b.json": JSON}}, "such as '*.csv'", {"path": "*.csv"}, ["tea"]),
    ({"files": {"a.csv": TEA, "b.dat": TEA}}, "one format for all", {"format": "csv"}, ["tea", "tea"]),
    ({"files": {"a.csv": gzip.compress(TEA)}}, "End it with .gz", {"files": {"a.csv.gz": gzip.compress(TEA)}}, ["tea"]),
    ({"files": {"a.csv": b"i\ncaf\xe9\n"}}, "--encoding cp1252", {"encoding": "cp1252"}, ["caf\xe9"]),
    ({"files": {"a.csv": TEA}, "encoding": "excel"}, "such as UTF-8", {"encoding": "UTF-8"}, ["tea"]),
    ({"files": {"a.csv": b"i\tn\ntea\t1\n"}, "delimiter": "tabs"}, "the word tab", {"delimiter": "tab"}, ["tea"]),
    ({"files": {"a.csv": b"tea,1\n"}, "columns": "i"}, "a name for each", {"columns": ["i", "n"]}, ["tea"]),
    ({"files": {"a.csv": b"item\ntea\n"}, "items": "itme"}, "Did you mean 'item'", {"items": "item"}, ["tea"]),
    (
        {"files": {"a.csv": b'i\n"tea\njam\n'}},
        "a quote inside quotes twice",
        {"files": {"a.csv": b'i\n"""tea"\n'}},
        ['"tea'],
    ),
    ({"files": {"a.json": JSON}}, "multiLine=true", {"reader_options": "multiLine=true"}, ["tea"]),
    (
        {"files": {"a.csv": b'n\n"1,200"\n'}, "items": None, "bins": "n=1"},
        "decimal=.",
        {"reader_options": "decimal=."},
        [1200],
    ),
    (
        {"files": {"a.csv": b'n\n"1,200"\n'}, "items": None, "bins": "n=1"},
        "decimal=,",
        {"reader_options": "decimal=,"},
        [1.2],
    ),
]


@pytest.mark.parametrize(("given", "advice", "way", "expected"), READING)
def test_reading(spark, tmp_path, given, advice, way, expected):
    assert advice in refusal(values, spark, tmp_path / "before", **given)
    assert values(spark, tmp_path / "after", **given | way) == expected


def test_a_result_is_replaced_as_advised(tmp_path):
    save_edition(tmp_path, 1)
    assert "overwrite=True" in refusal(save_edition, tmp_path, 2, overwrite=False)
    (tmp_path / "only2.txt").write_text("mine")
    assert "Move that away" in refusal(save_edition, tmp_path, 2, overwrite=True)
    (tmp_path / "only2.txt").rename(tmp_path / "kept.txt")
    save_edition(tmp_path, 2, overwrite=True)
    assert (loaded_edition(tmp_path), (tmp_path / "kept.txt").read_text()) == (2, "mine")


@pytest.mark.parametrize("taken", ["", "notes.txt"])
def test_a_new_or_empty_folder_takes_the_result(tmp_path, taken):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "empty").mkdir()
    assert "Give a new or empty folder" in refusal(save_edition, tmp_path / taken, 1)
    assert "Give the output folder of a run" in refusal(open_result, tmp_path / taken)
    for name in "new", "empty":
        save_edition(tmp_path / name, 1)
        assert loaded_edition(tmp_path / name) == 1
