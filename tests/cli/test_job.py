"""From flags and a job file to a job. None of this starts Spark."""

import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from intertx_spark.cli.commands import mine
from intertx_spark.cli.job import make_job, read_job_file
from intertx_spark.errors import RunFailure
from intertx_spark.options import Options

ROOT = Path(__file__).parents[2]
FILE = 'input = "a.csv"\noutput = "out"\nitems = "event"\ntime = "day"\nmin_support = 0.1\n'


@pytest.fixture
def job_of(intertx, monkeypatch):
    def run(toml, *flags):
        jobs = []
        monkeypatch.setattr(mine, "run_job", lambda job, *_: jobs.append(job))
        Path("job.toml").write_text(toml, encoding="utf-8")
        result = intertx("mine", "--config", "job.toml", *flags)
        assert (result.status, result.err) == (0, "")
        return jobs[0], Options.parse(jobs[0].options)

    return run


def test_flags_that_were_not_typed_leave_the_file_alone(job_of):
    job, options = job_of("\ufeff" + FILE + "overwrite = true\nrules = false\nmaxspan = 3")
    assert (job.inputs, job.output, job.overwrite) == (["a.csv"], "out", True)
    assert options == Options(items=("event",), time="day", min_support=0.1, rules=False, maxspan=3)


def test_a_flag_beats_the_file(job_of):
    toml = FILE + "overwrite = true\nrules = false\nseries = 'x'\nmaxspan = 3"
    flags = "b.csv c.csv -o new --no-overwrite --rules --no-repeats --series y --series z --maxspan 0"
    job, options = job_of(toml, *flags.split())
    assert (job.inputs, job.output, job.overwrite) == (["b.csv", "c.csv"], "new", False)
    assert (options.rules, options.repeats, options.series, options.maxspan) == (True, False, ("y", "z"), 0)


def test_a_flag_displaces_its_alternative(job_of):
    job, options = job_of(FILE, "--min-count", "5", "--table", "t")
    assert (options.min_support, options.min_count, job.inputs) == (None, 5, [])
    _, options = job_of(FILE + "period = '1mo'\nhalf_life = 3", "--weights", "1,2")
    assert (options.half_life, options.weights) == (None, (1, 2))


def test_a_flag_replaces_one_entry_of_a_table(job_of):
    _, options = job_of(FILE + "[derive]\na = '1'\nb = 'a + 1'", "--derive", "a=x == 2", "--derive", "c=3")
    assert list(options.derive.items()) == [("a", "x == 2"), ("b", "a + 1"), ("c", "3")]


@pytest.mark.parametrize(
    ("toml", "flags", "message"),
    [
        (FILE, ["--min-support", "7"], "min_support must be above 0"),
        (FILE, ["--min-support", "1%", "--min-count", "2"], "both given"),
        (FILE, ["--half-life", "2"], "half_life needs period"),
        (FILE, ["--min-suport", "1"], "--min-support"),
        (FILE, ["x.csv", "--table", "t"], "input files are given too"),
        (FILE + "overwrite = 'no'", [], "overwrite must be true or false"),
        (FILE + "max-length = 2", [], "Did you mean 'max_length'"),
        (FILE + "maxspan =", [], "not valid TOML"),
        (FILE, ["--config", "absent.toml"], "absent.toml cannot be read"),
        ("input = 3", [], "input must be a path"),
        ("min_count = 1", [], "nothing to read"),
        ("", ["a.csv", "-o", "out"], "Give min_support"),
        ("", ["a.csv", "-o", "out"], "or top_k (a number of rules). To choose a threshold, run inspect"),
        ("", ["a.csv", "--min-count", "1"], "Give --output"),
    ],
)
def test_bad_jobs_are_refused_before_spark_starts(intertx, monkeypatch, toml, flags, message):
    monkeypatch.setattr(mine, "spark_session", lambda *_, **__: pytest.fail("Spark was started"))
    Path("job.toml").write_text(toml)
    result = intertx("mine", "--config", "job.toml", *flags)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (RunFailure("lost executor"), 1, "Error: lost executor"),
        (OSError("full: s3a://me:secret@bucket/out"), 1, "bucket/out"),
    ],
)
def test_exit_statuses(intertx, monkeypatch, failure, status, message):
    def fail(*_):
        raise failure

    monkeypatch.setattr(mine, "run_job", fail)
    result = intertx("mine", "a.csv", "-o", "out", "--items", "x", "--min-count", "1")
    assert result.status == status
    assert "secret" not in result.err
    assert message in result.err


def test_help_lists_every_option_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "intertx_spark", "mine", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pyspark", "numba"}
    for declared in fields(Options):
        assert f"--{declared.name.replace('_', '-')} " in run.stdout
        assert f"\n{declared.metadata['group']}:\n" in run.stdout


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.toml")), ids=lambda path: path.name)
def test_shipped_jobs_are_valid(path):
    options = Options.parse(make_job({"input": "data.csv"} | read_job_file(path)).options)
    assert options.items or options.makes_items


def test_only_local_files_of_a_known_size_are_small(tmp_path, monkeypatch):
    monkeypatch.setattr(mine, "SMALL_INPUT_BYTES", 10)
    for name in "ab":
        (tmp_path / name).write_text("123456")
    assert mine.is_small([str(tmp_path / "a")])
    assert not any(map(mine.is_small, ([], [str(tmp_path)], [str(tmp_path / "*")])))
