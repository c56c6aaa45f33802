"""Fragments, which are some input rows as compact arrays, and the statistics of the input."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.clock import Clock
from intertx_spark.items.normal_form import normal_texts
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.bag import Bag, MemoryBag, Threads, Workers
from intertx_spark.mining.database.hashing import digest_sum, item_hashes, too_many_items
from intertx_spark.mining.database.transactions import Transactions
from intertx_spark.mining.measurements.readings import Aggregates
from intertx_spark.mining.measurements.sentinels import extremes

_SAMPLE_OF_FRAGMENT, _SAMPLE_OF_ALL = 1024, 100_000


@dataclass
class Fragment:
    """Transactions in no order, whose items are indexes into the fragment's own `items`."""

    transactions: Transactions
    items: pa.Array
    aggregates: list[Aggregates] = field(default_factory=list)  # with `transactions`, they make `Readings`


@dataclass
class Sample:
    """Keys drawn in proportion to their transactions' sizes, the size that each stands for, and all keys' bounds."""

    keys: ndarray
    share: ndarray
    low: ndarray
    high: ndarray

    @staticmethod
    def of(transactions: Transactions, measures: int = 0) -> "Sample":
        keys, sizes = transactions.keys, transactions.sizes + (1.0 + measures)
        # Rows may take their series in turn, so even strides could meet the same series each time.
        places = np.random.default_rng(0).random(_SAMPLE_OF_FRAGMENT)
        return Sample(keys, sizes, keys.min(axis=1), keys.max(axis=1)).thinned(_SAMPLE_OF_FRAGMENT, places)

    def thinned(self, most: int, places: ndarray | float) -> "Sample":
        """One key from each of `most` equal strides. `places` says where in its stride, from 0 to 1."""
        if len(self.share) <= most:
            return self
        running = np.cumsum(self.share)
        stride = running[-1] / most
        rows = np.searchsorted(running, (np.arange(most) + places) * stride)
        return Sample(self.keys[:, rows], np.full(most, stride), self.low, self.high)

    @staticmethod
    def merge(parts: Sequence["Sample"]) -> "Sample":
        keys, share = np.hstack([part.keys for part in parts]), np.hstack([part.share for part in parts])
        low, high = np.min([part.low for part in parts], axis=0), np.max([part.high for part in parts], axis=0)
        # A sample may be merged thousands of times. So it is thinned seldom, in even strides, which draw no key twice.
        merged = Sample(keys, share, low, high)
        return merged.thinned(_SAMPLE_OF_ALL, 0.5) if len(share) > 2 * _SAMPLE_OF_ALL else merged


@dataclass
class ReadingStats:
    owners: pa.Array  # the values of `by`, or just ""
    extremes: list[ndarray]  # by measure: the values that tell its sentinels

    @staticmethod
    def merge(parts: Sequence["ReadingStats"]) -> "ReadingStats":
        owners = pa.concat_arrays([part.owners for part in parts]).unique()
        if len(owners) > limits.DISTINCT_ITEMS:
            raise too_many_items()
        by_measure = zip(*(part.extremes for part in parts), strict=True)
        return ReadingStats(owners, [extremes(np.concatenate(values)) for values in by_measure])


def owner_keys(owners: pa.Array) -> ndarray:
    return item_hashes(owners).view(np.int64)


@dataclass
class InputStats:
    """What one read of the rows tells. Those of several fragments can be merged."""

    rows: int
    faulty: bool  # whether some row has an unusable time, place, series or weight
    items: pa.Table  # `item`, and `count`: the rows it is in, so at least the transactions it is in
    sample: Sample
    first_step: int
    last_step: int
    digest: int = 0  # of the rows, in any order
    sampled_items: ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # hashes of some distinct items
    readings: ReadingStats | None = None

    @staticmethod
    def of(fragment: Fragment) -> "InputStats":
        transactions, items = fragment.transactions, fragment.items
        counts = pa.table({"item": items, "count": np.bincount(transactions.items, minlength=len(items))})
        sample = Sample.of(transactions, sum(len(each.measures) for each in fragment.aggregates))
        steps = transactions.steps
        return InputStats(len(transactions), False, counts, sample, int(steps.min()), int(steps.max()))

    @property
    def size(self) -> int:
        """Transactions and item occurrences, added up."""
        return round(self.sample.share.sum())

    @staticmethod
    def merge(parts: Sequence["InputStats"]) -> "InputStats":
        if len(parts) == 1:
            return parts[0]
        return InputStats(
            sum(part.rows for part in parts),
            any(part.faulty for part in parts),
            InputStats.summed([part.items for part in parts]),
            Sample.merge([part.sample for part in parts]),
            min(part.first_step for part in parts),
            max(part.last_step for part in parts),
            digest_sum(part.digest for part in parts),
            np.unique(np.concatenate([part.sampled_items for part in parts])),
            ReadingStats.merge(readings) if (readings := [part.readings for part in parts if part.readings]) else None,
        )

    @staticmethod
    def summed(counts: Sequence[pa.Table]) -> pa.Table:
        summed = pa.concat_tables(counts).group_by("item", use_threads=False).aggregate([("count", "sum")])
        return pa.table({"item": summed["item"], "count": summed["count_sum"]})


@dataclass
class LoadedInput:
    """The input, read once and packed into `count` fragments."""

    fragments: Bag[Fragment]
    count: int
    input_stats: InputStats
    workers: Workers
    clock: Clock | None
    until: int | None = None  # the step at which every series ends, if not at its own last row
    notes: tuple[str, ...] = ()  # on the readings

    @staticmethod
    def in_memory(
        packed: Sequence[tuple[Fragment, InputStats]], threads: Threads, clock: Clock | None
    ) -> "LoadedInput":
        fragments, stats = zip(*packed, strict=True)
        return LoadedInput(MemoryBag(list(fragments), threads), len(packed), InputStats.merge(stats), threads, clock)

    @property
    def execution(self) -> str:
        return "driver" if self.fragments.in_memory else "cluster"


def normalized(ptr: ndarray, codes: ndarray, items: pa.Array) -> tuple[ndarray, ndarray, pa.Array]:
    """Lists of codes and their items, distinct and in normal form. A blank item, or the code `len(items)`, is none."""
    merged = np.arange(len(items), dtype=np.int32)
    if pa.types.is_string(items.type):
        normal = normal_texts(items)
        distinct = pc.if_else(pc.equal(normal, ""), None, normal).dictionary_encode()
        items, merged = distinct.dictionary, distinct.indices.fill_null(-1).to_numpy()
    if len(items) < len(merged) or codes.max(initial=-1) == len(merged):
        codes = np.append(merged, np.int32(-1))[codes]
        kept = codes >= 0
        ptr, codes = offsets(kept)[ptr], codes[kept]
    return ptr, np.array(codes, np.int32), items
