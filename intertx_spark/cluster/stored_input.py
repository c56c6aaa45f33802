"""The packed input on the executors, and what the driver learns of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from intertx_spark import limits
from intertx_spark.cluster import packing
from intertx_spark.cluster.bag import collected
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.mining.bag import Bag, unchanged
from intertx_spark.mining.database import hashing
from intertx_spark.mining.database.fragments import InputStats


def _fetched(frame: Any) -> list:
    """Arrow brings large values about twice as fast as `collect`, but Spark 3.5 lacks `toArrow`."""
    if not hasattr(frame, "toArrow"):
        return frame.collect()
    return list(zip(*(column.to_pylist() for column in frame.toArrow().columns), strict=True))


@dataclass
class StoredInput:
    """The packed rows, and what the driver learned of them in the first read."""

    frame: DataFrame
    resources: SparkResources
    fragments: int = 0
    size: int = 0
    items: int = 0  # the distinct items of each fragment, added up
    sample: set[int] = field(default_factory=set)
    digests: dict[int, int] = field(default_factory=dict)  # by partition
    sent: dict[str, list[bytes | None]] = field(default_factory=dict)  # by column: what came with the figures

    def read(self) -> "StoredInput":
        parts = [f"if(parts_to_send > {at}, {name}, null)" for at, name in enumerate(packing.PARTS)]
        figures = collected(self.frame.selectExpr("spark_partition_id()", "size", "items", "digest", "sample", *parts))
        self.sent = {name: [row[at] for row in figures] for at, name in enumerate(packing.PARTS, -len(parts))}
        for partition, size, items, digest, sample, *_ in figures:
            self.fragments, self.size, self.items = self.fragments + 1, self.size + size, self.items + items
            self.digests[partition] = hashing.digest_sum([self.digests.get(partition, 0), digest])
            self.sample.update(sample)
        return self

    def has_arrived(self, *columns: str) -> bool:
        return all(None not in self.sent[name] for name in columns)

    def collect(self, *columns: str) -> list[list[Any]]:
        rows: list[Any] = list(zip(*(self.sent[name] for name in columns), strict=True))
        if not self.has_arrived(*columns):
            fetched = _fetched(self.frame.select("digest", *columns))
            hashing.check_unchanged((row[0] for row in fetched), hashing.digest_sum(self.digests.values()))
            rows = [row[1:] for row in fetched]
        return [[packing.from_bytes(part) for part in row] for row in rows]

    def bag(self, column: str) -> Bag[Any]:
        unpacked = partial(packing.unpacked, self.digests if self.resources.may_recompute(self.frame) else None)
        return self.resources.bag(self.frame.select("digest", column), unpacked, max(self.digests) + 1)

    def _merged_on_executors(self, split: Callable, combine: Callable, finish: Callable) -> dict[int, Any]:
        # The sample has about one in 10,000 of the distinct items.
        shares = 1 + len(self.sample) // self.resources.tuning.sampled_in_a_share
        return self.bag("input_stats").reduce(partial(split, shares), combine, finish, tasks=shares)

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
        few = self.fragments <= tuning.fragments_on_driver or self.has_arrived("input_stats")
        if few and self.items <= tuning.items_on_driver:
            return InputStats.merge([input_stats for [input_stats] in self.collect("input_stats")])
        shares = self._merged_on_executors(packing.input_stats_shares, packing.one_share, unchanged)
        return replace(shares.pop(-1), items=pa.concat_tables(shares.values()))
