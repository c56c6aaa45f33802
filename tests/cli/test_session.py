import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from intertx_spark import IntertxError, machine
from intertx_spark.cli.runtime import java
from intertx_spark.cli.runtime.session import local_settings, spark_session
from intertx_spark.errors import RunFailure

GIGABYTE = 2**30


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def install_java(tmp_path, monkeypatch):
    """Hides the machine's Javas, and makes stand-ins that only tell their version."""
    monkeypatch.setenv("PATH", str(tmp_path / "path" / "bin"))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(java, "CHECKOUT_JAVA", tmp_path / "checkout")
    monkeypatch.setattr(java, "SYSTEM_JAVAS", tmp_path / "system")

    def install(place, version):
        script = f"#!/bin/sh\necho '  java.home = {place}\n  java.specification.version = {version}' >&2\n"
        write(tmp_path, {f"{place}/bin/java": script})
        (tmp_path / place / "bin" / "java").chmod(0o755)

    return install


def test_without_java_the_error_says_what_to_install(install_java):
    with pytest.raises(IntertxError, match=r"(?s)needs Java 17 or 21, but no Java was found.*apt install openjdk-17"):
        java.java_home("4.0.0")


def test_the_first_suitable_java_is_taken(install_java):
    install_java("home", 11)
    install_java("path", 21)
    assert java.java_home("4.0.0") == "path"
    with pytest.raises(IntertxError, match="needs Java 17, but only Java 11 in home, Java 21 in path"):
        java.java_home("3.5.1")
    install_java("checkout/lib/jvm", 17)
    assert java.java_home("3.5.1") == "checkout/lib/jvm"


@pytest.mark.parametrize(
    "files",
    [
        {"self": "0::/pod/job", "pod/memory.max": str(GIGABYTE), "pod/job/memory.max": "max",
         "pod/job/cpu.max": "50000 100000", "cpu.max": "max 100000"},
        {"self": "4:memory:/job\n1:cpu,cpuacct:/job", "memory/memory.limit_in_bytes": str(GIGABYTE),
         "cpu,cpuacct/job/cpu.cfs_quota_us": "100000", "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
         "cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
    ],
    ids=["cgroup 2", "cgroup 1"],
)  # fmt: skip
def test_a_local_run_keeps_to_its_container(tmp_path, monkeypatch, files):
    write(tmp_path, files)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "self")
    monkeypatch.delenv("SPARK_DRIVER_MEMORY", raising=False)
    settings = local_settings(tmp_path, brief=False)
    assert (machine.memory_bytes(), settings["spark.master"]) == (GIGABYTE, "local[1]")
    assert settings["spark.driver.memory"] == "512m"


def test_an_active_session_is_used_as_it_is_and_left_running(spark):
    before = spark.sql("SET").collect()
    with spark_session("other") as session:
        assert session is spark
    assert spark.sql("SET").collect() == before


def test_a_failure_in_spark_is_told_without_its_stack(spark):
    with pytest.raises(RunFailure, match="on purpose") as failure, spark_session("failing"):
        spark.sql("SELECT raise_error('on purpose')").collect()
    assert "\tat " not in str(failure.value)


LOCAL_RUN = """
import json, sys, psutil
from intertx_spark.cli.runtime.session import spark_session

with spark_session("test", brief=True) as spark:
    python = spark.sparkContext.parallelize([0], 1).map(lambda _: sys.executable).first()
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts = [link.laddr.ip for one in family for link in one.net_connections() if link.status == "LISTEN"]
    facts = {"python": python, "hosts": hosts, "ui": spark.sparkContext.uiWebUrl, "jvm": family[1].pid}
print(json.dumps(facts))
"""


@pytest.mark.spark
def test_a_local_session_is_quiet_private_and_tidy(tmp_path):
    write(tmp_path, {"work/pickle.py": "raise SystemExit('a module of the user was imported')"})
    (temporary := tmp_path / "temporary files").mkdir()
    variables = {"TMPDIR": str(temporary), "PYSPARK_PYTHON": "absent", "PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-P", "-c", LOCAL_RUN]
    run = subprocess.run(command, cwd=tmp_path / "work", env=os.environ | variables, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    facts = json.loads(run.stdout)
    assert (facts["python"], facts["ui"]) == (sys.executable, None)
    assert {host.removeprefix("::ffff:") for host in facts["hosts"]} == {"127.0.0.1"}
    assert not psutil.pid_exists(facts["jvm"])
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["pickle.py", "temporary files", "work"]
