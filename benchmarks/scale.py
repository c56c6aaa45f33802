"""Time and peak memory as the input grows, through spark-submit, with two 2 GB executors and a 2 GB driver."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import psutil

from benchmarks.inputs import Sources
from benchmarks.memory import PeakMemory
from benchmarks.worker import Workers
from benchmarks.workloads import t5
from scripts.standalone import HOST, SPARK_HOME, spark_environment

ROOT = Path(__file__).resolve().parents[1]
MILLION = 1_000_000
# By name: the steps, and SQL for each step's series.
SHAPES = {
    "1m": (MILLION, None),
    "10m": (10 * MILLION, None),
    "10m-tiny-series": (10 * MILLION, "t div 10"),
    "10m-one-hot-series": (10 * MILLION, f"if(t < {9 * MILLION}, 0, t div 10)"),
    "100m": (100 * MILLION, None),
}


def _role(process: psutil.Process, above: str) -> str | None:
    if process.name() == "java":
        role = "executor JVMs" if "CoarseGrainedExecutorBackend" in " ".join(process.cmdline()) else "driver JVM"
        return None if role == above else role
    return "workers" if above in ("executor JVMs", "workers") else "driver Python"


def submit(data: Path, series: str | None) -> str:
    with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
        command: list[str | Path] = [
            SPARK_HOME / "bin/spark-submit",
            "--master",
            "local-cluster[2,1,2048]",
            "--executor-memory",
            "2g",
        ]
        command += ["--driver-memory", "2g", "--conf", "spark.ui.enabled=false", "--conf", f"spark.driver.host={HOST}"]
        command += ["--conf", "spark.cores.max=2", "--conf", "spark.scheduler.minRegisteredResourcesRatio=1"]
        command += [ROOT / "jobs/mine.py", data, "--output", Path(scratch, "out"), "--time", "t", "--items", "items"]
        command += [
            "--maxspan",
            "3",
            "--min-support",
            "0.001",
            *(["--derive", f"s={series}", "--series", "s"] if series else []),
        ]
        environment = os.environ | spark_environment() | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_DIRS": scratch}
        with (data.parent / "scale.log").open("w") as log:
            job = psutil.Popen(command, env=environment, stdout=log, stderr=subprocess.STDOUT)
            with PeakMemory(job, _role) as memory:
                if job.wait():
                    raise click.ClickException(f"The job failed. See {log.name}.")
        summary = json.loads(Path(scratch, "out/summary.json").read_text())
    peaks = ", ".join(f"{role} {size / 1e9:.2f}" for role, size in sorted(memory.peak_of_each.items()))
    return f"{summary['seconds']:7.1f} s  {summary['itemsets']:,} itemsets, {summary['rules']:,} rules  GB: {peaks}"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SHAPES)))
def main(names: tuple[str, ...]) -> None:
    """Mine T5-I3-N1000 with its rules, at maxspan 3 and support 0.1%. The time is the summary's."""
    sources = Sources(ROOT / "build" / "benchmark")
    sources.cache.mkdir(parents=True, exist_ok=True)
    workers = Workers(sources.cache)
    inputs = {name: workers["intertx"].call(t5(SHAPES[name][0]).cached, sources) for name in names or SHAPES}
    workers.close()
    for name, data in inputs.items():
        click.echo(f"{name:<20}{submit(data, SHAPES[name][1])}")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.scale")
