"""Notes on readings such as 999.9, which instruments and archives write for "no value"."""

from collections.abc import Iterator

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.options import Options
from intertx_spark.prepare.measurements.readings import measures_of, number
from intertx_spark.sql.expressions import reading_rows

_NINES = [float(f"{'9' * whole}.{'9' * decimals}") for whole in range(2, 10) for decimals in range(5)]
_SENTINELS = [*_NINES, *(-nines for nines in _NINES), -999.25, -32768.0, 32767.0, 65535.0]


def _outlying(values: np.ndarray) -> list[float]:
    """The sentinels that lie well outside the other values. A price of 99.99 next to 89.99 is a price."""
    values = values[np.isfinite(values)]
    suspect = np.isin(values, _SENTINELS)
    found, others = np.unique(values[suspect]), values[~suspect]
    if len(others):
        margin = np.ptp(others) / 2
        found = found[(found < others.min() - margin) | (found > others.max() + margin)]
    return found.tolist()


def _extremes(frame: DataFrame, values: list[str]) -> list[list[float]]:
    """For each of the values, over all rows: its sentinels, and the least and greatest of the rest."""
    cells = frame.selectExpr(f"posexplode(array({', '.join(values)})) as (at, value)")
    sentinel = F.when(F.col("value").isin(_SENTINELS), F.col("value"))
    ends = cells.where("abs(value) < double('inf')").groupBy("at", sentinel).agg(F.min("value"), F.max("value"))
    found: list[list[float]] = [[] for _ in values]
    for at, _, least, greatest in ends.collect():
        found[at] += least, greatest
    return found


def sentinel_notes(frame: DataFrame, options: Options) -> Iterator[str]:
    """Costs a pass over the measured columns."""
    columns = list(dict.fromkeys(measure.column for measure in measures_of(options)))
    if not columns:
        return
    kinds = {field.name: field.dataType for field in frame.schema}
    with reading_rows():
        extremes = _extremes(frame, [number(column, kinds[column]) for column in columns])
    found = {column: _outlying(np.array(ends, float)) for column, ends in zip(columns, extremes, strict=True)}
    for value in sorted({value for values in found.values() for value in values}):
        holders = [column for column, values in found.items() if value in values]
        more = f" and {len(holders) - 3:,} more" if len(holders) > 3 else ""
        yield (
            f"{value:.15g} is an extreme value of {', '.join(map(repr, holders[:3]))}{more}, and looks like a code for "
            f"no reading. It counts as a real value. If it is none, use missing={value:.15g}."
        )
