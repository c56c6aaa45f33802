"""A fingerprint of a table of itemsets or rules that does not depend on the order of rows or of items."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Digest(NamedTuple):
    rows: int
    checksum: int


def _scramble(values: ndarray) -> ndarray:
    """SplitMix64's step, so that sums of different values do not meet by arithmetic."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def of_arrays(codes: ndarray, lengths: ndarray, counts: ndarray, width: int) -> Digest:
    """The digest of the itemsets that hold an item at offset 0. A code is `item * width + offset`.

    A miner of flattened windows also finds each itemset's shifted copies, and this leaves them out.
    """
    if not len(lengths):
        return Digest(0, 0)
    starts = np.cumsum(lengths) - lengths
    anchored = np.logical_or.reduceat(codes % width == 0, starts)
    hashes = _scramble(_scramble(np.add.reduceat(_scramble(codes), starts)) + counts.astype(np.uint64))
    return Digest(int(anchored.sum()), int(hashes[anchored].sum()))


def of_pairs(itemsets: Sequence[tuple[Sequence[int], int]], width: int) -> Digest:
    """The digest of (codes, count) pairs."""
    codes = np.fromiter(chain.from_iterable(items for items, _ in itemsets), np.int64)
    lengths = np.fromiter((len(items) for items, _ in itemsets), np.int64)
    return of_arrays(codes, lengths, np.fromiter((count for _, count in itemsets), np.int64), width)


def combine(parts: Iterable[Digest]) -> Digest:
    rows, checksums = zip(Digest(0, 0), *parts, strict=True)
    return Digest(sum(rows), sum(checksums) % 2**64)


def of_frame(frame: "DataFrame", codes: str, count: str, width: int) -> Digest:
    """The digest of a Spark table, given the SQL for a row's array of codes and for its count."""

    def digest_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            lists, counts = batch.columns
            part = of_arrays(lists.flatten().to_numpy(), lists.value_lengths().to_numpy(), counts.to_numpy(), width)
            yield pa.RecordBatch.from_pydict({"size": [part.rows], "checksum": [str(part.checksum)]})

    coded = frame.selectExpr(f"{codes} AS codes", f"{count} AS freq")
    parts = coded.mapInArrow(digest_batches, "size bigint, checksum string").collect()
    return combine(Digest(size, int(checksum)) for size, checksum in parts)


def of_rules(rules: "DataFrame", code: str, count: str) -> Digest:
    """The digest of rules, given the SQL for the code of a side's element `x`. The two sides' codes are kept apart."""
    sides = f"concat(transform(antecedent, x -> 2 * ({code})), transform(consequent, x -> 2 * ({code}) + 1))"
    return of_frame(rules, sides, count, width=1)


def disagreement(ours: Sequence[Digest], theirs: Sequence[Digest]) -> str | None:
    """How two answers differ. Each is the digest of the itemsets, then that of the rules if there are any."""
    for table, our, their in zip(("itemsets", "rules"), ours, theirs, strict=False):
        if our.rows != their.rows:
            return f"{our.rows:,} {table} against {their.rows:,}"
        if our != their:
            return f"as many {table}, but other items or counts"
    return None
