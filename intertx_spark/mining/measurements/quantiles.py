"""Exact quantiles of values that lie in many blocks, with a bounded amount of them on the driver.

Each block sums its values up in chunks, of which it tells the least and greatest value and the number. That brackets
the value at any rank. The next scan looks only inside the brackets, so two scans usually settle all ranks.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.mining.bag import Bag, unchanged
from intertx_spark.mining.tuning import Tuning

Bracket = tuple[float, float]
Samples = Callable[[Any], Iterable[tuple[Hashable, ndarray]]]  # from a block, each group's values
_EVERYTHING = (-math.inf, math.inf)
_FEWEST_CHUNKS = 16


def _chunks(values: ndarray, bracket: Bracket, most: int) -> ndarray:
    """Rows of least value, greatest value and number. A value that repeats much gets a chunk to itself."""
    low, high = bracket
    below = np.count_nonzero(values < low)
    inside = np.sort(values[(values >= low) & (values <= high)])
    first, last = np.searchsorted(inside, low, "right"), np.searchsorted(inside, high, "left")
    marks = np.append(inside[first : last : max((last - first) // most, 1)], bracket)
    cuts = np.unique([*(np.searchsorted(inside, marks, side) for side in ("left", "right"))])
    chunks = np.column_stack([inside[cuts[:-1]], inside[cuts[1:] - 1], np.diff(cuts)])
    return np.vstack([[-math.inf, -math.inf, below], chunks])


def _summaries(samples: Samples, wanted: Mapping[Any, set[Bracket]] | None, most: int, block: Any) -> Iterator:
    for group, values in samples(block):
        brackets = [_EVERYTHING] if wanted is None else wanted.get(group, ())
        if brackets and len(finite := values[np.isfinite(values)]):
            yield from (((group, bracket), _chunks(finite, bracket, most)) for bracket in brackets)


def _stacked(some: ndarray, others: ndarray) -> ndarray:
    return np.vstack([some, others])


def _brackets(chunks: ndarray, ranks: Sequence[int]) -> Iterator[Bracket]:
    """If each chunk's values all were its least, the value at a rank would be too low, and if its greatest too high."""
    ends = []
    for values in chunks[:, 0], chunks[:, 1]:
        order = np.argsort(values)
        ends.append(values[order][np.searchsorted(np.cumsum(chunks[order, 2]), ranks, "right")].tolist())
    return zip(*ends, strict=True)


def quantiles(
    blocks: Bag, count: int, samples: Samples, groups: int, shares: Callable[[Any], list[float]], tuning: Tuning
) -> dict[Any, list[float]]:
    """For each group that has a finite value, the quantiles at its `shares`, interpolated like Spark's `percentile`."""

    def scan(wanted: Mapping[Any, set[Bracket]] | None, brackets: int) -> dict[Any, ndarray]:
        most = min(max(tuning.chunks_in_a_scan // (brackets * count), _FEWEST_CHUNKS), tuning.chunks_in_a_bracket)
        return blocks.reduce(partial(_summaries, samples, wanted, most), _stacked, unchanged, tasks=0)

    positions = {}
    found: dict[tuple[Any, int], Bracket] = {}
    for (group, _), chunks in scan(None, groups).items():
        positions[group] = [share * (chunks[:, 2].sum() - 1) for share in shares(group)]
        ranks = [end(position) for position in positions[group] for end in (math.floor, math.ceil)]
        found |= zip(((group, rank) for rank in ranks), _brackets(chunks, ranks), strict=True)
    while unsettled := {target: bracket for target, bracket in found.items() if bracket[0] < bracket[1]}:
        wanted: dict[Any, set[Bracket]] = {}
        for (group, _), bracket in unsettled.items():
            wanted.setdefault(group, set()).add(bracket)
        summaries = scan(wanted, len(unsettled))
        for (group, rank), bracket in unsettled.items():
            [found[group, rank]] = _brackets(summaries[group, bracket], [rank])

    def at(group: Any, position: float) -> float:
        lower, higher = math.floor(position), math.ceil(position)
        low, high = found[group, lower][0], found[group, higher][0]
        return low if low == high else float((higher - position) * low + (position - lower) * high)

    return {group: [at(group, position) for position in places] for group, places in positions.items()}
