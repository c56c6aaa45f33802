"""The manual's own command, with the archive, in cluster deploy mode."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from intertx_spark.storage.folders import open_result
from scripts import build_archive
from tests.services.saves import OPTIONS, RULES, forecasts, log

ROOT = build_archive.ROOT
(DOCUMENTED,) = re.findall(r"spark-submit --master yarn (?:.*\\\n)*.*", (ROOT / "docs/deployment.md").read_text())


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    place = tmp_path_factory.mktemp("checkout")
    (place / "jobs").symlink_to(ROOT / "jobs")
    build_archive.build(place / "dist/intertx-environment.tar.gz")
    return place


def submit(checkout, **job):
    """Returns spark-submit's run, and the driver's standard output and error."""
    (checkout / "job.toml").write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in job.items()))
    command = shlex.split(DOCUMENTED.replace("\\\n", ""))
    # Nothing of this machine's Python may reach the containers.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK", "PYTHON"))}
    run = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True, timeout=400)
    named = re.search(r"application_\d+_\d+", run.stderr)
    assert named, run.stderr
    (driver,) = Path(os.environ["INTERTX_YARN_LOGS"], named[0]).glob("container_*_000001")  # so only one attempt
    print(run.stderr[-3000:], (driver / "stderr").read_text()[-5000:])
    return run, (driver / "stdout").read_text(), (driver / "stderr").read_text()


def test_the_executors_mine_hdfs_and_the_result_is_saved_there(checkout, folder):
    (folder / "in.csv").write_bytes(log())
    run, stdout, _ = submit(checkout, input=f"{folder}/in.csv", output=f"{folder}/out", execution="cluster", **OPTIONS)
    assert run.returncode == 0
    saved = open_result(folder / "out")
    assert saved.summary["plan"]["execution"] == "cluster"
    assert forecasts(saved.whole("rules").to_pylist()) == RULES
    assert json.loads(stdout)["manifest"] == saved.summary["manifest"]
    assert run.stdout == ""


def test_a_local_output_is_refused_and_the_diagnostics_have_the_status(checkout, folder, tmp_path):
    run, _, stderr = submit(checkout, input=f"{folder}/missing.csv", output=f"file:{tmp_path}/out", **OPTIONS)
    assert "vanishes with it" in " ".join(stderr.split())
    assert not (tmp_path / "out").exists()
    assert run.returncode == 1
    assert "User application exited with status 2" in run.stderr
