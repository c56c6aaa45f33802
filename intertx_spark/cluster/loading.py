"""Reads the input once, and decides where it is mined: small data on the driver, all else on the executors."""

import pickle
from contextlib import AbstractContextManager, nullcontext

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType

from intertx_spark.clock import Clock
from intertx_spark.cluster.bag import Executors, SparkBag
from intertx_spark.cluster.holdings import Holdings, is_one_machine
from intertx_spark.cluster.packing import one_census, packed, unpacked
from intertx_spark.mining.bag import MemoryBag, Threads, Workers
from intertx_spark.mining.fragments import Census, Fragment
from intertx_spark.mining.staging import Loaded
from intertx_spark.prepare.faults import explain_fault
from intertx_spark.prepare.rows import Prepared
from intertx_spark.prepare.settings import by_default
from intertx_spark.prepare.sql import reading_rows

# Cells and items together. On one machine the driver's threads are the same cores, and its memory is the same memory.
DRIVER_SIZE = 16_000_000
_CENSUSES_ON_DRIVER = 16
_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


def quick_batches(rows: DataFrame) -> AbstractContextManager[None]:
    """Spark 4 weighs an Arrow batch after every row, which doubles the cost of sending it. Only no limit stops that."""
    if rows.sparkSession.conf.get(_BATCH_ROWS, None) is not None:
        return nullcontext()  # the caller's batches may rely on the limit in bytes
    settings = {"spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1)}
    if any(isinstance(column.dataType, ArrayType) for column in rows.schema):
        settings[_BATCH_ROWS] = "1000"  # so that long lists still fit
    return by_default(rows.sparkSession, settings)


def load(prepared: Prepared, slots: int, holdings: Holdings, rows: DataFrame | None = None) -> Loaded | None:
    """The input's rows, or those given, as fragments. None if there are none."""
    with reading_rows():
        rows = prepared.rows(holdings.keep) if rows is None else rows
        with quick_batches(rows):
            loaded = _load(rows, prepared.clock, slots, holdings)
        if loaded and loaded.census.faulty:
            raise explain_fault(prepared)
    return loaded


def _load(rows: DataFrame, clock: Clock | None, slots: int, holdings: Holdings) -> Loaded | None:
    context = holdings.context
    cores, one_machine = context.defaultParallelism, is_one_machine(context)
    # Even an empty Python task costs tens of milliseconds, and one machine gains nothing from more than it has cores.
    stored = holdings.keep(packed(rows.coalesce(cores) if one_machine else rows))
    sizes = [row[0] for row in stored.select("size").collect()]
    if not sizes:
        return None
    cores = context.defaultParallelism
    workers: Workers = Threads(cores) if one_machine else Executors(context, cores)
    # A cluster has cores that its driver lacks, so it keeps all but small work, which grows with the window.
    if sum(sizes) * (1 if one_machine else max(slots, 4)) <= DRIVER_SIZE:
        parts = [[pickle.loads(part) for part in row] for row in stored.select("census", "fragment").collect()]
        fragments = MemoryBag([fragment for _, fragment in parts], Threads(cores if one_machine else 1))
        return Loaded(fragments, len(sizes), Census.merge([census for census, _ in parts]), workers, clock)
    censuses = stored.select("census")
    if len(sizes) <= _CENSUSES_ON_DRIVER:
        census = Census.merge([pickle.loads(row[0]) for row in censuses.collect()])
    else:
        census = censuses.rdd.map(unpacked).treeReduce(one_census, depth=3)
    return Loaded(
        SparkBag[Fragment](stored.select("fragment").rdd.map(unpacked), holdings), len(sizes), census, workers, clock
    )
