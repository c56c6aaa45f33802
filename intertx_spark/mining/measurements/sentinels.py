"""Notes on readings such as 999.9, which instruments and archives write for "no value"."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray

from intertx_spark.mining.measurements.readings import measures_of
from intertx_spark.options import Options

_NINES = [float(f"{'9' * whole}.{'9' * decimals}") for whole in range(2, 10) for decimals in range(5)]
_SENTINELS = frozenset([*_NINES, *(-nines for nines in _NINES), -999.25, -32768.0, 32767.0, 65535.0])


def extremes(values: ndarray) -> ndarray:
    """The few values that tell the sentinels: those, and the least and greatest of the rest."""
    ends = [np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)]
    if np.isfinite(ends).all() and _SENTINELS.isdisjoint(ends):
        return np.array(ends)
    values = values[np.isfinite(values)]
    suspect = np.isin(values, list(_SENTINELS))
    others = values[~suspect]
    return np.append(np.unique(values[suspect]), [others.min(), others.max()] if len(others) else [])


def _outlying(values: ndarray) -> list[float]:
    """The sentinels that lie well outside the other values. A price of 99.99 next to 89.99 is a price."""
    values = extremes(values)
    suspect = np.isin(values, list(_SENTINELS))
    found, others = values[suspect], values[~suspect]
    if len(others):
        margin = np.ptp(others) / 2
        found = found[(found < others.min() - margin) | (found > others.max() + margin)]
    return found.tolist()


def sentinel_notes(by_measure: Sequence[ndarray], options: Options) -> Iterator[str]:
    found = {each.column: _outlying(values) for each, values in zip(measures_of(options), by_measure, strict=True)}
    for value in sorted({value for values in found.values() for value in values}):
        holders = [column for column, values in found.items() if value in values]
        more = f" and {len(holders) - 3:,} more" if len(holders) > 3 else ""
        yield (
            f"{value:.15g} is an extreme value of {', '.join(map(repr, holders[:3]))}{more}, and looks like a code for "
            "no reading. It counts as a real value. If it is none in any column that makes items, "
            f"{'also ' if options.missing else ''}give missing={value:.15g}."
        )
