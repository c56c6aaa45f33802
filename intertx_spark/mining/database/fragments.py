"""Packs Arrow rows into fragments (compact arrays of transactions), and gathers the input's statistics on the way.

The rows' columns are `items` (one item or a list) and, where they apply, `series`, `series_check`, `time`,
`space_0`, `space_1` ..., `step`, `weight`, `faulty` and `rows`, the number of input rows that a row stands for.
With neither series nor position, each row is a transaction.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.clock import Clock
from intertx_spark.items.normal_form import normal_texts
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.bag import Bag, Workers
from intertx_spark.mining.database.hashing import digest_sum, item_hashes, rows_digest, sample_of_items
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.tuning import TUNING, Tuning

_SAMPLE_OF_FRAGMENT, _SAMPLE_OF_ALL = 1024, 100_000


@dataclass
class Fragment:
    """Transactions in no order, whose items are indexes into the fragment's own `items`."""

    transactions: Transactions
    items: pa.Array


@dataclass
class Sample:
    """Keys drawn in proportion to their transactions' sizes, the size that each stands for, and all keys' bounds."""

    keys: ndarray
    share: ndarray
    low: ndarray
    high: ndarray

    @staticmethod
    def of(transactions: Transactions) -> "Sample":
        keys = transactions.keys
        return Sample(keys, transactions.sizes + 1.0, keys.min(axis=1), keys.max(axis=1)).thinned(_SAMPLE_OF_FRAGMENT)

    def thinned(self, most: int) -> "Sample":
        if len(self.share) <= most:
            return self
        running = np.cumsum(self.share)
        stride = running[-1] / most
        rows = np.searchsorted(running, (np.arange(most) + np.random.default_rng(0).random(most)) * stride)
        return Sample(self.keys[:, rows], np.full(most, stride), self.low, self.high)

    @staticmethod
    def merge(parts: Sequence["Sample"]) -> "Sample":
        keys, share = np.hstack([part.keys for part in parts]), np.hstack([part.share for part in parts])
        low, high = np.min([part.low for part in parts], axis=0), np.max([part.high for part in parts], axis=0)
        return Sample(keys, share, low, high).thinned(_SAMPLE_OF_ALL)


@dataclass
class InputStats:
    """What one read of the rows tells. Those of several fragments can be merged."""

    rows: int
    faulty: bool  # whether some row has an unusable time, place, series or weight
    items: pa.Table  # `item`, and `count`: the rows it is in, so at least the transactions it is in
    sample: Sample
    first_step: int
    last_step: int
    digest: int  # of the rows, in any order
    sampled_items: ndarray  # the hashes of a sample of the distinct items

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
        )

    @staticmethod
    def summed(counts: Sequence[pa.Table]) -> pa.Table:
        summed = pa.concat_tables(counts).group_by("item", use_threads=False).aggregate([("count", "sum")])
        return pa.table({"item": summed["item"], "count": summed["count_sum"]})


Packed = tuple[Fragment, InputStats]


@dataclass
class LoadedInput:
    """The input, read once and packed into `count` fragments."""

    fragments: Bag[Fragment]
    count: int
    input_stats: InputStats
    workers: Workers
    clock: Clock | None
    until: int | None = None  # the step at which every series ends, if not at its own last row

    @property
    def execution(self) -> str:
        return "driver" if self.fragments.in_memory else "cluster"


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _encode(column: pa.ChunkedArray) -> tuple[ndarray, ndarray, pa.Array]:
    """Where each row's items start, their codes, and the distinct items in normal form. A null or blank is none."""
    if is_list(column.type):
        ptr, flat = offsets(pc.list_value_length(column).fill_null(0).to_numpy()), pc.list_flatten(column)
    else:
        ptr, flat = np.arange(len(column) + 1), column
    encoded = flat.dictionary_encode().combine_chunks() if len(flat) else pa.array([], flat.type).dictionary_encode()
    items = encoded.dictionary.cast(pa.int64() if pa.types.is_integer(flat.type) else pa.string())
    codes = encoded.indices.fill_null(len(items)).to_numpy()
    merged = np.arange(len(items), dtype=np.int32)
    if pa.types.is_string(items.type):
        normal = normal_texts(items)
        blank = pc.equal(normal, "")
        if blank.true_count or not normal.equals(items):
            distinct = pc.if_else(blank, None, normal).dictionary_encode()
            items, merged = distinct.dictionary, distinct.indices.fill_null(-1).to_numpy()
    if encoded.null_count or len(items) < len(merged):
        codes = np.append(merged, -1)[codes]
        kept = codes >= 0
        ptr, codes = offsets(kept)[ptr], codes[kept]
    return ptr, np.array(codes, np.int32), items


def _pack_table(table: pa.Table, partition: int, first_row: int) -> Packed:
    names = ["series", "series_check", "time", *(name for name in table.column_names if name.startswith("space_"))]
    present = {name: table[name] for name in table.column_names if name not in ("items", "faulty", "rows")}
    faulty = any(column.null_count for column in present.values())
    faulty |= "faulty" in table.column_names and bool(pc.any(table["faulty"]).as_py())
    values = {name: column.fill_null(0).to_numpy() for name, column in present.items()}
    keys = np.zeros((len(names), len(table)), np.int64)
    for row, name in zip(keys, names, strict=True):
        row[:] = values.get(name, 0)
    if not values.keys() & set(names):
        keys[0], keys[1] = partition, np.arange(first_row, first_row + len(table))
    ptr, codes, items = _encode(table["items"])
    step = values["step"].astype(np.int64) if "step" in values else None
    transactions = Transactions(keys, ptr, codes, step, values.get("weight")).join_runs()
    counts = pa.table({"item": items, "count": np.bincount(codes, minlength=len(items))})
    steps = keys[TIME] if step is None else step
    rows = pc.sum(table["rows"]).as_py() if "rows" in table.column_names else len(table)
    hashes = item_hashes(items)
    hashed = rows_digest(ptr, hashes[codes], values.values()), sample_of_items(hashes)
    input_stats = InputStats(rows, faulty, counts, Sample.of(transactions), int(steps.min()), int(steps.max()), *hashed)
    return Fragment(transactions, items), input_stats


def _pack_in_parts(table: pa.Table, partition: int, first_row: int, tuning: Tuning) -> list[Packed]:
    whole = _pack_table(table, partition, first_row)
    if (parts := -(-whole[1].items.nbytes // tuning.fragment_item_bytes)) < 2:
        return [whole]
    rows = -(-len(table) // parts)
    return [_pack_table(table.slice(at, rows), partition, first_row + at) for at in range(0, len(table), rows)]


def pack(batches: Iterable[pa.RecordBatch], partition: int, tuning: Tuning | None = None) -> Iterator[Packed]:
    """One partition's rows as fragments of a bounded size, which is smaller where few items repeat."""
    waiting: list[pa.RecordBatch] = []
    tuning = tuning or TUNING.get()
    size, rows, enough = 0, 0, tuning.fragment_size
    for batch in batches:
        waiting.append(batch)
        size += len(batch) + (len(batch["items"].values) if is_list(batch["items"].type) else len(batch))
        if size >= enough:
            table = pa.Table.from_batches(waiting)
            yield from (parts := _pack_in_parts(table, partition, rows, tuning))
            waiting, size, rows, enough = [], 0, rows + len(table), max(enough // len(parts), 1)
    if size:
        yield from _pack_in_parts(pa.Table.from_batches(waiting), partition, rows, tuning)
