"""The score by which rules are ranked everywhere."""

import numpy as np
from numpy import ndarray

SCORE_COLUMNS = ("confidence", "antecedent_freq", "consequent_support", "baseline")
CERTIFYING_Q = 0.05
_Z_95 = 1.959963984540054


def scores(confidence: ndarray, antecedent_freq: ndarray, consequent_support: ndarray, baseline: ndarray) -> ndarray:
    """Wilson's 95% lower bound of the confidence, minus the greater of the baseline and the base rate.

    A null baseline leaves the base rate. A rule with another null figure scores -inf.
    """
    hits = confidence * antecedent_freq
    spread = _Z_95 * np.sqrt(np.maximum(hits * (1 - confidence), 0) + _Z_95**2 / 4)
    score = (hits + _Z_95**2 / 2 - spread) / (antecedent_freq + _Z_95**2) - np.fmax(baseline, consequent_support)
    return np.where(np.isnan(score), -np.inf, score)


def rank_keys(confidence: ndarray, antecedent_freq: ndarray, consequent_support: ndarray, baseline: ndarray) -> ndarray:
    """What rules are sorted by, largest first. Scores with no baseline are only upper bounds, so they come last."""
    return scores(confidence, antecedent_freq, consequent_support, baseline) - 4 * np.isnan(baseline)
