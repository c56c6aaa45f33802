"""The benchmark's command line."""

import json
import os
import platform
import signal
import sys
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import Path

import click
import psutil

from benchmarks import table
from benchmarks.inputs import Sources
from benchmarks.measure import measure
from benchmarks.spark import CORES, HEAP
from benchmarks.worker import Failure, Workers
from benchmarks.workloads import WORKLOADS, Workload

ROOT = Path(__file__).resolve().parent.parent
NAMES = ", ".join(workload.name for workload in WORKLOADS)
PEERS = sorted({workload.peer.name for workload in WORKLOADS if workload.peer})
PATH = click.Path(path_type=Path, resolve_path=True)


def _chosen(patterns: tuple[str, ...]) -> list[Workload]:
    chosen = {}
    for pattern in patterns or ("*",):
        matches = {workload.name: workload for workload in WORKLOADS if fnmatchcase(workload.name, pattern)}
        if not matches:
            raise click.UsageError(f"There is no workload {pattern!r}. There are: {NAMES}.")
        chosen.update(matches)
    return list(chosen.values())


def _machine() -> str:
    return (
        f"{psutil.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"Python {platform.python_version()}, PySpark {version('pyspark')} on local[{CORES}] with a {HEAP} heap"
    )


@click.command(epilog=f"Workloads: {NAMES}.")
@click.argument("names", nargs=-1)
@click.option("--data", type=PATH, help="The folder of public files: fimi/*.dat.gz and ftse100_prices.csv.gz.")
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True, help="Timed runs for each side.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="For generated inputs.")
@click.option("--skip-peer", multiple=True, type=click.Choice([*PEERS, "all"]), help="Time intertx without this peer.")
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Multiplies generated lengths.")
@click.option("--cache", type=PATH, default=ROOT / "build" / "benchmark", help="For inputs and logs: build/benchmark.")
@click.option("--json", "json_file", type=PATH, help="Also write the results, with every run's time, to this file.")
def main(
    names: tuple[str, ...],
    data: Path | None,
    runs: int,
    seed: int,
    skip_peer: tuple[str, ...],
    scale: float,
    cache: Path,
    json_file: Path | None,
) -> None:
    """Time the workloads that NAMES match (* is a wildcard), or all. A ratio is the peer's median time over ours.

    The exit status is 1 if an answer differs or a run of ours fails.
    """
    workloads, sources = _chosen(names), Sources(cache, data, seed, scale)
    cache.mkdir(parents=True, exist_ok=True)
    # Spark's Python workers compute the digests, and must find this package.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    click.echo(f"{_machine()}; seed {seed}, scale {scale:g}, runs {runs}\n\n{table.HEADER}")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the workers are ended too
    outcomes = []
    with closing(Workers(cache)) as workers:
        for workload in workloads:
            if not workload.input.available(sources):
                click.echo(f"{workload.name:<20} skipped: it needs {workload.input.public_file} under --data")
                continue
            if workload.peer and {workload.peer.name, "all"} & set(skip_peer):
                workload = replace(workload, peer=None)
            try:
                path = workers["intertx"].call(workload.input.cached, sources)
            except Failure as failure:
                raise click.ClickException(f"Cannot make the input of {workload.name}: {failure}") from None
            outcomes.append(measure(workload, path, runs, workers))
            click.echo(table.line(outcomes[-1]))
            if json_file:
                results = [table.record(outcome) for outcome in outcomes]
                report = {"machine": _machine(), "seed": seed, "scale": scale, "results": results}
                json_file.write_text(json.dumps(report, indent=2))
    sys.exit(any(outcome.fault for outcome in outcomes))


if __name__ == "__main__":
    main(prog_name="scripts/benchmark")
