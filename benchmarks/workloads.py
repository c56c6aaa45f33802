"""The benchmark's rows. To add one, add a `Workload` to the list."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.contenders import Command, Contender, Intertx, Options
from benchmarks.inputs import Fimi, FtseMoves, Input, Synthetic, SyntheticCsv
from benchmarks.mllib import MLlib
from benchmarks.pyfim import PyFIM


@dataclass(frozen=True)
class Workload:
    name: str
    input: Input
    options: Options  # keywords of `itx.mine`, which the peers read too; `rules` is False unless given
    peer: Contender | None = None  # another miner, `Intertx` with other options, a `Call` or a `Command`
    target: float | None = None  # the peer's time over ours
    stop_at: float | None = None  # stop the peer at this multiple of our time, which makes the ratio a lower bound
    known_itemsets: int | None = None
    ours: Contender = field(default_factory=Intertx)

    def __post_init__(self) -> None:
        if self.peer and self.peer.name == self.ours.name:
            raise ValueError(f"Both sides of {self.name} are called {self.ours.name}. Give one another name.")


def t5(transactions: int) -> Synthetic:
    return Synthetic(transactions, mean_size=5, mean_pattern_size=3, maxspan=3)


def t10(transactions: int) -> Synthetic:
    return Synthetic(transactions, mean_size=10, mean_pattern_size=4, maxspan=4)


def lagged(maxspan: int, min_support: float, **more: Any) -> Options:
    return {"time": "t", "items": "items", "maxspan": maxspan, "min_support": min_support, **more}


def baskets(min_support: float, **more: Any) -> Options:
    return {"items": "items", "min_support": min_support, **more}


COLD_INTERTX = Command(
    "intertx mine",
    Path(sys.executable).with_name("intertx"),
    *("mine", "--time", "t", "--items", "item", "--maxspan", "3", "--min-count", "8"),
)
COLD_SPARK = Command("bare-spark", Path(__file__).with_name("bare_spark.py"))

WORKLOADS = [
    Workload("t5-100k", t5(100_000), lagged(3, 0.007), MLlib(), target=15),
    Workload("t5-1m-pyfim", t5(1_000_000), lagged(3, 0.001), PyFIM(), target=2),
    Workload("t10-1m-pyfim", t10(1_000_000), lagged(4, 0.001), PyFIM(), target=6),
    Workload("t5-10m", t5(10_000_000), lagged(3, 0.001)),
    Workload("chess", Fimi("chess"), baskets(0.5), MLlib(), target=1, known_itemsets=1_272_932),
    Workload("connect", Fimi("connect"), baskets(0.8), MLlib(), target=1, known_itemsets=533_975),
    Workload("mushroom", Fimi("mushroom"), baskets(0.1), MLlib(), target=1, known_itemsets=574_431),
    Workload("retail", Fimi("retail"), baskets(0.0005), MLlib(), target=10, known_itemsets=19_242),
    Workload("t10i4d100k", Fimi("T10I4D100K"), baskets(0.001), MLlib(), target=10, known_itemsets=27_532),
    Workload("chess-rules", Fimi("chess"), baskets(0.5, rules=True, min_confidence=0.9), MLlib(), target=2),
    Workload("ftse", FtseMoves(), lagged(3, 0.06, time="date", holes="skip"), MLlib(), target=50),
    Workload("t5-1m-mllib", t5(1_000_000), lagged(3, 0.007), MLlib(), target=100, stop_at=101),
    Workload("cold-start", SyntheticCsv(2_000), {}, COLD_SPARK, target=0.8, ours=COLD_INTERTX),
]
