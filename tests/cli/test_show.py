"""`show` and `report`, on results that are saved without Spark."""

import fcntl
import json
import logging
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from intertx_spark.errors import IntertxError
from intertx_spark.model import query
from intertx_spark.report.replacing import replace_report
from intertx_spark.storage import folders

ITEMS = ["a,b", 'say "x"', "two\r\nlines", "=1+1", "+1", "-1", "@a", "\tb", "'c", "007", "NA", "雨;\\", " =2"]


@pytest.fixture
def rules(intertx, monkeypatch):
    monkeypatch.setattr("intertx_spark.storage.writing._ROW_GROUP_ROWS", 4)
    monkeypatch.setattr(query, "BATCH_ROWS", 5)
    rows = [
        {
            "rule": f"{item}@0 => y@{n % 3}",
            "antecedent": [{"item": item, "lag": 0}],
            "consequent": [{"item": "y", "lag": n % 3}],
            "lead": n % 3,
            "freq": n + 1,
            "antecedent_freq": 14,
            "confidence": (n + 1) / 14,
            "consequent_support": 0.1,
            "baseline": None if n == 12 else 0.9 if n == 11 else 0.1,
            "lift": (n * 5 % 13) / 7,
        }
        for n, item in enumerate(ITEMS)
    ]
    labels = pa.table({"item": ["007"], "label": ["Bond"]})
    summary = {"rules": len(rows), "options": {"time": "t", "maxspan": 2}, "clock": None}
    folders.save("out", None, {"rules": pa.Table.from_pylist(rows), "labels": labels}, summary, False)
    return rows


def read_csv(name):
    frame = pd.read_csv(name, float_precision="round_trip")
    frame = frame.astype(object).where(frame.notna(), None)
    frame["rule"] = frame["rule"].str.removeprefix("'")
    frame[["antecedent", "consequent"]] = frame[["antecedent", "consequent"]].map(json.loads)
    return frame.to_dict("records")


READERS = {
    "r.csv": read_csv,
    "r.jsonl": lambda name: [json.loads(line) for line in Path(name).read_bytes().splitlines()],
    "r.parquet": lambda name: pq.read_table(name).to_pylist(),
}


@pytest.mark.parametrize("name", READERS)
def test_an_export_reloads_exactly_and_in_order(intertx, rules, name):
    assert intertx("show", "out", "--sort", "lift", "-o", name).status == 0
    found = [{key: row[key] for key in rules[0]} for row in READERS[name](name)]
    assert found == sorted(rules, key=lambda rule: -rule["lift"])
    assert "--overwrite" in intertx("show", "out", "-o", name).err
    assert intertx("show", "out", "--min-lift", "9", "-o", name, "--overwrite").status == 0
    assert READERS[name](name) == []


def test_no_csv_cell_starts_a_formula(intertx, rules):
    intertx("show", "out", "-o", "r.csv")
    assert not pd.read_csv("r.csv")["rule"].str.match(r"[=+\-@\s]").any()


@pytest.mark.parametrize(
    ("flags", "freqs"),
    [
        (["--limit", "3"], [11, 10, 9]),
        (["--min-confidence", "0.75"], [11, 12, 13]),
        (["--sort", "freq", "--ascending", "--limit", "2"], [1, 2]),
        (["--consequent", "y@2", "--min-confidence", "50%"], [9, 12]),
        (["--antecedent", "*1", "--antecedent", "Bond", "--max-lead", "1"], [10, 5, 4]),
        (["--require", "@a@0", "--require", "*a"], [7]),
    ],
)
def test_filters_and_orders(intertx, rules, flags, freqs):
    assert intertx("show", "out", *flags, "-o", "r.parquet").status == 0
    assert pq.read_table("r.parquet")["freq"].to_pylist() == freqs


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max-q", "0.05"], "intertx evaluate"),
        (["--sort", "rule"], "no numeric column"),
        (["--min-confidence", "50"], "from 0 to 1"),
        (["-o", "r.xlsx"], "names no format"),
        (["-o", "out/rules/r.parquet", "--overwrite"], "would damage"),
    ],
)
def test_refusals(intertx, rules, flags, message):
    result = intertx("show", "out", *flags)
    assert (result.status, message in result.err) == (2, True)


def test_show_uses_display_names_and_imports_neither_spark_nor_numba(rules):
    code = "import sys; from intertx_spark.cli.main import main; main(['show', 'out']); print(sorted(sys.modules))"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "If Bond, expect y in the same step." in out
    assert "'pyspark'" not in out
    assert "'numba'" not in out


def test_a_report_joins_the_manifest_and_spares_a_users_file(rules):
    saved = folders.open_result("out")
    Path("out/report.html").write_text("mine")
    with pytest.raises(IntertxError, match="already exists"):
        replace_report(saved, b"new", overwrite=False)
    replace_report(saved, b"new", overwrite=True)
    assert Path("out/report.html").read_bytes() == b"new"
    assert folders.open_result("out").manifest == replace(saved.manifest, extras=["report.html"])


def test_a_command_that_waits_for_a_lock_says_so(intertx, rules, monkeypatch):
    def taken_at_first(file, operation):
        if operation & fcntl.LOCK_NB:
            raise BlockingIOError

    monkeypatch.setattr(fcntl, "flock", taken_at_first)
    monkeypatch.setattr("intertx_spark.report.render", lambda *_: b"page")
    monkeypatch.setattr(logging.root.manager, "disable", logging.CRITICAL)  # as in a local session
    result = intertx("report", "out")
    assert (result.status, result.err) == (0, f"Waiting for another run to finish saving to {Path('out').resolve()}\n")


def test_links_come_after_the_filters_with_the_most_extra_hits_first(intertx, rules):
    assert intertx("show", "out", "--links", "--min-confidence", "0.6", "-o", "l.parquet").status == 0
    found = pq.read_table("l.parquet").to_pydict()
    assert (found["source"], set(found["target"])) == (["NA", "Bond", "'c", "雨;\\"], {"y"})
    assert found["extra_hits"] == pytest.approx([9.6, 8.6, 7.6, -0.6])
    printed = intertx("show", "out", "--links", "--limit", "1").out
    assert "make 12 links" in printed
    assert "9.6    11         79%       10%  NA@0 => y@1" in printed
    assert "make 0 links." in intertx("show", "out", "--links", "--min-lift", "9").out
