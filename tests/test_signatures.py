"""What `help`, editors and type checkers see of the Python interface."""

import inspect
import re
import runpy
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import intertx_spark as itx
from intertx_spark.options import Options

ROOT = Path(__file__).parents[1]
PROGRAM = """\
import intertx_spark as itx
from intertx_spark.synthetic import generate
from pyspark.sql import SparkSession
model = itx.mine("a.csv", items="x", series=["a", "b"], min_support="1%", bins={"w": [8, 15]}, min_lead="any")
model.evaluated("b.csv", max_tested=1).predict("b.csv", where="x > 1").count()
itx.mine("a.csv", min_suport=0.1)  # call-arg
itx.inspect("a.csv", maxspan=1.5)  # arg-type
itx.mine("a.csv", holes="skipp")  # arg-type
model.evaluate("b.csv", maxspan=2)  # call-arg
itx.load("out").predict("b.csv", max_tested=1)  # call-arg
generate(SparkSession.builder.getOrCreate(), sed=1)  # call-arg
itx.compare(model, "out").count()
itx.compare(model, 3)  # arg-type
itx.mien  # attr-defined
"""


def test_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "scripts" / "write_options_page.py"))["generated_files"]()
    stale = [str(path) for path, text in generated.items() if path.read_text() != text]
    assert not stale, "Run scripts/write_options_page.py"


@pytest.mark.parametrize("name", ["mine", "inspect"])
def test_help_shows_every_option(name):
    assert name in dir(itx)
    function = getattr(itx, name)
    parameters = inspect.signature(function).parameters
    assert list(parameters) == ["source", "spark", "progress", *(declared.name for declared in fields(Options))]
    assert (parameters["min_confidence"].default, parameters["top_k"].annotation) == (0.5, "int | None")
    for declared in fields(Options):
        assert declared.metadata["help"] in " ".join(function.__doc__.split())


def test_an_unknown_keyword_gets_a_suggestion():
    with pytest.raises(itx.IntertxError, match="Did you mean 'min_support'"):
        itx.mine("a.csv", min_suport=0.1)


def test_mypy_flags_wrong_options_and_no_others(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", str(tmp_path / "program.py")]
    output = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout
    expected = [(str(at), line.split("# ")[1]) for at, line in enumerate(PROGRAM.splitlines(), 1) if "#" in line]
    assert re.findall(r"program\.py:(\d+): error: .*\[([\w-]+)\]", output) == expected, output
    assert (ROOT / "intertx_spark" / "py.typed").exists()


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, intertx_spark; dir(intertx_spark); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT).stdout
    assert not {"pyspark", "numba", "numpy", "intertx_spark.options"} & set(loaded.split())
