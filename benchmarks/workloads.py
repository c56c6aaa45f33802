"""The benchmark's rows. To add one, add a `Workload` to the list."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import features
from benchmarks.contenders import Command, Contender, Intertx, IntertxOn, Options, Reading
from benchmarks.inputs import Fimi, FtseMoves, Input, Synthetic, SyntheticCsv
from benchmarks.ml_stage import MLlibStage, Stage
from benchmarks.mllib import MLlib
from benchmarks.pyfim import PyFIM
from benchmarks.rusket import Rusket
from benchmarks.self_join import PAIRS, DuckDB, OnTextLog
from benchmarks.shapes import Shape, short_log
from benchmarks.spark import CONNECT, EXECUTORS


@dataclass(frozen=True)
class Workload:
    name: str
    input: Input
    options: Options  # keywords of `itx.mine`, which the peers read too; `rules` is False unless given
    peer: Contender | None = None  # another miner, `Intertx` with other options, or a `Command`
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

RETAIL, INVOICES = features.OnlineRetail(), {"basket": "InvoiceNo", "time": "day", "period": "1mo"}
RECENT = baskets(0.01, **INVOICES, half_life=3)
COPIES = baskets(0.01, **INVOICES, weights=features.MONTHLY_WEIGHTS)
FTSE = lagged(3, 0.06, time="date", holes="skip")
GRID = lagged(2, 0.0001, space={"x": 1, "y": 1})
ALARMS = {"time": "start_timestamp", "series": "device_id", "items": "alarm_id", "min_count": 5, "max_length": 2}
MANY_RULES = lagged(3, 0.000125, rules=True, min_confidence=0, min_lead=1)
ON_EXECUTORS = IntertxOn("executors", EXECUTORS)
MINING = Intertx("mining", compare=False)


def unweighted(options: Options) -> Intertx:
    return Intertx("unweighted", compare=False, **dict.fromkeys(options.keys() & {"period", "weights", "half_life"}))


def nearly_even(periods: int) -> list[float]:
    """Weights that all differ, yet leave about as many itemsets as none do."""
    return [1 + number / 10_000 for number in range(periods)]


EVEN_T5 = lagged(3, 0.001, period=50_000, weights=nearly_even(20))
EVEN_RETAIL = baskets(0.01, **INVOICES, weights=nearly_even(13))

WORKLOADS = [
    Workload("t5-100k", t5(100_000), lagged(3, 0.007), MLlib(), target=15),
    *(
        workload
        for name, data, options, target in (
            ("t5-1m", t5(1_000_000), lagged(3, 0.001), 8),
            ("t10-1m", t10(1_000_000), lagged(4, 0.001), 20),
        )
        for workload in (
            *(Workload(f"{name}-{peer.name}", data, options, peer, target) for peer in (PyFIM(), Rusket())),
            Workload(f"{name}-executors", data, options, ours=ON_EXECUTORS),
            Workload(f"{name}-executors-only", data, options | {"execution": "cluster"}, ours=ON_EXECUTORS),
        )
    ),
    Workload("text-log", Shape(short_log, 10_000_000), PAIRS, DuckDB(), target=2, ours=OnTextLog()),
    Workload("connect-10m", t5(10_000_000), lagged(3, 0.001), Intertx(), 1 / 1.5, ours=IntertxOn("connect", CONNECT)),
    Workload("floor-1m", t5(1_000_000), lagged(3, 0.001), Reading()),
    Workload("floor-10m", t5(10_000_000), lagged(3, 0.001), Reading()),
    Workload("chess", Fimi("chess"), baskets(0.5), MLlib(), target=2, known_itemsets=1_272_932),
    Workload("connect", Fimi("connect"), baskets(0.8), MLlib(), target=2, known_itemsets=533_975),
    Workload("mushroom", Fimi("mushroom"), baskets(0.1), MLlib(), target=2, known_itemsets=574_431),
    Workload("retail", Fimi("retail"), baskets(0.0005), MLlib(), target=10, known_itemsets=19_242),
    Workload("ml-retail", Fimi("retail"), baskets(0.0005, rules=True), MLlibStage(), target=10, ours=Stage()),
    Workload("t10i4d100k", Fimi("T10I4D100K"), baskets(0.001), MLlib(), target=10, known_itemsets=27_532),
    Workload("chess-rules", Fimi("chess"), baskets(0.5, rules=True, min_confidence=0.9), MLlib(), target=2),
    Workload("ftse", FtseMoves(), FTSE, MLlib(), target=50),
    Workload("ftse-pyfim", FtseMoves(), FTSE, PyFIM()),
    # MLlib never finishes this one, so it gets the numPartitions that is best at a tenth of the size.
    Workload("t5-1m-mllib", t5(1_000_000), lagged(3, 0.007), MLlib(1), target=100, stop_at=101),
    Workload("cold-start", SyntheticCsv(2_000), {}, COLD_SPARK, target=1.6, ours=COLD_INTERTX),
    Workload("weights-pwm", RETAIL, RECENT, Intertx("apriori-w"), ours=Intertx("pwm", algorithm="pwm")),
    Workload(
        "weights-daily",
        RETAIL,
        RECENT | {"algorithm": "pwm"},
        Intertx("monthly", compare=False),
        target=1 / 3,
        ours=Intertx("daily", compare=False, period="1d", half_life=91),
    ),
    Workload(
        "weights-copies", RETAIL, COPIES, features.OnRepeatedBaskets(), stop_at=30, ours=features.WeightsAsCopies()
    ),
    Workload(
        "weights-copies-pwm",
        RETAIL,
        COPIES,
        features.OnRepeatedBaskets(),
        stop_at=30,
        ours=features.WeightsAsCopies("pwm", algorithm="pwm"),
    ),
    Workload("weights-cost-retail", RETAIL, EVEN_RETAIL, unweighted(EVEN_RETAIL), target=1 / 1.3),
    Workload("weights-cost-t5", t5(1_000_000), EVEN_T5, unweighted(EVEN_T5), target=1 / 1.3),
    Workload("grid", features.Grid(), GRID, features.PyFIMOnGrid(), target=5, ours=features.OnGrid()),
    Workload(
        "range-width",
        features.Alarms(),
        ALARMS,
        Intertx("1..60", compare=False, within="1..60"),
        ours=Intertx("1..3600", compare=False, within="1..3600"),
    ),
    Workload(
        "one-consequent",
        FtseMoves(),
        FTSE | {"min_support": 0.03, "rules": True, "min_lead": 1, "min_confidence": 0.3},
        Intertx("unconstrained", compare=False),
        target=5,
        ours=Intertx(compare=False, consequent="0"),
    ),
    *(
        Workload(
            f"readings-{suffix}",
            features.Readings(suffix),
            features.READINGS,
            features.ReadAndAggregate(),
            target=0.5,
            ours=features.FromFiles(compare=False),
        )
        for suffix in ("parquet", "csv")
    ),
    Workload(
        "evaluate",
        t5(1_000_000),
        MANY_RULES,
        MINING,
        target=0.5,
        ours=features.Applying("evaluate", "evaluate", max_tested=0),
    ),
    Workload("evaluate-p", t5(1_000_000), MANY_RULES, MINING, ours=features.Applying("with p-values", "evaluate")),
    Workload("predict", t5(1_000_000), MANY_RULES, MINING, target=0.5, ours=features.Applying("predict", "predict")),
    # At confidence 0, nearly every item would be expected at every step.
    Workload(
        "predict-all",
        t5(1_000_000),
        MANY_RULES | {"min_confidence": 0.3},
        MINING,
        target=0.5,
        ours=features.Applying("every step", "predict", every_step=True),
    ),
]
