"""Run as a program, this mines a tiny log, which compiles the kernels that most runs need."""

import numpy as np
import pyarrow as pa

from intertx_spark.clock import Clock, Span
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.packing import pack
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.options import Options


def warm_up() -> None:
    """Of pairs only: the run that waits for this reaches the longer itemsets first, and compiles for them meanwhile."""
    steps = np.random.default_rng(0).permutation(600)
    rows = pa.table({"time": steps // 2, "items": steps % 6})
    options = Options.parse({"time": "t", "items": "items", "maxspan": 2, "max_length": 2, "min_count": 5})
    loaded = LoadedInput.in_memory(list(pack(rows.to_batches(), 0)), Threads(), Clock(Span.parse(1)))
    mine_loaded(loaded, MiningSpec(options, Window.of(options)), lambda _: None)


if __name__ == "__main__":
    warm_up()
