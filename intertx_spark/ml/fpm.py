"""`FPGrowth` and its model, with the interface of `pyspark.ml.fpm`."""

from typing import Any, Self

from pyspark.ml import Estimator
from pyspark.ml import Model as SparkModel
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from intertx_spark.api import Model, mine
from intertx_spark.errors import IntertxError
from intertx_spark.ml.items import ItemCodec
from intertx_spark.ml.params import FPGrowthParams
from intertx_spark.ml.persistence import Fitted, Reader, Writer, load_fitted
from intertx_spark.ml.predictions import suggested, with_expected
from intertx_spark.options import Options
from intertx_spark.sql.expressions import quoted

_BASKET = "basket number"
_ANY_SUPPORT = 1e-30  # as MLlib's minSupport of 0, it keeps all that occurs


class FPGrowthModel(SparkModel, FPGrowthParams, MLWritable, MLReadable["FPGrowthModel"]):
    """The itemsets and rules that `FPGrowth` found. `transform` adds a column with the items that the rules predict."""

    def __init__(self, fitted: Fitted) -> None:
        """Use `FPGrowth.fit` or `load` to get a model."""
        super().__init__()
        self._fitted, self._lagged = fitted, Options.of_run(fitted.model.summary).lagged
        self._selected: tuple[float, Model] | None = None

    def _confident(self) -> Model:
        confidence = self.getMinConfidence()
        if self._selected is None or self._selected[0] != confidence:
            self._selected = confidence, self._fitted.model.select(min_confidence=confidence)
        return self._selected[1]

    def _side(self, name: str) -> Column:
        codec = self._fitted.codec
        if self._lagged:
            return F.transform(name, lambda each: each.withField("item", codec.decoded_item(each["item"]))).alias(name)
        return codec.decoded(F.col(f"{name}.item")).alias(name)

    @property
    def freqItemsets(self) -> DataFrame:
        """`items` and `freq`. With weights, also the weighted `support`."""
        support = ["support"] if Options.of_run(self._fitted.model.summary).weighted else []
        return self._fitted.itemsets.select(self._side("items"), _never_null("freq"), *support)

    @property
    def associationRules(self) -> DataFrame:
        """`antecedent`, `consequent`, `confidence`, `lift` and `support`, of the rules that reach `minConfidence`."""
        figures = _never_null("confidence"), "lift", _never_null("support")
        return self._confident().rules.select(self._side("antecedent"), self._side("consequent"), *figures)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        column, output, codec = self.getItemsCol(), self.getPredictionCol(), self._fitted.codec
        given = ItemCodec.of(dataset, column)
        if output in dataset.columns:
            raise IntertxError(f"predictionCol is {output!r}, and that column exists. Set another name.")
        if given.kind.simpleString() == codec.kind.simpleString():
            codec = given
        elif not (given.integers and codec.integers):
            raise IntertxError(
                f"itemsCol {column!r} is of type {given.kind.simpleString()}, but the model was fitted on "
                f"{codec.kind.simpleString()}. Cast it to that."
            )
        if self._lagged:
            return with_expected(self._confident(), dataset, given.encoded(column), codec, output)
        return dataset.withColumn(output, codec.decoded(suggested(self._confident(), given.encoded(column))))

    def write(self) -> Writer:
        return Writer(self, self._fitted)

    @classmethod
    def read(cls) -> Reader:
        return Reader(cls, lambda spark, path, metadata: cls(load_fitted(spark, path, metadata)))

    def __repr__(self) -> str:
        return f"FPGrowthModel: uid={self.uid}, numTrainingRecords={self._fitted.model.summary['transactions']}"


def _never_null(name: str) -> Column:
    """As in MLlib's schemas."""
    return F.coalesce(name, F.lit(0)).alias(name)


class FPGrowth(Estimator[FPGrowthModel], FPGrowthParams, MLWritable, MLReadable["FPGrowth"]):
    """Finds frequent itemsets and association rules, as `pyspark.ml.fpm.FPGrowth` does.

    Parameters
    ----------
    minSupport : float, default 0.3
    minConfidence : float, default 0.8
    itemsCol : str, default "items"
    predictionCol : str, default "prediction"
    numPartitions : int, optional
        It has no effect.

    It also takes the options of `mine` for lags and weights, such as `time`, `maxspan` and `half_life`.
    `explainParams` lists them.

    Examples
    --------
    >>> from intertx_spark.ml import FPGrowth
    >>> baskets = spark.createDataFrame([(["tea", "jam"],), (["tea", "jam"],), (["tea"],)], ["items"])
    >>> model = FPGrowth(minSupport=0.5, minConfidence=0.6).fit(baskets)
    >>> model.transform(baskets).collect()[-1]
    Row(items=['tea'], prediction=['jam'])
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._set(**params)

    def setParams(self, **params: Any) -> Self:
        return self._set(**params)

    def setMinSupport(self, value: float) -> Self:
        return self._set(minSupport=value)

    def setNumPartitions(self, value: int) -> Self:
        return self._set(numPartitions=value)

    def _fit(self, dataset: DataFrame) -> FPGrowthModel:
        column, options = self.getItemsCol(), self._options()
        codec, given = ItemCodec.of(dataset, column), Options.parse(options)
        rows = dataset if given.lagged else dataset.where(F.col(quoted(column)).isNotNull())
        rows = rows.withColumn(column, codec.encoded(column))
        if given.time and not given.lagged:
            # The time only dates a basket. Without a basket's id, the rows of one step would merge.
            rows, options = rows.withColumn(_BASKET, F.monotonically_increasing_id()), options | {"basket": _BASKET}
        options |= {"items": column, "min_support": self.getMinSupport() or _ANY_SUPPORT}
        try:
            # The model's minConfidence may be lowered later, so it needs every rule. It shows no baselines.
            found = mine(rows, min_confidence=0, max_tested=0, **options)
        except IntertxError as error:
            if "set by max_rules" not in str(error):
                raise
            raise IntertxError(
                f"There are more than {given.max_rules:,} rules, the limit set by max_rules, which counts those of "
                "every confidence. Raise minSupport or max_rules, or set max_length."
            ) from None
        return self._copyValues(FPGrowthModel(Fitted(found, found.itemsets, codec))._resetUid(self.uid))

    def write(self) -> Writer:
        return Writer(self)

    @classmethod
    def read(cls) -> Reader:
        return Reader(cls, lambda *_: cls())
