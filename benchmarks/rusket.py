"""The Rust miner rusket, on windows flattened to a sparse matrix. Only its mining call is timed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import digest
from benchmarks.contenders import Contender, Options, least_count, window_width
from benchmarks.digest import Digest
from benchmarks.pyfim import flatten


class Rusket(Contender):
    name = process = "rusket"
    settings = ("fpgrowth", "eclat")

    def prepare(self, path: Path, options: Options) -> None:
        from scipy.sparse import csr_matrix

        super().prepare(path, options)
        steps = pq.read_table(path).sort_by(options["time"])[options["items"]].combine_chunks()
        codes, starts = flatten(steps, window_width(options))
        codes, starts = codes[starts[0] :], starts - starts[0]  # the windows before the first step are none
        self.matrix = csr_matrix((np.ones(len(codes), np.int8), codes, starts))
        self.matrix.sort_indices()

    def run(self, setting: str) -> pd.DataFrame:
        import rusket

        windows = self.matrix.shape[0]
        support = (least_count(self.options, windows) - 0.5) / windows
        return getattr(rusket, setting)(self.matrix, min_support=support, use_colnames=False)

    def answer(self, setting: str) -> Sequence[Digest]:
        found = self.run(setting)
        itemsets = pa.table(found)["itemsets"].combine_chunks()
        codes, lengths = itemsets.flatten().cast(pa.int64()).to_numpy(), itemsets.value_lengths().to_numpy()
        counts = np.rint(found["support"].to_numpy() * self.matrix.shape[0])
        return [digest.of_arrays(codes, lengths, counts, window_width(self.options))]
