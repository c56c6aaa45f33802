"""Rows cross from the JVM once, as Arrow, and are packed and counted where they land. Workers load only this."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.cluster.resources import settle_worker
from intertx_spark.mining.arrays import run_starts
from intertx_spark.mining.database.fragments import InputStats, pack
from intertx_spark.mining.database.hashing import check_unchanged, item_hashes, surely_too_many, too_many_items

_SCHEMA = pa.schema(
    [
        *((name, pa.int64()) for name in ("size", "items", "digest")),
        ("sample", pa.list_(pa.int64())),
        *((name, pa.binary()) for name in ("census", "fragment")),
    ]
)


# While Spark writes a partition to disk, it holds the last hundred rows in its heap. Many distinct items would fill it.
_ITEM_BYTES_WORTH_COMPRESSING = 2_000_000
_TOO_MANY = -1  # in place of a fragment's size


def _as_bytes(thing: object, compress: bool) -> bytes:
    plain = pickle.dumps(thing, pickle.HIGHEST_PROTOCOL)
    return pickle.dumps((len(plain), pa.compress(plain, "zstd", asbytes=True))) if compress else plain


def from_bytes(packed: bytes) -> Any:
    thing = pickle.loads(packed)
    return pickle.loads(pa.decompress(thing[1], thing[0], "zstd")) if isinstance(thing, tuple) else thing


def _pack_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    settle_worker()
    task, seen = TaskContext.get(), set()
    for fragment, input_stats in pack(batches, task.partitionId() if task else 0):
        sample = input_stats.sampled_items.tolist()
        packed = [
            _as_bytes(part, input_stats.items.nbytes > _ITEM_BYTES_WORTH_COMPRESSING)
            for part in (input_stats, fragment)
        ]
        row = [input_stats.size, len(input_stats.items), input_stats.digest, sample, *packed]
        yield pa.record_batch([[value] for value in row], schema=_SCHEMA)
        seen.update(sample)
        # Only an error stops Spark from reading the rest. Spark 4 looks for a worker's error only when it cannot
        # write to it, and a failed worker drains its input. So this one stops reading, and sends rows
        # on which Spark itself fails.
        while surely_too_many(seen):
            yield pa.record_batch([[value] for value in [_TOO_MANY, 0, 0, [], b"", b""]], schema=_SCHEMA)


def packed(rows: DataFrame) -> DataFrame:
    """A row for each fragment: a few figures from its census, the census and itself."""
    schema = "size long, items long, digest long, sample array<long>, census binary, fragment binary"
    refusal = F.assert_true(F.col("size") != _TOO_MANY, str(too_many_items()))
    return rows.mapInArrow(_pack_partition, schema).where(refusal.isNull())


def unpacked(first_read: dict[int, int], partition: int, rows: Iterable[tuple[int, bytes]]) -> Iterator[Any]:
    """The things of one partition, which Spark may have lost and read again. A task that fails leaves no output."""
    digests = []
    for digest, thing in rows:
        digests.append(digest)
        yield from_bytes(thing)
    check_unchanged(digests, first_read.get(partition, 0))


def input_stats_shares(shares: int, input_stats: InputStats) -> Iterator[tuple[int, InputStats | pa.Table]]:
    """The items' counts in shares, so that no task merges them all, and the rest of the census at -1."""
    yield -1, replace(input_stats, items=input_stats.items.take(np.arange(0)))
    share_of = (
        item_hashes(input_stats.items["item"]) % np.uint64(shares) if shares > 1 else np.zeros(len(input_stats.items))
    )
    for share in range(shares):
        yield share, input_stats.items.filter(share_of == share)


def one_share(a: Any, b: Any) -> InputStats | pa.Table:
    return InputStats.merge([a, b]) if isinstance(a, InputStats) else InputStats.summed([a, b])


def hash_shares(shares: int, input_stats: InputStats) -> Iterator[tuple[int, ndarray]]:
    """The items' hashes in shares, which count the items at a small part of their size."""
    hashes = item_hashes(input_stats.items["item"])
    share_of = hashes % np.uint64(shares)
    return ((share, hashes[share_of == share]) for share in range(shares))


def union(some: ndarray, others: ndarray) -> ndarray:
    both = np.sort(np.concatenate([some, others]))
    return both[run_starts([both])]


def items_in_share(_share: int, hashes: ndarray) -> int:
    return len(hashes)


def whole_share(_share: int, value: Any) -> Any:
    return value
