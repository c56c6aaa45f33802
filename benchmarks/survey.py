"""Every feature through every interface, from files to a saved result, with Spark's default settings."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click

from benchmarks import tasks
from benchmarks.contenders import read_into_python
from benchmarks.inputs import Sources
from benchmarks.jobs import JOBS
from benchmarks.spark import EXECUTORS, HEAP, LOCAL, connect_url, session
from benchmarks.tasks import USES, Task
from scripts.standalone import SPARK_HOME, spark_environment

ROOT = Path(__file__).resolve().parents[1]
NAMES = [*JOBS, *USES]
INTERFACES = ["floor", "python", "command", "submit", "connect", "cluster"]
_SPARK_READS = (".parquet", ".csv", ".txt")


def _program(interface: str, command: str) -> list[str | Path]:
    if interface in ("submit", "cluster"):
        master = [LOCAL] if interface == "submit" else [EXECUTORS, "--executor-memory", "2g"]
        return [
            SPARK_HOME / "bin/spark-submit",
            "--driver-memory",
            HEAP,
            "--master",
            *master,
            ROOT / f"jobs/{command}.py",
        ]
    return [
        Path(sys.executable).with_name("intertx"),
        command,
        *(["--remote", connect_url()] if interface == "connect" else []),
    ]


def _seconds(task: Task, interface: str, output: Path) -> float:
    start = time.perf_counter()
    if interface == "floor":
        read_into_python(task.data)
    elif interface == "python":
        task.call(output)
    else:
        command = [*_program(interface, str(task.command[0])), *task.command[1:], "--output", output]
        environment = os.environ | spark_environment() | {"PYSPARK_PYTHON": sys.executable}
        with (output.parents[1] / "survey.log").open("w") as log:
            if subprocess.run(command, env=environment, cwd=output.parent, stdout=log, stderr=log).returncode:
                raise click.ClickException(f"The job failed. See {log.name}.")
    return time.perf_counter() - start


def _row(name: str, sources: Sources, interfaces: tuple[str, ...]) -> str:
    cells, answers = [], set()
    with tempfile.TemporaryDirectory(dir=sources.cache) as scratch:
        # A sample of the same shape warms the JVM and loads the kernels.
        sample = tasks.task(name, replace(sources, scale=min(sources.scale, 0.1)), Path(scratch, "sample"))
        sample.call(Path(scratch, "warm"))
        task = tasks.task(name, sources, Path(scratch, "task"))
        for interface in interfaces:
            output = Path(scratch, f"{interface}.parquet")
            if interface != "floor":
                cells.append(f"{_seconds(task, interface, output):.1f}")
                answers.add(task.rows_written(output))
            elif task.data.suffix in _SPARK_READS:
                cells.append(f"{min(_seconds(task, interface, output) for _ in range(2)):.2f}")
            else:
                cells.append("")
    if len(answers) > 1:
        raise click.ClickException(f"The interfaces wrote different numbers of rows for {name}: {sorted(answers)}.")
    return f"| `{name}` | {max(answers, default=0):,} | {' | '.join(cells)} |"


@click.command(epilog=f"Jobs: {', '.join(NAMES)}.")
@click.argument("names", nargs=-1, type=click.Choice(NAMES), metavar="[JOBS]...")
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Multiplies the rows.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--through", multiple=True, type=click.Choice(INTERFACES), default=INTERFACES[:5], show_default=True)
def main(names: tuple[str, ...], scale: float, seed: int, through: tuple[str, ...]) -> None:
    """Print each job's seconds: in a warm session, and as whole processes. The floor is reading the input once."""
    sources = Sources(ROOT / "build" / "benchmark", seed=seed, scale=scale)
    sources.cache.mkdir(parents=True, exist_ok=True)
    session().conf.unset("spark.sql.shuffle.partitions")
    columns = ["job", "rows written", *through]
    click.echo(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    if "connect" in through:
        _row("lists", replace(sources, scale=0.01), ("connect",))  # starts the server, and warms it
    for name in names or NAMES:
        click.echo(_row(name, sources, through))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.survey")
