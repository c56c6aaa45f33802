"""Inputs and contenders for the rows on weights, space, ranges, measurements and applying a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import intertx_spark as itx
from benchmarks import digest
from benchmarks.contenders import Contender, Intertx, Options
from benchmarks.digest import Digest
from benchmarks.inputs import Input, Public, Sources
from benchmarks.mllib import MLlib
from benchmarks.pyfim import PyFIM, as_baskets
from benchmarks.spark import session

MONTHLY_WEIGHTS = [1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4]
GRID, GRID_WINDOW = (1000, 100, 100), (3, 3, 3)
READINGS: Options = {
    "series": "site",
    "time": "at",
    "step": "1h",
    "bins": {sensor: {"edges": [35, 65]} for sensor in ("heat", "flow", "load", "noise")},
    "maxspan": 2,
    "max_length": 3,
    "min_support": 0.02,
}


class OnlineRetail(Public):
    """A row for each invoice with sales, with its month's whole-number weight."""

    public_file = "online_retail"

    def convert(self, file: Path) -> pa.Table:
        lines = pd.concat(
            pd.read_csv(day, dtype={"InvoiceNo": str, "StockCode": str}) for day in sorted(file.iterdir())
        )
        lines = lines.query("Quantity > 0 and UnitPrice > 0")
        lines = lines.assign(item=pd.factorize(lines["StockCode"])[0], day=pd.to_datetime(lines["InvoiceDate"]))
        invoices = lines.groupby("InvoiceNo").agg(day=("day", "min"), items=("item", lambda items: sorted(set(items))))
        month = pd.factorize(invoices["day"].dt.to_period("M"), sort=True)[0]
        invoices = invoices.assign(day=invoices["day"].dt.date, copies=np.array(MONTHLY_WEIGHTS)[month])
        return pa.Table.from_pandas(invoices.reset_index())


class Alarms(Public):
    public_file = "alarms/wireless.csv"

    def convert(self, file: Path) -> pa.Table:
        return pa.Table.from_pandas(pd.read_csv(file))


class OnRepeatedBaskets(MLlib):
    def read(self) -> DataFrame:
        return super().read().selectExpr("items", "explode(sequence(1, copies))")


class WeightsAsCopies(Intertx):
    """Its answer has the counts that baskets repeated by their weights would give."""

    def freq(self, model: "itx.Model") -> str:
        total = sum(period["transactions"] * period["weight"] for period in model.summary["periods"])
        return f"bigint(round(support * {total}))"


class Grid(Input):
    """Events of 100 kinds, some far commoner, in about a quarter of a grid's cells. Half of them repeat nearby."""

    def name(self, sources: Sources) -> str:
        return f"grid-{sources.seed}-{sources.scale}.parquet"

    def write(self, sources: Sources, target: Path) -> None:
        random, shape = np.random.default_rng(sources.seed), np.array([max(int(GRID[0] * sources.scale), 3), *GRID[1:]])
        events, share = shape.prod() // 5, random.exponential(size=100)
        cell, item = random.integers(shape, size=(events, 3)), random.choice(100, events, p=share / share.sum())
        echo, gap = random.permutation(100), random.integers([0, -2, -2], 3, size=(100, 3))
        echoed = random.random(events) < 0.5
        cell, item = np.vstack([cell, (cell + gap[item])[echoed] % shape]), np.append(item, echo[item][echoed])
        rows = pd.DataFrame(cell, columns=["t", "x", "y"]).assign(items=item).drop_duplicates()
        target.mkdir()
        for number, part in rows.groupby(rows["t"] * 4 // shape[0]):
            pq.write_table(pa.Table.from_pandas(part, preserve_index=False), target / f"part-{number}.parquet")


class OnGrid(Intertx):
    def code(self) -> tuple[str, int]:
        return "bigint(x.item) * 27 + x.lag * 9 + x.d_x * 3 + x.d_y", 1


class PyFIMOnGrid(PyFIM):
    """A basket for the window at every cell."""

    def baskets_of(self, table: pa.Table) -> list[list[int]]:
        cell, item = np.stack([table[name].to_numpy() for name in "txy"]), table["items"].to_numpy()
        shape, origins, codes = cell.max(axis=1) + 1, [], []
        for slot, offset in enumerate(np.ndindex(GRID_WINDOW)):
            origin = cell - np.array(offset)[:, None]
            inside = (origin >= 0).all(axis=0)
            origins.append(np.ravel_multi_index(tuple(origin[:, inside]), shape).astype(np.int32))
            codes.append((item[inside] * 27 + slot).astype(np.int32))
        origin = np.concatenate(origins)
        starts = np.append(0, np.cumsum(np.bincount(origin, minlength=shape.prod())))
        return as_baskets(np.concatenate(codes)[np.argsort(origin, kind="stable")], starts)

    def answer(self, setting: str) -> Sequence[Digest]:
        def starts_at_zero(codes: Sequence[int]) -> bool:
            return not np.array(np.unravel_index(np.array(codes) % 27, GRID_WINDOW)).min(axis=1).any()

        return [digest.of_pairs([found for found in self.run(setting) if starts_at_zero(found[0])], 1)]


class Applying(Intertx):
    """Times one of a mined model's methods on its own input."""

    def __init__(self, name: str, method: str, **arguments: Any) -> None:
        super().__init__(name, compare=False)
        self.method, self.arguments = method, arguments

    def prepare(self, path: Path, options: Options) -> None:
        super().prepare(path, options)
        self.model = self._mine()

    def run(self, setting: None) -> None:
        getattr(self.model, self.method)(session().read.parquet(str(self.path)), **self.arguments).count()
        self.model.unpersist()


class Readings(Input):
    """Four sensors' readings every five minutes, at 100 sites: 20 million rows, in four files."""

    def __init__(self, suffix: str) -> None:
        self.suffix = suffix

    def name(self, sources: Sources) -> str:
        return f"readings-{sources.seed}-{sources.scale}.{self.suffix}"

    def write(self, sources: Sources, target: Path) -> None:
        random, steps = np.random.default_rng(sources.seed), int(200_000 * sources.scale)
        target.mkdir()
        for part in range(4):
            at = np.datetime64("2022-01-01", "s") + 300 * np.tile(np.arange(steps), 25)
            columns = {"site": np.repeat(np.arange(25) + 25 * part, steps), "at": at}
            for sensor in READINGS["bins"]:
                drift = np.sin(np.cumsum(random.normal(0, 0.1, len(at))))
                columns[sensor] = np.round(50 + 30 * drift + random.normal(0, 2, len(at)), 1)
            write = pq.write_table if self.suffix == "parquet" else csv.write_csv
            write(pa.table(columns), target / f"part-{part}.{self.suffix}")


class FromFiles(Intertx):
    def _mine(self) -> "itx.Model":
        return itx.mine(self.path, spark=session(), **self.options)


class ReadAndAggregate(Contender):
    """What Spark alone needs to read the readings, with their schema given, and aggregate them by step."""

    name = "aggregate"

    def run(self, setting: None) -> None:
        schema = ", ".join(["site long", "at timestamp_ntz", *(f"{sensor} double" for sensor in READINGS["bins"])])
        reader = session().read.schema(schema).options(header=True, timestampNTZFormat="yyyy-MM-dd HH:mm:ss")
        rows = reader.load(str(self.path), format=self.path.suffix[1:])
        steps = rows.groupBy("site", F.date_trunc("hour", "at")).agg(dict.fromkeys(READINGS["bins"], "mean"))
        steps.write.format("noop").mode("overwrite").save()
