"""Tables of many shapes, stored as people have them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy import ndarray
from numpy.random import Generator
from pyarrow import csv

from benchmarks.inputs import Input, Sources

FILES = 4
START = np.datetime64("2024-01-01", "s")


def _write_lines(table: pa.Table, file: Path) -> None:
    file.write_text("\n".join(table[0].to_pylist()))


def _write_zip(table: pa.Table, file: Path) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED) as archive, archive.open("rows.csv", "w") as rows:
        csv.write_csv(table, rows)


def _write_workbook(table: pa.Table, file: Path) -> None:
    table.to_pandas().to_excel(file, index=False)


_WRITERS = {
    "parquet": pq.write_table,
    "csv": csv.write_csv,
    "txt": _write_lines,
    "zip": _write_zip,
    "xlsx": _write_workbook,
}


@dataclass(frozen=True)
class Shape(Input):
    """About `rows` rows in no order, at scale 1."""

    make: Callable[[Generator, int], dict]
    rows: int
    suffix: str = "parquet"
    file_for_each: str | None = None  # a column whose values name the files, such as `dt=2024-01-01/rows`

    def name(self, sources: Sources) -> str:
        return f"{self.make.__name__}-{self.rows}-{sources.seed}-{sources.scale:g}.{self.suffix}"

    def write(self, sources: Sources, target: Path) -> None:
        random = np.random.default_rng(sources.seed)
        table = pa.table(self.make(random, round(self.rows * sources.scale)))
        files = {f"part-{at}": rows for at, rows in enumerate(np.array_split(random.permutation(len(table)), FILES))}
        if column := self.file_for_each:
            files, table = table.select([column]).to_pandas().groupby(column).indices, table.drop_columns(column)
        for name, rows in files.items():
            (file := target / f"{name}.{self.suffix}").parent.mkdir(parents=True, exist_ok=True)
            _WRITERS[self.suffix](table.take(rows), file)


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


def dated_log(random: Generator, rows: int) -> dict:
    """The date and the time of day are apart."""
    columns = log(random, rows)
    at = pa.array(columns.pop("at"))
    return columns | {"date": pc.strftime(at, "%d/%m/%Y"), "clock": pc.strftime(at, "%H:%M:%S")}


def lake(random: Generator, rows: int) -> dict:
    """Two years of a log, with the name of each row's file."""
    item, (host, second) = _events(random, rows, 300, [0, 7200], [20, 730 * 86_400])
    at = pa.array(START + second)
    return {"at": at, "host": _named("host", host), "event": item, "file": pc.strftime(at, "dt=%Y-%m-%d/rows")}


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


def one_hot(random: Generator, rows: int) -> dict:
    return {f"product{at}": random.poisson(0.05 + at / 200, rows) for at in range(30)}


def product_list(random: Generator, rows: int) -> dict:
    """For the items of `plain`, at any scale."""
    number = np.arange(1000)
    shelves = {"shelf": _named("shelf", number % 100), "aisle": _named("aisle", number % 20)}
    return {"item": _named("product", number), "name": _named("name", number), **shelves}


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
