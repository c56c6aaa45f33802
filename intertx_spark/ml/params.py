"""The stage's parameters: MLlib's, and some options of `mine` under their own names."""

from dataclasses import fields
from functools import partial
from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasPredictionCol

from intertx_spark.errors import IntertxError, suggestion
from intertx_spark.options import Options

OPTIONS = (
    *("time", "step", "timezone", "time_format", "series", "holes", "until"),
    *("maxspan", "within", "min_lead", "max_lead", "edges"),
    *("period", "weights", "half_life", "weight", "as_of", "lookback"),
    *("max_length", "max_itemsets", "max_rules", "execution", "scratch"),
)


def _param(name: str, meaning: str, converter: Any) -> Param:
    return Param(Params._dummy(), name, meaning, converter)


def _share(name: str, value: Any) -> float:
    if not 0 <= (share := TypeConverters.toFloat(value)) <= 1:
        raise IntertxError(f"{name} must be from 0 to 1, but is {value!r}.")
    return share


def _as_json(name: str, value: Any) -> Any:
    return Options.parse({name: value}).recorded()[name]


class FPGrowthParams(HasPredictionCol):
    itemsCol = _param("itemsCol", "The column with an array of items for each basket.", TypeConverters.toString)
    minSupport = _param("minSupport", "The least share of baskets with an itemset.", partial(_share, "minSupport"))
    minConfidence = _param("minConfidence", "The least confidence of a rule.", partial(_share, "minConfidence"))
    numPartitions = _param("numPartitions", "Has no effect: the work is divided by its size.", TypeConverters.toInt)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(minSupport=0.3, minConfidence=0.8, itemsCol="items", predictionCol="prediction")

    def _set(self, **values: Any) -> Self:
        """None gives a parameter its default."""
        known = [param.name for param in self.params]
        for name, value in values.items():
            if name not in known:
                raise IntertxError(f"FPGrowth has no parameter {name!r}.{suggestion(name, known)}")
            if value is None:
                self.clear(self.getParam(name))
        return super()._set(**{name: value for name, value in values.items() if value is not None})

    def _options(self) -> dict[str, Any]:
        return {name: self.getOrDefault(name) for name in OPTIONS if self.isSet(name)}

    def getItemsCol(self) -> str:
        return self.getOrDefault(self.itemsCol)

    def getMinSupport(self) -> float:
        return self.getOrDefault(self.minSupport)

    def getMinConfidence(self) -> float:
        return self.getOrDefault(self.minConfidence)

    def getNumPartitions(self) -> int:
        return self.getOrDefault(self.numPartitions)

    def setItemsCol(self, value: str) -> Self:
        return self._set(itemsCol=value)

    def setMinConfidence(self, value: float) -> Self:
        return self._set(minConfidence=value)

    def setPredictionCol(self, value: str) -> Self:
        return self._set(predictionCol=value)


for _declared in fields(Options):
    if (_name := _declared.name) in OPTIONS:
        setattr(FPGrowthParams, _name, _param(_name, _declared.metadata["help"], partial(_as_json, _name)))
