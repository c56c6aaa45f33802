"""The real miner on blocks in memory, with no JVM, cut as finely as a test likes."""

import pickle
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from intertx_spark.clock import Clock, Span
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.database.build import LoadedInput
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.packing import pack
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.miner import MiningSpec, mine_loaded
from intertx_spark.mining.tuning import TUNING
from intertx_spark.model.tables import TableDecoder
from intertx_spark.options import Options

SPACE = ["x", "y"]


@contextmanager
def tuned(tuning):
    """Runs that start inside this use these thresholds, through Spark too."""
    token = TUNING.set(tuning)
    try:
        yield
    finally:
        TUNING.reset(token)


@contextmanager
def seams(
    blocks=1, chunk=10_000, sliding=True, depth_first=True, code_cost=4, candidates=10_000, folded=10_000, rules=10_000
):
    tuning = replace(
        TUNING.get(),
        blocks=blocks,
        chunk_codes=chunk,
        sliding_share=2 * (not sliding),
        code_cost=code_cost,
        gathered_codes=10**9 * depth_first,
        candidates_in_a_scan=candidates,
        folded_candidates=folded,
        rules_in_a_scan=rules,
        predictions_at_once=rules // 10,
        first_top_itemsets=2,
    )
    with tuned(tuning):
        yield


def loaded_from(table, clock, partitions=1, threads=1):
    parts = [
        table.take(np.arange(first, len(table), partitions)) if partitions > 1 else table for first in range(partitions)
    ]
    packed = [
        pickle.loads(pickle.dumps(p)) for number, part in enumerate(parts) for p in pack(part.to_batches(), number)
    ]
    return LoadedInput.in_memory(packed, Threads(threads), clock)


def table_of(rows):
    """From the naive miner's rows."""
    series, positions, items = zip(*rows, strict=True)
    time, *space = zip(*positions, strict=True)
    columns = {"series": series, "time": time, **{f"space_{axis}": column for axis, column in enumerate(space)}}
    return pa.table(
        {**{k: pa.array(v, pa.int64()) for k, v in columns.items()}, "items": pa.array(items, pa.list_(pa.string()))}
    )


def job_for(axes, given, region=None):
    given = dict(given)
    links = given.pop("hierarchy", None)
    options = Options.parse(
        {"time": "t", "items": "i", "series": "s", "space": dict.fromkeys(SPACE[: axes - 1], 1), **given}
    )
    window = Window.of(options)
    if region:
        allowed = np.vectorize(region, otypes=[bool])(*np.indices(window.reach + 1))
        allowed.flat[0] = True
        window = replace(window, region=allowed)
    return MiningSpec(
        options, window, links and Hierarchy(pa.table({"child": list(links), "parent": list(links.values())}))
    )


def mine_rows(rows, given, region=None, partitions=1, tuning=None, threads=1):
    job = replace(job_for(len(rows[0][1]), given, region), tuning=tuning or TUNING.get())
    loaded = loaded_from(table_of(rows), Clock(Span.parse(1)), partitions, threads)
    until = loaded.input_stats.last_step if job.options.until == "end" else None
    return job, mine_loaded(replace(loaded, until=until), job, lambda line: None)


def owned_periods(view):
    return set(view.context.period_of(view.transactions.steps[view.owned]).tolist())


def check_time_partitions(held):
    """Each set is the periods in one partition, of data with several small periods and a large one."""
    held = [periods for periods in held if periods]
    whole = [periods for periods in held if len(periods) > 1]
    assert len(whole) > 1
    assert any(held.count(periods) > 1 for periods in held), "no period is split"
    for periods in whole:
        assert periods == set(range(min(periods), max(periods) + 1))
        assert sum(bool(periods & others) for others in held) == 1


def records(job, result, table):
    form = TableDecoder(result.dictionary, job.options, result.dictionary.item.type)
    return [row for batch in getattr(result, table) for row in form.batch(batch).to_pylist()]


def as_naive(side):
    offsets = [name for name in side[0] if name != "item" and not name.endswith("_end")]
    return tuple(
        sorted((tuple(e[n] for n in offsets), tuple(e.get(f"{n}_end", e[n]) for n in offsets), e["item"]) for e in side)
    )
