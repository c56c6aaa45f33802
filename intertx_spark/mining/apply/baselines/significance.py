"""Whether rules beat their baselines: p-values, and q-values over all that are tested."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from intertx_spark.mining.apply.scores import CERTIFYING_Q

MARGIN = 0.1  # the baseline is an estimate too, so a rule must beat it by this share
_DIGITS = 8  # the last bits of a sum depend on its order


@dataclass
class Evidence:
    """By rule, its baseline, and the hits and expected hits among the firings that could be judged."""

    baseline: ndarray
    judged: ndarray
    hits: ndarray
    expected: ndarray
    dispersion: ndarray  # the variance of the hits, over their expected number
    degrees: ndarray  # of freedom, with which that is known


def _t_tail(t: ndarray, degrees: ndarray) -> ndarray:
    """Student's upper tail, as an integral over the angle atan(t / sqrt(degrees)), which keeps tiny tails accurate."""
    nodes, weights = np.polynomial.legendre.leggauss(200)

    def beyond(angle: ndarray) -> ndarray:
        angles = angle[:, None] + (np.pi / 2 - angle[:, None]) * (nodes + 1) / 2
        return np.cos(angles) ** (degrees[:, None] - 1) @ weights * (np.pi / 2 - angle)

    tail = beyond(np.arctan(np.abs(t) / np.sqrt(degrees))) / beyond(np.zeros(len(t))) / 2
    return np.where(t > 0, tail, 1 - tail)


def _p_values(evidence: Evidence, hits: ndarray) -> ndarray:
    """The binomial likelihood ratio, scaled down by how much the hits clump."""
    with np.errstate(all="ignore"):
        firings, usual = evidence.judged, evidence.expected / evidence.judged
        expected, hits = firings * usual * (1 + MARGIN * (1 - usual)), np.maximum(hits - 0.5, 0)
        deviance = sum(
            2 * np.where(seen > 0, seen * np.log(seen / due), 0)
            for seen, due in ((hits, expected), (firings - hits, firings - expected))
        )
        t = np.sign(hits - expected) * np.sqrt(np.maximum(deviance, 0) * (1 - usual) / evidence.dispersion)
    testable = np.isfinite(t) & (usual < 1)
    return np.where(testable, _t_tail(np.where(testable, t, 0), evidence.degrees), 1)


def benjamini_hochberg(p: ndarray) -> ndarray:
    order = np.argsort(p)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate((p[order] * len(p) / np.arange(1, len(p) + 1))[::-1])[::-1]
    return q


def p_and_q_values(evidence: Evidence) -> tuple[ndarray, ndarray] | None:
    """None if the data is too short: no rule would be certified, even if all had always been right."""
    if benjamini_hochberg(_p_values(evidence, evidence.judged)).min() > CERTIFYING_Q:
        return None
    fraction, exponent = np.frexp(_p_values(evidence, evidence.hits))
    p = np.ldexp(fraction.round(_DIGITS), exponent)
    return p, benjamini_hochberg(p)
