"""Reads the input once, and decides where it is mined: small data on the driver, all else on the executors."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType

from intertx_spark import limits
from intertx_spark.cluster import packing
from intertx_spark.cluster.bag import Executors, collected
from intertx_spark.cluster.frames import frame_of_bag
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.mining.bag import Bag, MemoryBag, Threads, Workers, unchanged
from intertx_spark.mining.database import hashing
from intertx_spark.mining.database.fragments import Fragment, InputStats, LoadedInput
from intertx_spark.mining.measurements.bins import given_bins
from intertx_spark.mining.measurements.items import with_measured_items
from intertx_spark.mining.measurements.readings import measures_of
from intertx_spark.prepare.faults import explain_fault
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sessions import setting
from intertx_spark.sql.expressions import reading_rows
from intertx_spark.sql.settings import by_default

_ITEM_LISTS = pa.schema({"items": pa.list_(pa.string())})
_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
# The JVM only interprets a method of over 8,000 bytes, such as one that reads every format of a date.
_COMPILED_METHODS = {"spark.sql.codegen.hugeMethodLimit": "8000"}


def quick_batches(rows: DataFrame) -> AbstractContextManager[None]:
    """Lifts the limit on an Arrow batch's bytes. Spark 4 checks it after every row, which doubles the cost."""
    if setting(rows.sparkSession, _BATCH_ROWS) is not None:
        return nullcontext()  # the caller's batches may rely on the limit in bytes
    settings = {"spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1)}
    if any(isinstance(column.dataType, ArrayType) for column in rows.schema):
        settings[_BATCH_ROWS] = "1000"  # so that long lists still fit
    return by_default(rows.sparkSession, settings)


def load(
    prepared: PreparedInput, slots: int, resources: SparkResources, rows: DataFrame | None = None
) -> LoadedInput | None:
    """Packs the input's rows, or those given, into fragments. None if there are none. `slots` is the window's size."""
    with reading_rows(), by_default(prepared.frame.sparkSession, _COMPILED_METHODS):
        rows = prepared.rows() if rows is None else rows
        with quick_batches(rows):
            loaded = _load(rows, prepared, slots, resources)
        if loaded and loaded.input_stats.faulty:
            raise explain_fault(prepared)
    if loaded and not loaded.input_stats.rows:  # there are only those before a cut in time
        return None
    if loaded and loaded.input_stats.readings:
        loaded = with_measured_items(loaded, prepared.options, prepared.known, resources.tuning)
    elif prepared.options.bins or prepared.options.changes:
        prepared.known.setdefault("bins", given_bins(prepared.options))
    if loaded and prepared.options.until != "own":
        last = loaded.input_stats.last_step
        return replace(loaded, until=last if prepared.until is None else max(prepared.until, last))
    return loaded


def _item_lists(fragment: Fragment) -> list[pa.RecordBatch]:
    transactions = fragment.transactions
    lists = pa.ListArray.from_arrays(transactions.ptr.astype("int32"), fragment.items.take(transactions.items))
    return [pa.record_batch([lists], schema=_ITEM_LISTS)]


def nameable_rows(prepared: PreparedInput, resources: SparkResources) -> DataFrame:
    """The rows to load. A row that has no key is named by its items, so then those of its bins are made first."""
    options = prepared.options
    if options.dimensions or options.basket or not options.bins:
        return prepared.rows()
    loaded = load(prepared, 1, resources)
    lists = frame_of_bag(resources, loaded.fragments if loaded else MemoryBag([]), _item_lists, _ITEM_LISTS)
    return lists.selectExpr("sort_array(items) as items")


@dataclass
class _Stored:
    """The packed rows, and what the driver learned of them in the first read."""

    frame: DataFrame
    resources: SparkResources
    fragments: int = 0
    size: int = 0
    items: int = 0  # the distinct items of each fragment, added up
    sample: set[int] = field(default_factory=set)
    digests: dict[int, int] = field(default_factory=dict)  # by partition

    def read(self) -> "_Stored":
        figures = collected(self.frame.selectExpr("spark_partition_id()", "size", "items", "digest", "sample"))
        for partition, size, items, digest, sample in figures:
            self.fragments, self.size, self.items = self.fragments + 1, self.size + size, self.items + items
            self.digests[partition] = hashing.digest_sum([self.digests.get(partition, 0), digest])
            self.sample.update(sample)
        return self

    def collect(self, *columns: str) -> list[list[Any]]:
        rows = self.frame.select("digest", *columns).collect()
        hashing.check_unchanged((row[0] for row in rows), hashing.digest_sum(self.digests.values()))
        return [[packing.from_bytes(part) for part in row[1:]] for row in rows]

    def bag(self, column: str) -> Bag[Any]:
        unpacked = partial(packing.unpacked, self.digests if self.resources.may_recompute(self.frame) else None)
        return self.resources.bag(self.frame.select("digest", column), unpacked, max(self.digests) + 1)

    def _merged_on_executors(self, split: Callable, combine: Callable, finish: Callable) -> dict[int, Any]:
        # The sample has about one in 10,000 of the distinct items.
        shares = partial(split, 1 + len(self.sample) // self.resources.tuning.sampled_in_a_share)
        return self.bag("input_stats").reduce(shares, combine, finish, small=False)

    def check_distinct_items(self) -> None:
        """Refuses too many distinct items. The sample decides, except near the limit, where the executors count."""
        if hashing.surely_too_many(self.sample):
            raise hashing.too_many_items()
        if self.items > limits.DISTINCT_ITEMS and hashing.maybe_too_many(self.sample):
            counts = self._merged_on_executors(packing.hash_shares, packing.union, packing.items_in_share)
            if sum(counts.values()) > limits.DISTINCT_ITEMS:
                raise hashing.too_many_items()

    def input_stats(self) -> InputStats:
        tuning = self.resources.tuning
        if self.fragments <= tuning.fragments_on_driver and self.items <= tuning.items_on_driver:
            return InputStats.merge([input_stats for [input_stats] in self.collect("input_stats")])
        shares = self._merged_on_executors(packing.input_stats_shares, packing.one_share, unchanged)
        return replace(shares.pop(-1), items=pa.concat_tables(shares.values()))


def _load(rows: DataFrame, prepared: PreparedInput, slots: int, resources: SparkResources) -> LoadedInput | None:
    tuning, execution = resources.tuning, prepared.options.execution
    measures = measures_of(prepared.options) if "value_0" in rows.columns else []
    frame = packing.packed(resources.coalesced(rows), tuning, measures, for_driver=execution == "driver")
    stored = _Stored(resources.keep(frame), resources).read()
    if not stored.fragments:
        return None
    if execution == "driver" and stored.size > packing.MOST_ON_DRIVER:
        raise packing.too_large_for_driver()
    stored.check_distinct_items()
    one_machine, threads = resources.driver_cores > 0, Threads(max(resources.driver_cores, 1))
    use_threads = one_machine if execution == "auto" else execution == "driver"
    workers: Workers = threads if use_threads else Executors(resources, resources.cores)
    # A cluster has cores that its driver lacks, so the driver takes only small work, which grows with the window.
    work = stored.size * (1 if one_machine else max(slots, 4))
    is_small = work <= tuning.driver_size and stored.items <= tuning.items_on_driver
    if execution == "driver" or (execution == "auto" and is_small):
        stats, fragments = zip(*stored.collect("input_stats", "fragment"), strict=True)
        bag = MemoryBag(list(fragments), threads)
        return LoadedInput(bag, len(fragments), InputStats.merge(stats), workers, prepared.clock)
    return LoadedInput(stored.bag("fragment"), stored.fragments, stored.input_stats(), workers, prepared.clock)
