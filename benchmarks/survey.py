"""Every feature through every interface, from files to a saved result, with Spark's default settings."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

import intertx_spark as itx
from benchmarks.contenders import Options, read_into_python
from benchmarks.inputs import Sources
from benchmarks.shapes import JOBS
from benchmarks.spark import EXECUTORS, HEAP, LOCAL, connect_url, session
from scripts.standalone import SPARK_HOME, spark_environment

ROOT = Path(__file__).resolve().parents[1]
SUBMIT: list[str | Path] = [SPARK_HOME / "bin/spark-submit", "--driver-memory", HEAP, "--master"]
COMMANDS: dict[str, list[str | Path]] = {
    "command": [Path(sys.executable).with_name("intertx"), "mine"],
    "submit": [*SUBMIT, LOCAL, ROOT / "jobs/mine.py"],
    "connect": [Path(sys.executable).with_name("intertx"), "mine"],  # against a warm server
    "cluster": [*SUBMIT, EXECUTORS, "--executor-memory", "2g", ROOT / "jobs/mine.py"],
}
INTERFACES = ["floor", "python", *COMMANDS]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def _in_python(data: Path, options: Options, output: Path) -> None:
    model = itx.mine(data, spark=session(), **options)
    model.save(output, overwrite=True)
    model.unpersist()


def _as_command(interface: str, data: Path, options: Options, output: Path) -> None:
    job = output.with_name("job.toml")
    job.write_text("\n".join(f"{name} = {_toml(value)}" for name, value in options.items()))
    command = [*COMMANDS[interface], data, "--config", job, "--output", output, "--overwrite"]
    command += ["--remote", connect_url()] if interface == "connect" else []
    environment = os.environ | spark_environment() | {"PYSPARK_PYTHON": sys.executable}
    with (data.parent / "survey.log").open("w") as log:
        if subprocess.run(command, env=environment, cwd=output.parent, stdout=log, stderr=log).returncode:
            raise click.ClickException(f"The job failed. See {log.name}.")


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _time(name: str, sources: Sources, interfaces: tuple[str, ...]) -> str:
    shape, options = JOBS[name]
    data, cells, answers = shape.cached(sources), [], set()
    with tempfile.TemporaryDirectory(dir=sources.cache) as scratch:
        output = Path(scratch, "out")
        if "python" in interfaces:  # a sample of the same shape warms the JVM and loads the kernels
            _in_python(shape.cached(replace(sources, scale=min(sources.scale, 0.1))), options, output)
        if "connect" in interfaces:
            _as_command("connect", shape.cached(replace(sources, scale=min(sources.scale, 0.02))), options, output)
        for interface in interfaces:
            if interface == "floor":
                cells.append(min(_seconds(partial(read_into_python, data)) for _ in range(2)))
                continue
            run = _in_python if interface == "python" else partial(_as_command, interface)
            cells.append(_seconds(partial(run, data, options, output)))
            summary = json.loads((output / "summary.json").read_text())
            answers.add(" | ".join(f"{summary[count]:,}" for count in ("rows", "itemsets", "rules")))
    if len(answers) > 1:
        raise click.ClickException(f"The interfaces disagree on {name}: {sorted(answers)}.")
    return f"| `{name}` | {' | '.join([*answers, *(f'{seconds:.1f}' for seconds in cells)])} |"


@click.command(epilog=f"Jobs: {', '.join(JOBS)}.")
@click.argument("names", nargs=-1, type=click.Choice(list(JOBS)), metavar="[JOBS]...")
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Multiplies the rows.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--through", multiple=True, type=click.Choice(INTERFACES), default=INTERFACES[:5], show_default=True)
def main(names: tuple[str, ...], scale: float, seed: int, through: tuple[str, ...]) -> None:
    """Print each job's seconds: in a warm session, and as whole processes. The floor is reading the input once."""
    sources = Sources(ROOT / "build" / "benchmark", seed=seed, scale=scale)
    sources.cache.mkdir(parents=True, exist_ok=True)
    session().conf.unset("spark.sql.shuffle.partitions")
    columns = ["job", "rows", "itemsets", "rules", *through]
    click.echo(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in names or JOBS:
        click.echo(_time(name, sources, through))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.survey")
