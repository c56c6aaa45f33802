"""Notes on readings such as 999.9, which instruments and archives write for "no value"."""

from collections.abc import Iterator

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.options import Options
from intertx_spark.prepare.measurements.readings import measures_of, number
from intertx_spark.sql.expressions import reading_rows

_FIRST_ROWS, _FIRST_CELLS = 10_000, 200_000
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


def _extremes(frame: DataFrame, values: list[str]) -> dict[int, np.ndarray]:
    """For each of the values, over all rows: its sentinels, and the least and greatest of the rest."""
    cells = frame.selectExpr(f"posexplode(array({', '.join(values)})) as (at, value)")
    sentinel = F.when(F.col("value").isin(_SENTINELS), F.col("value"))
    ends = cells.where("abs(value) < double('inf')").groupBy("at", sentinel).agg(F.min("value"), F.max("value"))
    rows = ends.collect()
    return {at: np.array([row[2:] for row in rows if row[0] == at], float).ravel() for at in range(len(values))}


def sentinel_notes(frame: DataFrame, options: Options) -> Iterator[str]:
    """Looks at the first rows. Only a suspicion there costs a pass over the rest, which must confirm it."""
    columns = list(dict.fromkeys(measure.column for measure in measures_of(options)))
    if not columns:
        return
    kinds = {field.name: field.dataType for field in frame.schema}
    sql = {column: number(column, kinds[column]) for column in columns}
    most = min(_FIRST_ROWS, _FIRST_CELLS // len(columns))
    with reading_rows():
        rows = frame.selectExpr(f"array({', '.join(sql.values())})").limit(most).collect()
        first = np.array([row[0] for row in rows], float).reshape(-1, len(columns))
        found = {column: odd for column, values in zip(columns, first.T, strict=True) if (odd := _outlying(values))}
        if found and len(rows) == most:
            extremes = _extremes(frame, [sql[column] for column in found])
            found = {column: odd for at, column in enumerate(found) if (odd := _outlying(extremes[at]))}
    for value in sorted({value for values in found.values() for value in values}):
        holders = [column for column, values in found.items() if value in values]
        more = f" and {len(holders) - 3:,} more" if len(holders) > 3 else ""
        yield (
            f"{value:.15g} is an extreme value of {', '.join(map(repr, holders[:3]))}{more}, and looks like a code for "
            f"no reading. It counts as a real value. If it is none, use missing={value:.15g}."
        )
