"""The data sets. Each is generated or converted once, into the cache folder."""

import gzip
import hashlib
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.spark import session
from intertx_spark import synthetic
from intertx_spark.fs.paths import location
from intertx_spark.synthetic import output
from intertx_spark.synthetic.chunks import chunk_count, make_chunk
from intertx_spark.synthetic.patterns import draw_patterns


@dataclass(frozen=True)
class Sources:
    cache: Path
    data: Path | None = None
    seed: int = 0
    scale: float = 1


class Input(ABC):
    public_file: str | None = None  # its path under --data

    @abstractmethod
    def name(self, sources: Sources) -> str:
        """Its name in the cache, which differs whenever the content does."""

    @abstractmethod
    def write(self, sources: Sources, target: Path) -> None: ...

    def available(self, sources: Sources) -> bool:
        return self.public_file is None or bool(sources.data and (sources.data / self.public_file).exists())

    def cached(self, sources: Sources) -> Path:
        target = sources.cache / self.name(sources)
        if not target.exists():
            unfinished = sources.cache / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            self.write(sources, unfinished / target.name)
            (unfinished / target.name).rename(target)
            unfinished.rmdir()
        return target


class Synthetic(Input):
    """`intertx generate` with these parameters."""

    def __init__(self, transactions: int, **parameters: Any) -> None:
        self.transactions, self.parameters = transactions, parameters

    def recipe(self, sources: Sources) -> synthetic.Recipe:
        transactions = max(1, round(self.transactions * sources.scale))
        return synthetic.Recipe.parse({**self.parameters, "transactions": transactions, "seed": sources.seed})

    def name(self, sources: Sources) -> str:
        recipe = self.recipe(sources)
        generator = b"".join(file.read_bytes() for file in sorted(Path(synthetic.__file__).parent.glob("*.py")))
        return f"{recipe.name}-{hashlib.sha256(generator + repr(recipe).encode()).hexdigest()[:8]}"

    def write(self, sources: Sources, target: Path) -> None:
        output.write(session(), self.recipe(sources), location(target))


class SyntheticCsv(Synthetic):
    """The same as one CSV file, with a row (t, item) for each item."""

    def name(self, sources: Sources) -> str:
        return f"{super().name(sources)}.csv"

    def write(self, sources: Sources, target: Path) -> None:
        recipe = self.recipe(sources)
        patterns = draw_patterns(recipe)
        table = pa.Table.from_batches(make_chunk(recipe, patterns, number) for number in range(chunk_count(recipe)))
        table.to_pandas().explode("items").rename(columns={"items": "item"}).to_csv(target, index=False)


class Public(Input):
    """A public file, converted to Parquet."""

    public_file: str

    @abstractmethod
    def convert(self, file: Path) -> pa.Table: ...

    def name(self, sources: Sources) -> str:
        return f"{type(self).__name__}-{Path(self.public_file).name.split('.')[0]}.parquet".lower()

    def write(self, sources: Sources, target: Path) -> None:
        assert sources.data
        pq.write_table(self.convert(sources.data / self.public_file), target)


class Fimi(Public):
    """A file of the FIMI repository: one basket a line."""

    def __init__(self, name: str) -> None:
        self.public_file = f"fimi/{name}.dat.gz"

    def convert(self, file: Path) -> pa.Table:
        with gzip.open(file, "rt") as lines:
            baskets = [sorted({int(item) for item in line.split()}) for line in lines]
        return pa.table({"items": pa.array(baskets, pa.list_(pa.int32()))})


class FtseMoves(Public):
    """For each trading day, item 2n if the nth ticker rose by over 1% since its last price, and 2n + 1 if it fell."""

    public_file = "ftse100_prices.csv.gz"

    def convert(self, file: Path) -> pa.Table:
        prices = pd.read_csv(file, index_col="Date", parse_dates=["Date"]).sort_index()
        moves = (prices / prices.ffill().shift() - 1).to_numpy()
        happened = np.stack([moves > 0.01, moves < -0.01], axis=2).reshape(len(moves), -1)
        items = pa.array([np.flatnonzero(day) for day in happened], pa.list_(pa.int32()))
        return pa.table({"date": pa.array(prices.index).cast(pa.date32()), "items": items})
