"""The experiments of Lu, Feng and Han's section 5.2, as a table and as plots.

The data is small enough for the driver, so the times are those of the passes alone, without Spark's.
"""

import statistics
from functools import cache
from pathlib import Path
from typing import Any

import click
import matplotlib.pyplot as plt
import pyarrow as pa

from intertx_spark.clock import Clock, Span
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.database.build import LoadedInput
from intertx_spark.mining.database.packing import pack
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.miner import MiningSpec, mine_loaded
from intertx_spark.options import Options
from intertx_spark.synthetic import Recipe
from intertx_spark.synthetic.chunks import chunk_count, make_chunk
from intertx_spark.synthetic.patterns import draw_patterns

ALGORITHMS = ("e-apriori", "eh-apriori", "ea-apriori")
USUAL = {"transactions": 100_000, "mean_size": 5, "mean_pattern_size": 3, "items": 1000, "maxspan": 3}
SWEEPS: dict[str, list] = {
    "min_support": [0.005, 0.006, 0.007, 0.008, 0.009, 0.01],
    "items": [600, 700, 800, 900, 1000],
    "transactions": [60_000, 70_000, 80_000, 90_000, 100_000],
    "mean_size": [4, 5, 6, 7],
    "maxspan": [0, 1, 2, 3, 4],
    "hash_buckets": [300_000, 400_000, 500_000, 600_000, 700_000],
}


def in_memory(rows: pa.Table) -> LoadedInput:
    return LoadedInput.in_memory(list(pack(rows.to_batches(), 0)), Threads(), Clock(Span.parse(1)))


@cache
def generated(**parameters: Any) -> LoadedInput:
    recipe = Recipe.parse(parameters)
    patterns = draw_patterns(recipe)
    table = pa.Table.from_batches(make_chunk(recipe, patterns, number) for number in range(chunk_count(recipe)))
    return in_memory(table.rename_columns(["time", "items"]))


def passes(algorithm: str, min_support: float = 0.007, hash_buckets: int = 500_000, **changes: Any) -> list[dict]:
    """The passes of the median of three runs, on one core."""
    parameters = USUAL | changes
    given = {"algorithm": algorithm, "min_support": min_support, "hash_buckets": hash_buckets, "rules": False}
    options = Options.parse({"time": "t", "items": "items", "maxspan": parameters["maxspan"], **given})
    job = MiningSpec(options, Window.of(options))
    runs = [mine_loaded(generated(**parameters), job, lambda _: None).summary["passes"] for _ in range(3)]
    return next(run for run in runs if milliseconds(run) == statistics.median_low(map(milliseconds, runs)))


def milliseconds(some: list[dict]) -> float:
    return 1000 * sum(each["seconds"] for each in some)


@click.command()
@click.option("--plot", type=click.Path(path_type=Path), default="build/paper.png", show_default=True)
def main(plot: Path) -> None:
    """Print Table III, and draw Figures 3 to 6."""
    click.echo("| data | support | algorithm | C2 | pass 1, ms | pass 2, ms | all, ms |\n" + "|---" * 7 + "|")
    for name, changes in (("T5-I3-W3", {}), ("T5-I1.5-W2", {"mean_pattern_size": 1.5, "maxspan": 2})):
        for support, algorithm in ((support, algorithm) for support in (0.007, 0.009) for algorithm in ALGORITHMS):
            run = passes(algorithm, support, **changes)  # type: ignore[arg-type]
            times = " | ".join(f"{milliseconds(some):.0f}" for some in (run[:1], run[1:2], run))
            click.echo(f"| {name} | {support:.1%} | {algorithm} | {run[1]['candidates']:,} | {times} |")
    left = [passes("eh-apriori", hash_buckets=size)[1]["candidates"] for size in SWEEPS["hash_buckets"]]
    click.echo(f"\nEH-Apriori's C2 at {SWEEPS['hash_buckets']} buckets: {left}")
    figure, panels = plt.subplots(2, 3, figsize=(12, 6), layout="constrained")
    for panel, (parameter, values) in zip(panels.flat, SWEEPS.items(), strict=True):
        for algorithm in ALGORITHMS:
            panel.plot(
                values,
                [milliseconds(passes(algorithm, **{parameter: value})) for value in values],
                "o-",
                label=algorithm,
            )
        panel.set(xlabel=parameter, ylabel="all passes, ms", xticks=values, ylim=(0, None))
    panels[0, 0].legend()
    figure.suptitle("T5-I3-W3-N1000-D100K at 0.7% support, one parameter varied at a time")
    plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(plot, dpi=80)
    click.echo(f"\nThe plots are in {plot}.")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.paper")
