"""Runs jobs from the archive on a standalone cluster, one with a worker killed, and compares them with local mode."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq

from intertx_spark.cli.main import main
from intertx_spark.cli.runtime.session import spark_session
from scripts import build_archive, standalone

ROOT = build_archive.ROOT
DEMO = ["--config", "conf/weather.toml"]
# Too large for the driver, so that the executors hold the blocks and run the kernels.
STEPS = 1_000_000
WEIGHTED = shlex.split("--time t --items items --maxspan 3 --period 100000 --half-life 4 --min-support 0.003")


def submit(master: str, archive: Path, *arguments: str | Path, watch: Callable[[list[str]], None] | None = None) -> str:
    settings = {
        "spark.pyspark.python": "./environment/bin/python",
        "spark.pyspark.driver.python": sys.executable,
        "spark.driver.host": standalone.HOST,
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "4",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.executorEnv.NUMBA_DEBUG_CACHE": "1",
        "spark.executorEnv.PYTHONUNBUFFERED": "1",
    }
    command: list[str | Path] = [
        standalone.SPARK_HOME / "bin/spark-submit",
        "--master",
        master,
        "--archives",
        f"{archive}#environment",
    ]
    command += [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    environment, log = os.environ | standalone.spark_environment(), []
    with subprocess.Popen(
        [*command, *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        for line in job.stdout or ():
            log.append(line)
            if watch:
                watch(log)
    if job.returncode:
        sys.exit("".join(log[-80:]))
    return "".join(log)


def check(claim: str, holds: object) -> None:
    print(f"{'ok    ' if holds else 'FAILED'} {claim}", flush=True)
    if not holds:
        sys.exit(1)


def same_tables(a: Path, b: Path) -> bool:
    rows = [
        [sorted(map(str, pq.read_table(out / table).to_pylist())) for table in ("itemsets", "rules")] for out in (a, b)
    ]
    return all(rows[0]) and rows[0] == rows[1]


def run(scratch: Path, master: str) -> None:
    archive, cluster, data = scratch / "environment.tar.gz", scratch / "cluster", str(scratch / "data")
    build_archive.build(archive)
    for module in ("intertx_spark", "numpy", "numba"):
        attempt = subprocess.run([cluster / "bare-python/bin/python", "-Ic", f"import {module}"], capture_output=True)
        check(f"the workers' own Python cannot import {module}", attempt.returncode)
    with spark_session("local runs"):
        commands = [
            ["generate", "--transactions", str(STEPS), "--output", data],
            ["mine", *DEMO, "--output", str(scratch / "demo-local")],
            ["mine", data, *WEIGHTED, "--output", str(scratch / "pwm-local")],
        ]
        check("local mode runs", not any(map(main, commands)))

    submit(master, archive, "jobs/mine.py", *DEMO, "--output", scratch / "demo")
    check("the demo's tables equal local mode's", same_tables(scratch / "demo", scratch / "demo-local"))

    def kill_a_worker_in_pass_1(log: list[str]) -> None:
        worker = cluster / "worker-2.pid"
        if "Finished task" in log[-1] and worker.exists() and any("Counting items and pairs" in line for line in log):
            standalone.kill(worker)

    log = submit(
        master, archive, "jobs/pwm.py", data, *WEIGHTED, "--output", scratch / "pwm", watch=kill_a_worker_in_pass_1
    )
    check("an executor was lost during the first pass", "Lost executor" in log)
    check("PWM's tables equal local mode's all the same", same_tables(scratch / "pwm", scratch / "pwm-local"))
    for worker in ("worker-1", "worker-2"):
        lines = (line for file in (cluster / worker).glob("work/*/*/stderr") for line in file.read_text().splitlines())
        compiled = Counter(line.split("/")[-1] for line in lines if "[cache] index saved to" in line)
        check(f"{worker} compiled {len(compiled)} kernels, each once", set(compiled.values()) == {1})


if __name__ == "__main__":
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as name:
        try:
            run(Path(name), standalone.start(Path(name, "cluster")))
        finally:
            standalone.stop(Path(name, "cluster"))
