"""Messages on outputs and on a model's rules: what one says to do writes the file, or finds the rule."""

import re

import pytest

from intertx_spark.fs.local import LocalLocation
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.model.explaining import find_rule
from intertx_spark.storage.single_files import check_file, replacing
from tests.storage.editions import loaded_edition, save_edition
from tests.support.advice import refusal
from tests.support.in_memory import mine_rows


@pytest.mark.parametrize(
    ("name", "advice", "then", "overwrite"),
    [
        ("summary.json", "Give another file", "other.json", False),
        ("", "Give a file's name", "rules.csv", False),
        ("report.html", "Replace it with --overwrite", "report.html", True),
        ("report.html", "or give another name", "second.html", False),
    ],
)
def test_a_file_is_written_beside_a_result(tmp_path, name, advice, then, overwrite):
    saved = save_edition(tmp_path, 1)
    assert advice in refusal(check_file, LocalLocation(tmp_path / name), saved, False)
    check_file(file := LocalLocation(tmp_path / then), saved, overwrite)
    with replacing(file) as stream:
        stream.write(b"new")
    assert (tmp_path / then).read_bytes() == b"new"
    assert (tmp_path / "summary.json").exists() and (overwrite or loaded_edition(tmp_path) == 1)


@pytest.mark.parametrize("typed", ["tea => jam", "tea@0 => jam@5", "Tea@0 => jem@1"])
def test_the_rule_that_is_offered_is_the_one_meant(typed):
    rows = [(0, (t,), ["jam" if t % 2 else "tea"]) for t in range(8)]
    job, result = mine_rows(rows, {"maxspan": 1, "min_count": 2})
    rules = RuleSet.of(result.dictionary, result.rules, job.window)
    offered = re.search("Did you mean '(.*?)'", refusal(find_rule, rules, typed, job.options))[1]
    assert (offered, find_rule(rules, offered, job.options).column("freq").tolist()) == ("tea@0 => jam@1", [4])
