"""The tasks that read the input: rows come from the JVM once, as Arrow, and are packed into fragments.

It imports no kernels, so a worker that only reads need not load Numba.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.resources import settle_worker
from intertx_spark.errors import IntertxError
from intertx_spark.mining.arrays import run_starts
from intertx_spark.mining.database.fragments import InputStats
from intertx_spark.mining.database.hashing import check_unchanged, item_hashes, surely_too_many, too_many_items
from intertx_spark.mining.database.packing import Packed, pack
from intertx_spark.mining.measurements.readings import Measure
from intertx_spark.mining.tuning import Tuning
from intertx_spark.sql.expressions import literal

_FIGURES = dict.fromkeys(("size", "items", "digest", "parts_to_send"), pa.int64()) | {"sample": pa.list_(pa.int64())}
PARTS = ("input_stats", "fragment")
_SCHEMA = pa.schema(_FIGURES | dict.fromkeys(PARTS, pa.binary()))

MOST_ON_DRIVER = 32_000_000  # transactions and item occurrences together, under execution=driver
_TOO_MANY, _TOO_LARGE = -1, -2  # in place of a fragment's size


def too_large_for_driver() -> IntertxError:
    return IntertxError(
        f"execution is driver, but the input has more than {MOST_ON_DRIVER:,} transactions and items together, "
        "which is the limit on the driver. Use auto or cluster."
    )


def _as_bytes(value: object, compress: bool) -> bytes:
    plain = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return pickle.dumps((len(plain), pa.compress(plain, "zstd", asbytes=True))) if compress else plain


def from_bytes(packed: bytes) -> Any:
    value = pickle.loads(packed)
    return pickle.loads(pa.decompress(value[1], value[0], "zstd")) if isinstance(value, tuple) else value


@dataclass(frozen=True)
class Packer:
    tuning: Tuning
    measures: list[Measure]
    for_driver: bool
    tasks: int  # how many there are, if that is known, or else the cores
    sent_size: int  # the input's size up to which the driver would take the fragments
    read: Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]] = iter  # from Spark's rows to the input's

    def on_driver(self, batches: Iterable[pa.RecordBatch], partition: int = 0) -> list[Packed]:
        return list(pack(batches, partition, self.tuning, self.measures, stored=False))

    def _task(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        settle_worker()
        task, seen, size, lengths = TaskContext.get(), set(), 0, np.zeros(len(PARTS))
        partition = task.partitionId() if task else 0
        # Sending a small input with its figures saves a job, and so does sending a large one's statistics.
        allowed = self.tuning.bytes_with_figures / self.tasks * (partition < self.tasks)
        for fragment, input_stats in pack(self.read(batches), partition, self.tuning, self.measures):
            sample, size = input_stats.sampled_items.tolist(), size + input_stats.size
            compress = input_stats.items.nbytes > self.tuning.item_bytes_worth_compressing
            packed = [_as_bytes(part, compress) for part in (input_stats, fragment)]
            lengths += np.cumsum([*map(len, packed)])
            parts_to_send = min(int((lengths < allowed).sum()), 1 + (size <= self.sent_size))
            row = [input_stats.size, len(input_stats.items), input_stats.digest, parts_to_send, sample, *packed]
            yield pa.record_batch([[value] for value in row], schema=_SCHEMA)
            seen.update(sample)
            # Only an error stops Spark from reading the rest. Spark 4 looks for a worker's error only when it cannot
            # write to it, and a failed worker drains its input. So this one stops reading, and sends rows
            # on which Spark itself fails.
            too_large = self.for_driver and size > MOST_ON_DRIVER
            while refusal := _TOO_MANY if surely_too_many(seen) else _TOO_LARGE * too_large:
                yield pa.record_batch([[value] for value in [refusal, 0, 0, 0, [], b"", b""]], schema=_SCHEMA)

    def packed(self, rows: DataFrame) -> DataFrame:
        """A row for each fragment: a few figures from its statistics, then the statistics and the fragment, pickled."""
        frame = rows.mapInArrow(partial(Packer._task, self), from_arrow_schema(_SCHEMA))
        for marker, error in ((_TOO_MANY, too_many_items()), (_TOO_LARGE, too_large_for_driver())):
            frame = frame.where(f"assert_true(size != {marker}, {literal(str(error))}) is null")
        return frame


def unpacked(first_read: dict[int, int] | None, partition: int, rows: Iterable[tuple]) -> Iterator[Any]:
    """Unpickles one partition, and fails at its end if Spark lost it and read other rows the second time."""
    digests = []
    for digest, value in rows:
        digests.append(digest)
        yield from_bytes(value)
    if first_read is not None:
        check_unchanged(digests, first_read.get(partition, 0))


def input_stats_shares(shares: int, input_stats: InputStats) -> Iterator[tuple[int, InputStats | pa.Table]]:
    """Splits the items' counts by hash, so that no task merges them all. The other statistics get the key -1."""
    yield -1, replace(input_stats, items=input_stats.items.take(np.arange(0)))
    items = input_stats.items["item"]
    share_of = item_hashes(items) % np.uint64(shares) if shares > 1 else np.zeros(len(items))
    for share in range(shares):
        yield share, input_stats.items.filter(share_of == share)


def one_share(a: Any, b: Any) -> InputStats | pa.Table:
    return InputStats.merge([a, b]) if isinstance(a, InputStats) else InputStats.summed([a, b])


def hash_shares(shares: int, input_stats: InputStats) -> Iterator[tuple[int, ndarray]]:
    """Splits the items' hashes likewise. They are enough to count distinct items, and far smaller than the items."""
    hashes = item_hashes(input_stats.items["item"])
    share_of = hashes % np.uint64(shares)
    return ((share, hashes[share_of == share]) for share in range(shares))


def union(some: ndarray, others: ndarray) -> ndarray:
    both = np.sort(np.concatenate([some, others]))
    return both[run_starts([both])]


def items_in_share(_share: int, hashes: ndarray) -> int:
    return len(hashes)
