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
from benchmarks.spark import EXECUTORS, session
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


def _from_event_log(folder: Path) -> tuple[int, float]:
    """The bytes shuffled, and the seconds during which a job ran."""
    shuffled, milliseconds = 0, 0
    for line in (line for file in folder.iterdir() for line in file.open()):
        event = json.loads(line)
        shuffled += event.get("Task Metrics", {}).get("Shuffle Write Metrics", {}).get("Shuffle Bytes Written", 0)
        milliseconds += event.get("Completion Time", 0) - event.get("Submission Time", 0)
    return shuffled, milliseconds / 1000


def _in_files(data: Path, files: int, ordered: bool) -> Path:
    target = data.with_name(f"{data.name}-{files}-{'ordered' if ordered else 'unordered'}")
    if not target.exists():
        rows = session().read.parquet(str(data))
        rows = (
            rows.repartitionByRange(files, "t").sortWithinPartitions("t") if ordered else rows.repartition(files, "t")
        )
        rows.write.parquet(str(target))
    return target


def submit(data: Path, series: str | None, blocks: int | None) -> str:
    with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
        (events := Path(scratch, "events")).mkdir()
        settings = {"ui.enabled": "false", "driver.host": HOST, "scheduler.minRegisteredResourcesRatio": 1}
        settings |= {"cores.max": 2, "executor.memory": "2g", "driver.memory": "2g", "eventLog.dir": events.as_uri()}
        settings |= {"eventLog.enabled": "true", "eventLog.compress": "false", "eventLog.rolling.enabled": "false"}
        command: list[str | Path] = [SPARK_HOME / "bin/spark-submit", "--master", EXECUTORS]
        command += [f"--conf=spark.{name}={value}" for name, value in settings.items()]
        command += [ROOT / "benchmarks/many_blocks.py", str(blocks)] if blocks else [ROOT / "jobs/mine.py"]
        command += [data, "--output", Path(scratch, "out"), "--time", "t", "--items", "items", "--maxspan", "3"]
        command += ["--min-support", "0.001", *(["--derive", f"s={series}", "--series", "s"] if series else [])]
        environment = os.environ | spark_environment() | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_DIRS": scratch}
        with (data.parent / "scale.log").open("w") as log:
            job = psutil.Popen(command, env=environment, stdout=log, stderr=subprocess.STDOUT)
            with PeakMemory(job, _role) as memory:
                if job.wait():
                    raise click.ClickException(f"The job failed. See {log.name}.")
        summary, (shuffled, in_jobs) = (
            json.loads(Path(scratch, "out/summary.json").read_text()),
            _from_event_log(events),
        )
    peaks = ", ".join(f"{role} {size / 1e9:.2f}" for role, size in sorted(memory.peak_of_each.items()))
    return (
        f"{summary['seconds']:7.1f} s, {summary['seconds'] - in_jobs:.1f} on the driver alone  "
        f"{shuffled / 1e6:,.0f} MB shuffled  {summary['itemsets']:,} itemsets, {summary['rules']:,} rules  GB: {peaks}"
    )


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SHAPES)))
@click.option(
    "--blocks", type=click.IntRange(1), help="Force this many input partitions and blocks, as on a large cluster."
)
@click.option("--unordered", is_flag=True, help="With --blocks, spread the steps over the files in no order.")
def main(names: tuple[str, ...], blocks: int | None, unordered: bool) -> None:
    """Mine T5-I3-N1000 with its rules, at maxspan 3 and support 0.1%. The time is the summary's."""
    sources = Sources(ROOT / "build" / "benchmark")
    sources.cache.mkdir(parents=True, exist_ok=True)
    workers = Workers(sources.cache)
    inputs = {name: workers["intertx"].call(t5(SHAPES[name][0]).cached, sources) for name in names or SHAPES}
    if blocks:
        inputs = {
            name: workers["intertx"].call(_in_files, data, blocks, not unordered) for name, data in inputs.items()
        }
    workers.close()
    for name, data in inputs.items():
        click.echo(f"{name:<20}{submit(data, SHAPES[name][1], blocks)}")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.scale")
