"""Reads the input once, and decides where it is mined: small data on the driver, all else on the executors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from intertx_spark import machine
from intertx_spark.cluster import packing
from intertx_spark.cluster.bag import Executors
from intertx_spark.cluster.frames import frame_of_bag
from intertx_spark.cluster.reading_settings import quick_reading
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.cluster.stored_input import StoredInput
from intertx_spark.mining.bag import MemoryBag, Threads, Workers
from intertx_spark.mining.database.fragments import Fragment, LoadedInput
from intertx_spark.mining.measurements.bins import given_bins
from intertx_spark.mining.measurements.items import with_measured_items
from intertx_spark.mining.measurements.readings import measures_of
from intertx_spark.prepare.faults import explain_fault
from intertx_spark.prepare.parquet_rows import ParquetRows, Split, shared_out
from intertx_spark.prepare.parquet_scan import parquet_rows
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sessions import is_connect
from intertx_spark.sql.expressions import reading_rows

_ITEM_LISTS = pa.schema({"items": pa.list_(pa.string())})
_KNOWN_IN_SIZE = ("csv", "json", "fimi", "baskets", "pandas DataFrame", "Arrow frame")
_MEMORY_FOR_AN_ITEM = 256  # bytes, four times what it takes at the peak: the JVM needs its share
_TINY_ROWS = 1_000_000  # a compressed file may hold far more than its size suggests


def load(
    prepared: PreparedInput, slots: int, resources: SparkResources, rows: DataFrame | None = None
) -> LoadedInput | None:
    """Packs the input's rows, or those given, into fragments. None if there are none. `slots` is the window's size."""
    loader = _Loader(prepared, slots, resources)
    with reading_rows():
        if rows is None and (files := parquet_rows(prepared)):
            loaded = loader.from_parquet(*files)
        else:
            loaded = loader.from_frame(prepared.rows() if rows is None else rows)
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


def keyless_rows(prepared: PreparedInput, resources: SparkResources) -> DataFrame | None:
    """None if the rows have keys. Otherwise their items must name them, so those of their bins are made first."""
    options = prepared.options
    if options.dimensions or options.basket:
        return None
    if not options.bins:
        return prepared.rows()
    loaded = load(prepared, 1, resources)
    lists = frame_of_bag(resources, loaded.fragments if loaded else MemoryBag([]), _item_lists, _ITEM_LISTS)
    return lists.selectExpr("sort_array(items) as items")


@dataclass(frozen=True)
class _Loader:
    prepared: PreparedInput
    slots: int
    resources: SparkResources

    @property
    def _execution(self) -> str:
        return self.prepared.options.execution

    @property
    def _threads(self) -> Threads:
        return Threads(max(self.resources.driver_cores, 1))

    @property
    def _most_on_driver(self) -> int:
        """A cluster has cores that its driver lacks, so the driver takes only small work. A wide window is more."""
        most = min(self.resources.tuning.driver_size, machine.memory_bytes() // _MEMORY_FOR_AN_ITEM)
        auto = most if self.resources.driver_cores else 2 * most // max(self.slots, 4)
        return {"auto": auto, "driver": packing.MOST_ON_DRIVER, "cluster": 0}[self._execution]

    @property
    def _workers(self) -> Workers:
        resources = self.resources
        use_threads = resources.driver_cores if self._execution == "auto" else self._execution == "driver"
        return self._threads if use_threads else Executors(resources)

    def _in_memory(self, packed: Sequence[Any]) -> LoadedInput | None:
        if not packed:
            return None
        return replace(LoadedInput.in_memory(packed, self._threads, self.prepared.clock), workers=self._workers)

    def through_spark(self, rows: DataFrame, packer: packing.Packer) -> LoadedInput | None:
        resources, execution = self.resources, self._execution
        stored = StoredInput(resources.store(resources.unique(packer.packed(rows))), resources).read()
        if not stored.fragments:
            return None
        if execution == "driver" and stored.size > packing.MOST_ON_DRIVER:
            raise packing.too_large_for_driver()
        stored.check_distinct_items()
        few_items = execution == "driver" or stored.items <= resources.tuning.items_on_driver
        if stored.size <= self._most_on_driver and few_items:
            return self._in_memory(stored.collect("fragment", "input_stats"))
        return LoadedInput(
            stored.bag("fragment"), stored.fragments, stored.input_stats(), self._workers, self.prepared.clock
        )

    def _packer(self, measured: bool, may_be_small: bool) -> packing.Packer:
        measures, resources = measures_of(self.prepared.options) if measured else [], self.resources
        sent_size = self._most_on_driver if may_be_small else 0
        return packing.Packer(resources.tuning, measures, self._execution == "driver", resources.cores, sent_size)

    def _is_tiny(self, rows: Any) -> bool:
        """Then fetching the rows takes less time than starting a Python worker to pack them."""
        sized = self.prepared.table.facts.get("format") in _KNOWN_IN_SIZE
        if not (sized and self._most_on_driver and hasattr(rows, "toArrow")) or is_connect(rows.sparkSession):
            return False
        leaves = rows._jdf.queryExecution().analyzed().collectLeaves()
        sizes = (int(leaves.apply(at).stats().sizeInBytes()) for at in range(leaves.size()))
        return sum(sizes) <= self.resources.tuning.tiny_bytes

    def from_frame(self, rows: DataFrame) -> LoadedInput | None:
        packer = self._packer("value_0" in rows.columns, may_be_small=True)
        with quick_reading(rows, len(self.prepared.kinds)):
            if self._is_tiny(rows) and len(table := rows.coalesce(1).limit(_TINY_ROWS).toArrow()) < _TINY_ROWS:
                return self._in_memory(packer.on_driver(table.to_batches()))
            return self.through_spark(self.resources.coalesced(rows), packer)

    def from_parquet(self, rows: ParquetRows, splits: list[Split]) -> LoadedInput | None:
        resources, size = self.resources, sum(split.size for split in splits)
        is_small = size <= self._most_on_driver
        packer = self._packer(measured=True, may_be_small=is_small or bool(measures_of(self.prepared.options)))
        if is_small and not is_connect(resources.spark):
            tasks = list(enumerate(shared_out(splits, self._threads.count)))
            done = self._threads.spread(lambda task: packer.on_driver(rows.batches(task[1]), task[0]), tasks)
            return self._in_memory([packed for of_task in done for packed in of_task])
        waves = -(-size // (resources.cores * resources.tuning.size_read_in_a_task))
        numbers, splits_of = resources.rows_for(shares := shared_out(splits, waves * resources.cores))
        read = partial(_read_splits, rows, splits_of)
        return self.through_spark(numbers, replace(packer, read=read, tasks=len(shares)))


def _read_splits(rows: ParquetRows, splits_of: Callable, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return rows.batches(split for batch in batches for value in batch[0].to_pylist() for split in splits_of(value))
