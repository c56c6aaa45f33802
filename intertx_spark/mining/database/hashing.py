"""Hashes of items and rows: to tell that rows have changed, and that items are too many, without holding either."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError, RunFailure

SOURCE_CHANGED = (
    "The input changed during the run: Spark lost a part of it, read that part again and got other rows. "
    "Run again on input that stays the same, such as a copy in Parquet."
)
_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
# At the limit of distinct items, the sample has about this many. The margin is eight standard deviations of that.
_SAMPLED, _MARGIN = 1024, 0.25


def item_hashes(items: pa.Array | pa.ChunkedArray) -> ndarray:
    """64-bit hashes that are the same in every process, unlike Python's own."""
    values = items.to_numpy(zero_copy_only=False)
    return pd.util.hash_array(values, categorize=False) + _ODD  # or the item 0 would add nothing to a sum


def rows_digest(ptr: ndarray, hashes: ndarray, columns: Iterable[ndarray]) -> int:
    """The sum of the rows' hashes, so neither their order nor where they are cut matters. `hashes` are the items'."""
    running = np.zeros(len(hashes) + 1, np.uint64)
    np.cumsum(hashes, out=running[1:])
    rows = np.diff(running[ptr])
    for column in (np.ones(1, np.int64), *columns):
        rows += column.astype(np.float64 if column.dtype.kind == "f" else np.int64, copy=False).view(np.uint64)
        rows *= _ODD
        rows ^= rows >> _HALF
    return digest_sum([int((rows * _ODD ^ rows >> _HALF).sum())])


def digest_sum(digests: Iterable[int]) -> int:
    return sum(digests) % 2**63


def check_unchanged(digests: Iterable[int], first_read: int) -> None:
    if digest_sum(digests) != first_read:
        raise RunFailure(SOURCE_CHANGED)


def sample_of_items(hashes: ndarray) -> ndarray:
    """An item is in every fragment's sample or in none, so the samples' union tells the number of items."""
    return hashes[hashes <= np.uint64(min(2**64 * _SAMPLED // limits.DISTINCT_ITEMS, 2**64 - 1))].view(np.int64)


def _share_of_limit(sample: set[int]) -> float:
    return len(sample) / min(_SAMPLED, limits.DISTINCT_ITEMS)


def surely_too_many(sample: set[int]) -> bool:
    return _share_of_limit(sample) > 1 + _MARGIN


def maybe_too_many(sample: set[int]) -> bool:
    return _share_of_limit(sample) > 1 - _MARGIN


def too_many_items() -> IntertxError:
    return IntertxError(
        f"items has more than {limits.DISTINCT_ITEMS:,} distinct values, which is the limit. "
        "Check that the column holds items and not ids, or thin it with where."
    )
