"""p-values and q-values from counts."""

import math

import numpy as np
from numpy import ndarray


def _upper_tail(both: int, x: int, y: int, total: int) -> float:
    # The hypergeometric terms further out than this many standard deviations are below a float's range.
    mean = x * y / total
    spread = 40 * math.sqrt(mean) + 400
    low, high = max(0, x + y - total, int(mean - spread)), min(x, y, int(mean + spread))
    k = np.arange(low, high, dtype=float)
    log_term = np.append(0.0, np.cumsum(np.log((x - k) * (y - k) / ((k + 1) * (total - x - y + k + 1)))))
    term = np.exp(log_term - log_term.max())
    return float(term[max(both - low, 0) :].sum() / term.sum())


def fisher(both: ndarray, x: ndarray, y: ndarray, total: ndarray) -> ndarray:
    """Fisher's exact test, one-sided: the chance of at least `both` joint occurrences."""
    tables = zip(both, x, y, total, strict=True)
    return np.array([_upper_tail(*map(int, table)) if table[0] else 1.0 for table in tables])


def benjamini_hochberg(p: ndarray) -> ndarray:
    order = np.argsort(p)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate((p[order] * len(p) / np.arange(1, len(p) + 1))[::-1])[::-1]
    return q
