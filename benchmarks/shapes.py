"""Tables of many shapes, and a job for each feature: what `benchmarks.survey` times."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy import ndarray
from numpy.random import Generator
from pyarrow import csv

from benchmarks.contenders import Options
from benchmarks.inputs import Input, Sources

FILES = 4
START = np.datetime64("2024-01-01", "s")


@dataclass(frozen=True)
class Shape(Input):
    """About `rows` rows in no order, at scale 1."""

    make: Callable[[Generator, int], dict]
    rows: int
    suffix: str = "parquet"

    def name(self, sources: Sources) -> str:
        return f"{self.make.__name__}-{self.rows}-{sources.seed}-{sources.scale:g}.{self.suffix}"

    def write(self, sources: Sources, target: Path) -> None:
        random = np.random.default_rng(sources.seed)
        table = pa.table(self.make(random, round(self.rows * sources.scale)))
        write = pq.write_table if self.suffix == "parquet" else csv.write_csv
        target.mkdir()
        for number, rows in enumerate(np.array_split(random.permutation(len(table)), FILES)):
            write(table.take(rows), target / f"part-{number}.{self.suffix}")


def _named(prefix: str, numbers: ndarray) -> pa.Array:
    return pa.array([f"{prefix}-{number:06d}" for number in range(numbers.max() + 1)]).take(numbers)


def _events(random: Generator, rows: int, kinds: int, gaps: list[int], box: list[int]) -> tuple[ndarray, ndarray]:
    """Items by Zipf's law, and their places in a box. Half are followed by their own successor, after its own gap."""
    share = 1 / (10 + np.arange(kinds))
    item = random.choice(kinds, rows * 2 // 3, p=share / share.sum())
    place = random.integers(box, size=(len(item), len(box)))
    successor, gap = random.permutation(kinds), random.integers(np.add(gaps, 1), size=(kinds, len(box)))
    echoed = random.random(len(item)) < 0.5
    return np.append(item, successor[item][echoed]), np.vstack([place, (place + gap[item])[echoed]]).T


def log(random: Generator, rows: int, hosts: int = 1000, kinds: int = 2000) -> dict:
    """Each host has one event a minute on average."""
    item, (host, second) = _events(random, rows, kinds, [0, 240], [hosts, rows * 60 // hosts])
    level = pa.array(["info", "warn", "debug"]).take(item % 3)
    return {"at": START + second, "host": _named("host", host), "event": _named("event", item), "level": level}


def short_log(random: Generator, rows: int) -> dict:
    return {name: column for name, column in log(random, rows, 500, 300).items() if name != "level"}


def epoch_log(random: Generator, rows: int) -> dict:
    columns = log(random, rows)
    return columns | {"at": columns["at"].astype("datetime64[ms]").astype(np.int64)}


def item_columns(random: Generator, rows: int) -> dict:
    """A basket in each row, padded to eight columns."""
    item, (basket,) = _events(random, rows * 4, 1000, [0], [rows])
    order = np.argsort(basket, kind="stable")
    starts, sizes = np.searchsorted(basket[order], np.arange(rows)), np.bincount(basket, minlength=rows)
    names = _named("product", item[order])
    return {f"item{at}": names.take(pa.array(starts + at, mask=at >= sizes)) for at in range(8)}


def lists(random: Generator, rows: int) -> dict:
    cells = [column.fill_null("") for column in item_columns(random, rows).values()]
    return {"items": pc.utf8_rtrim(pc.binary_join_element_wise(*cells, ","), ",")}


def wide(random: Generator, rows: int) -> dict:
    """2,000 sensors."""
    return {"t": np.arange(rows), **{f"s{at}": np.round(random.normal(50, 10, rows), 1) for at in range(2000)}}


def sensors(random: Generator, rows: int) -> dict:
    hour, sensor = np.divmod(np.arange(rows), 500)
    level = np.round(50 + 30 * np.sin(random.normal(0, 0.3, (hour[-1] + 1, 500)).cumsum(axis=0)), 2).ravel()[:rows]
    return {"at": START + 3600 * hour, "sensor": _named("sensor", sensor), "level": level}


def catalogue(random: Generator, rows: int) -> dict:
    item, (step,) = _events(random, rows, 100_000, [2], [rows // 8])
    return {"t": step, "item": _named("product", item)}


def visits(random: Generator, rows: int) -> dict:
    """Customers with eight purchases each."""
    item, (customer, day) = _events(random, rows, 1000, [0, 3], [rows // 8, 14])
    day = START.astype("datetime64[D]") + day + customer % 300
    return {"day": day, "customer": _named("customer", customer), "item": _named("product", item)}


def trickle(random: Generator, rows: int) -> dict:
    item, (step,) = _events(random, rows, 500, [100], [rows // 2])
    return {"t": step, "item": item}


def crowd(random: Generator, rows: int) -> dict:
    """Thirty items, each at half of the steps."""
    step, item = np.nonzero(random.random((rows // 15, 30)) < np.linspace(0.3, 0.7, 30))
    return {"t": step, "item": item}


def rare(random: Generator, rows: int) -> dict:
    """One event in a thousand seconds."""
    item, (second,) = _events(random, rows, 5000, [60], [rows * 1000])
    return {"t": second, "item": item}


def plain(random: Generator, rows: int) -> dict:
    item, (step,) = _events(random, rows, 1000, [3], [rows // 5])
    return {"t": step, "item": _named("product", item)}


def field(random: Generator, rows: int) -> dict:
    item, (step, x, y) = _events(random, rows, 200, [2, 2, 2], [rows // 10_000, 200, 200])
    return {"t": step, "x": (x + random.random(len(x))) / 10, "y": (y + random.random(len(y))) / 10, "item": item}


def receipts(random: Generator, rows: int) -> dict:
    item, (receipt,) = _events(random, rows, 5000, [0], [rows // 10])
    day = START.astype("datetime64[D]") + receipt % 730
    return {"receipt": _named("receipt", receipt), "day": day, "item": item, "value": 1 + receipt % 97 / 4}


def prices(random: Generator, rows: int) -> dict:
    """2,500 days of tickers that move with the market."""
    moves = random.normal(0, 0.012, (2500, 1)) + random.normal(0, 0.012, (2500, rows // 2500))
    day, ticker = np.indices(moves.shape).reshape(2, -1)
    close = np.round(100 * np.exp(moves.cumsum(axis=0)), 2).ravel()
    return {"day": START.astype("datetime64[D]") + day, "ticker": _named("ticker", ticker), "close": close}


def stations(random: Generator, rows: int) -> dict:
    hour, station = np.divmod(np.arange(rows), 50)
    drifts = np.sin(random.normal(0, 0.3, (4, hour[-1] + 1, 50)).cumsum(axis=1)).reshape(4, -1)[:, :rows]
    readings = dict(zip(("heat", "wind", "rain", "pressure"), np.round(50 + 30 * drifts, 1), strict=True))
    sky = pa.array(["clear", "cloud", "fog"]).take(random.integers(3, size=rows))
    return {"at": START + 3600 * hour, "station": _named("station", station), "sky": sky, **readings}


MILLION = 1_000_000
LOG, PLAIN = Shape(log, 10 * MILLION), Shape(plain, 5 * MILLION)
VISITS, CROWD = Shape(visits, 8 * MILLION), Shape(crowd, 3 * MILLION)
HOSTS = {"time": "at", "series": "host", "items": "event", "min_confidence": 0.1}
MINUTES = HOSTS | {"step": "1min", "maxspan": 5, "min_support": 0.0001}
STEPS = {"time": "t", "items": "item", "min_confidence": 0.1}
USUAL = STEPS | {"maxspan": 3, "min_support": 0.0005}
CUSTOMERS = {"time": "day", "series": "customer", "items": "item", "maxspan": 3, "min_support": 0.0001}
DENSE = STEPS | {"maxspan": 2, "min_support": 0.08}
AISLES = {f"product-{number:06d}": f"aisle-{number % 100}" for number in range(1000)}

JOBS: dict[str, tuple[Shape, Options]] = {
    "string-log": (LOG, MINUTES),
    "csv-log": (Shape(log, 2 * MILLION, "csv"), MINUTES | {"where": "level != 'debug'"}),
    "many-items": (Shape(catalogue, 8 * MILLION), STEPS | {"maxspan": 2, "min_support": 0.0001}),
    "short-series": (VISITS, CUSTOMERS),
    "skipped-holes": (VISITS, CUSTOMERS | {"holes": "skip"}),
    "maxspan-100": (Shape(trickle, 2 * MILLION), STEPS | {"maxspan": 100, "min_support": 0.001}),
    "dense": (CROWD, DENSE | {"min_lead": 1, "min_confidence": 0.7}),
    "many-rules": (CROWD, DENSE | {"min_confidence": 0}),
    "closed": (CROWD, DENSE | {"itemsets": "closed", "rules": False}),
    "sparse": (Shape(rare, 5 * MILLION), STEPS | {"maxspan": 60, "min_count": 5}),
    "low-support": (PLAIN, USUAL | {"min_support": 0.00005}),
    "half-life": (PLAIN, USUAL | {"period": 1000, "half_life": 200}),
    "pwm": (
        Shape(receipts, 5 * MILLION),
        {"basket": "receipt", "time": "day", "items": "item", "min_support": 0.0005, "algorithm": "pwm"}
        | {"period": "1mo", "half_life": 6, "weight": "value"},
    ),
    "three-dimensions": (
        Shape(field, 4 * MILLION),
        STEPS | {"space": {"x": 0.1, "y": 0.1}, "maxspan": 2, "min_support": 0.00005},
    ),
    "ranges": (LOG, HOSTS | {"step": "1s", "within": ["1..60", "61..600"], "min_support": 0.000005}),
    "hierarchy": (PLAIN, USUAL | {"min_support": 0.002, "hierarchy": AISLES}),
    "template": (PLAIN, USUAL | {"min_support": 0.00005, "consequent": "product-00001*", "min_lead": 1}),
    "top-k": (PLAIN, STEPS | {"maxspan": 3, "top_k": 1000, "min_lead": 1}),
    "improvement": (PLAIN, USUAL | {"min_support": 0.0002, "min_improvement": 0.01}),
    "evaluation": (VISITS, CUSTOMERS | {"min_confidence": 0.01, "holdout_from": "2024-08-01"}),
    "stocks": (
        Shape(prices, MILLION),
        {"time": "day", "by": "ticker", "changes": {"close": "2%"}, "holes": "skip", "maxspan": 3}
        | {"max_length": 3, "min_support": 0.03, "min_lead": 1},
    ),
    "readings": (
        Shape(sensors, 3 * MILLION),
        {"time": "at", "step": "1h", "series": "sensor", "bins": {"level": {"quantiles": 4}}, "changes": {"level": 5}}
        | {"maxspan": 2, "min_support": 0.01},
    ),
    "wide-csv": (
        Shape(wide, 2000, "csv"),
        {"time": "t", "bins": {"s*": {"edges": [35, 65]}}, "max_length": 1, "min_support": 0.05, "rules": False},
    ),
    "epoch-until": (Shape(epoch_log, 2 * MILLION), MINUTES | {"until": "end"}),
    "item-columns": (Shape(item_columns, MILLION, "csv"), {"items": "item*", "min_support": 0.0005}),
    "lists": (Shape(lists, MILLION, "csv"), {"items": "items", "item_separator": ",", "min_support": 0.0005}),
    "weather": (
        Shape(stations, 2 * MILLION),
        {"time": "at", "step": "1h", "series": "station", "categories": "sky", "changes": {"pressure": 2}}
        | {"bins": {sensor: {"quantiles": 4} for sensor in ("heat", "wind", "rain")}}
        | {"maxspan": 3, "max_length": 4, "min_support": 0.005, "min_lead": 1},
    ),
}
