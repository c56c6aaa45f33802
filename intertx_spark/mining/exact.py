"""Exact arithmetic on counts and weights, which may outgrow 64 bits."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy import ndarray

ROOMY = 2**62  # below this, two int64 values can be added without overflow


def as_typed(number: float) -> Fraction:
    """A float as the decimal that the user typed: 0.07 is 7/100."""
    return Fraction(str(number))


def min_weighted_count(support: Fraction, total: int) -> int:
    return max(1, math.ceil(support * total))


def dtype_for(bound: float) -> Any:
    """int64 where it holds every value up to `bound`, else Python integers."""
    return np.int64 if bound < ROOMY else object


def ratio(above: Any, below: Any) -> ndarray:
    """above / below as floats; NaN for 0 / 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(above, np.float64) / np.asarray(below, np.float64)


def margin_sign(a: ndarray, b: ndarray, c: Any, d: Any, margin: Fraction) -> ndarray:
    """The sign of a/b - c/d - margin. Floats settle all but the near ties, and integers settle those."""
    difference = ratio(a, b) - ratio(c, d) - float(margin)
    sign = np.sign(np.nan_to_num(difference, nan=-1.0)).astype(np.int8)
    near = np.flatnonzero(np.abs(difference) < 1e-9)
    if len(near):
        terms = [np.broadcast_to(term, sign.shape)[near] for term in (a, b, c, d)]
        dtype = dtype_for(int(terms[1].max()) * int(terms[3].max()) * margin.denominator)
        a, b, c, d = (term.astype(dtype) for term in terms)
        exact = (a * d - c * b) * margin.denominator - margin.numerator * b * d
        sign[near] = (exact > 0).astype(np.int8) - (exact < 0)
    return sign


def at_least(above: ndarray, below: ndarray, share: Fraction) -> ndarray:
    return margin_sign(above, below, 0, 1, share) >= 0
