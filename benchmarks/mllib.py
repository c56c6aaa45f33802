"""Spark MLlib's FPGrowth, on windows flattened to baskets with Spark SQL as its users must."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pyspark.ml.fpm import FPGrowth, FPGrowthModel
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from benchmarks import digest
from benchmarks.contenders import Contender, Options, least_count, window_width
from benchmarks.digest import Digest
from benchmarks.spark import CORES, release_heap, session


def flatten(steps: DataFrame, options: Options) -> DataFrame:
    """A basket of `item * width + offset` for each row. Unless holes are skipped, the rows' times are 0, 1, 2..."""
    width = window_width(options)
    if width == 1:
        return steps.select(F.col(options["items"]).alias("items"))
    time = F.col(options["time"])
    position = F.row_number().over(Window.orderBy(time)) - 1 if options.get("holes") == "skip" else time
    placed = steps.select(position.alias("position"), F.col(options["items"]).alias("items"))
    shifted = placed.selectExpr("*", f"explode(sequence(0, {width - 1})) AS lag").selectExpr(
        "position - lag AS origin", f"transform(items, item -> item * {width} + lag) AS codes"
    )
    return shifted.where("origin >= 0").groupBy("origin").agg(F.flatten(F.collect_list("codes")).alias("items"))


@cache
def _warm_up() -> None:
    """Once for a JVM, since a run that takes minutes is timed only once."""
    steps = session().range(20_000).selectExpr("id", "array(int(id % 7), int(7 + id % 11), int(18 + id % 13)) AS items")
    baskets = flatten(steps, {"time": "id", "items": "items", "maxspan": 3})
    for _ in range(3):
        FPGrowth(minSupport=0.005, numPartitions=CORES).fit(baskets).freqItemsets.count()


class MLlib(Contender):
    name = process = "mllib"

    def __init__(self, *partitions: int) -> None:
        self.settings = partitions or (1, CORES, 2 * CORES)  # numPartitions

    def prepare(self, path: Path, options: Options) -> None:
        super().prepare(path, options)
        _warm_up()
        self.transactions = self.read().count()
        release_heap()

    def read(self) -> DataFrame:
        return session().read.parquet(str(self.path))

    def _fit(self, partitions: int) -> FPGrowthModel:
        # MLlib's threshold is the ceiling of a product of floats. Half a count below ours, no rounding can move it.
        support = (least_count(self.options, self.transactions) - 0.5) / self.transactions
        confidence = self.options.get("min_confidence", 0.5)
        miner = FPGrowth(minSupport=support, minConfidence=confidence, numPartitions=partitions)
        return miner.fit(flatten(self.read(), self.options))

    def run(self, setting: int) -> None:
        model = self._fit(setting)
        if self.options.get("rules"):
            # Without the cache, the rules would mine the itemsets twice more.
            itemsets = model.freqItemsets.cache()
            itemsets.count()
            model.associationRules.count()
            itemsets.unpersist()
        else:
            model.freqItemsets.count()

    def answer(self, setting: int) -> Sequence[Digest]:
        model = self._fit(setting)
        digests = [digest.of_frame(model.freqItemsets, "items", "freq", window_width(self.options))]
        if self.options.get("rules"):
            freq = f"bigint(round(support * {self.transactions}))"
            digests.append(digest.of_rules(model.associationRules, "bigint(x)", freq))
        return digests
