"""Christian Borgelt's PyFIM, on windows flattened in NumPy. Only its mining call is timed."""

import gc
from collections.abc import Sequence
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy import ndarray

from benchmarks import digest
from benchmarks.contenders import Contender, Options, least_count, window_width
from benchmarks.digest import Digest

Itemsets = list[tuple[Sequence[int], int]]


def flatten(steps: pa.ListArray, width: int) -> tuple[ndarray, ndarray]:
    """The codes `item * width + offset` of the window from each step, end to end, and where each window starts."""
    items, positions = steps.flatten().to_numpy(), steps.value_parent_indices().to_numpy()
    origins = np.concatenate([positions - lag for lag in range(width)])
    codes = np.concatenate([items * width + lag for lag in range(width)])
    order = np.argsort(origins, kind="stable")
    return codes[order], np.searchsorted(origins[order], np.arange(len(steps) + 1))


def as_baskets(codes: ndarray, starts: ndarray) -> list[list[int]]:
    # One object for each distinct code, as a careful user would have, rather than one for each occurrence.
    shared = np.arange(codes.max() + 1).astype(object)[codes]
    return [shared[start:end].tolist() for start, end in pairwise(starts)]


def omitted(baskets: list[list[int]]) -> Itemsets:
    """PyFIM leaves out the itemsets whose items are all in every basket."""
    everywhere = set(baskets[0]).intersection(*baskets)
    return [(items, len(baskets)) for size in range(len(everywhere)) for items in combinations(everywhere, size + 1)]


class PyFIM(Contender):
    name = process = "pyfim"
    settings = ("eclat", "fpgrowth")

    def prepare(self, path: Path, options: Options) -> None:
        super().prepare(path, options)
        self.baskets = self.baskets_of(pq.read_table(path))
        gc.freeze()  # or Python's collector would walk the baskets on PyFIM's time

    def baskets_of(self, table: pa.Table) -> list[list[int]]:
        steps = (table.sort_by(self.options["time"]) if "time" in self.options else table)[self.options["items"]]
        return as_baskets(*flatten(steps.combine_chunks(), window_width(self.options)))

    def run(self, setting: str) -> Itemsets:
        import fim

        return getattr(fim, setting)(self.baskets, supp=-least_count(self.options, len(self.baskets)), report="a")

    def answer(self, setting: str) -> Sequence[Digest]:
        return [digest.of_pairs(self.run(setting) + omitted(self.baskets), window_width(self.options))]
