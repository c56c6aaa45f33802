"""`intertx_spark.ml.FPGrowth` and MLlib's: each is fitted, and both of its tables are counted."""

from collections.abc import Sequence
from typing import Any

from benchmarks import digest
from benchmarks.digest import Digest
from benchmarks.mllib import MLlib
from intertx_spark.ml import FPGrowth


class MLlibStage(MLlib):
    """Its answer has the predictions too, which are not timed."""

    def answer(self, setting: int) -> Sequence[Digest]:
        itemsets, rules = super().answer(setting)
        predicted = self._fit(setting).transform(self.read()).where("size(items) > 0")
        sides = predicted.selectExpr("items as antecedent", "prediction as consequent")
        return itemsets, digest.combine([rules, digest.of_rules(sides, "bigint(x)", "0L")])


class Stage(MLlibStage):
    name = process = "intertx"

    def __init__(self) -> None:
        super().__init__(1)

    def _fit(self, partitions: int) -> Any:
        confidence = self.options.get("min_confidence", 0.5)
        return FPGrowth(minSupport=self.options["min_support"], minConfidence=confidence).fit(self.read())

    def run(self, setting: int) -> None:
        model = self._fit(setting)
        model.freqItemsets.count()
        model.associationRules.count()
