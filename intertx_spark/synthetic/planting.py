"""The loop that fills consecutive transactions with patterns."""

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel


@helper
def _survivors(size: int, corruption: float) -> int:
    """A bit mask of the items kept. As in Agrawal and Srikant, items are dropped while a draw is below `corruption`."""
    kept = (1 << size) - 1
    while kept and np.random.random() < corruption:
        before = kept
        while kept == before:
            kept &= ~(1 << int(np.random.random() * size))
    return kept


@helper
def _fits(lags: ndarray, kept: int, step: int, sizes: ndarray, targets: ndarray) -> bool:
    lag, added = -1, 0
    for member in range(len(lags)):
        if kept >> member & 1:
            added = added + 1 if lags[member] == lag else 1
            lag = lags[member]
            if sizes[step + lag] + added > targets[step + lag]:
                return False
    return True


@helper
def _insert(item: int, step: int, slots: ndarray, sizes: ndarray) -> None:
    """Adds an item to a step, keeping its items distinct and ascending. A full transaction takes no more."""
    size, place = sizes[step], 0
    while place < size and slots[step, place] < item:
        place += 1
    if size == slots.shape[1] or (place < size and slots[step, place] == item):
        return
    for later in range(size, place, -1):
        slots[step, later] = slots[step, later - 1]
    slots[step, place] = item
    sizes[step] += 1


@kernel
def plant(
    seed: int,
    steps: int,
    starts: ndarray,
    items: ndarray,
    lags: ndarray,
    cumulative_weights: ndarray,
    corruption: ndarray,
    targets: ndarray,
    slots: ndarray,
    sizes: ndarray,
    queue: ndarray,
) -> None:
    """Fill the first `steps` rows of `slots` and `sizes`. They and `targets` have `maxspan` rows more.

    `queue` is a ring buffer of (pattern, surviving items) that did not fit. Its length also bounds the tries for one
    step, which ends the step when the patterns have too few distinct items to fill it.
    """
    np.random.seed(seed)
    head = tail = 0
    for step in range(steps):
        waiting_end = tail
        for _ in range(len(queue)):
            if sizes[step] >= targets[step]:
                break
            if head < waiting_end:
                pattern, kept = queue[head % len(queue), 0], queue[head % len(queue), 1]
                head += 1
            else:
                pattern = np.searchsorted(cumulative_weights[:-1], np.random.random())
                kept = _survivors(starts[pattern + 1] - starts[pattern], corruption[pattern])
            first, end = starts[pattern], starts[pattern + 1]
            fits = _fits(lags[first:end], kept, step, sizes, targets)
            if fits or np.random.random() < 0.5:
                for member in range(first, end):
                    if kept >> (member - first) & 1:
                        _insert(items[member], step + lags[member], slots, sizes)
            else:
                queue[tail % len(queue), 0], queue[tail % len(queue), 1] = pattern, kept
                tail += 1
                break
