"""Saves a stage as Spark ML does, with Spark's own writers, so that it can lie inside a saved pipeline."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from intertx_spark.api.model import Model
from intertx_spark.errors import IntertxError
from intertx_spark.ml.items import ItemCodec
from intertx_spark.model.query import TablePage
from intertx_spark.model.reloading import encoded_rules
from intertx_spark.model.table_sources import frame_of_table
from intertx_spark.sessions import is_connect
from intertx_spark.sql.streaming import arrow_schema, arrow_tables
from intertx_spark.storage.folders import MODEL_TABLES
from intertx_spark.storage.manifest import strict_json


@dataclass(frozen=True)
class Fitted:
    """What a fit found. The model has the rules of every confidence, and its items are encoded."""

    model: Model
    itemsets: DataFrame
    codec: ItemCodec


def _context(spark: SparkSession) -> Any:
    return spark if is_connect(spark) else spark.sparkContext  # PySpark 3.5 takes no session


class Writer(MLWriter):
    def __init__(self, stage: Any, fitted: Fitted | None = None) -> None:
        super().__init__()
        self.stage, self.fitted = stage, fitted

    def _handleOverwrite(self, path: str) -> None:
        if is_connect(self.sparkSession):
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            RemoteMLWriter.handleOverwrite(path, True)
        else:
            super()._handleOverwrite(path)

    def saveImpl(self, path: str) -> None:
        fitted, facts = self.fitted, None
        if fitted:
            facts = {"summary": strict_json(fitted.model.summary), "itemsType": fitted.codec.kind.jsonValue()}
        DefaultParamsWriter.saveMetadata(self.stage, path, _context(self.sparkSession), facts)
        if fitted:
            fitted.itemsets.write.parquet(posixpath.join(path, "itemsets"))
            fitted.model.rules.write.parquet(posixpath.join(path, "rules"))


def _whole(rows: DataFrame) -> pa.Table:
    schema = arrow_schema(rows, "UTC")
    return pa.concat_tables([schema.empty_table(), *arrow_tables(rows, schema)])


def load_fitted(spark: SparkSession, path: str, metadata: dict[str, Any]) -> Fitted:
    """Reads the tables whole, as saving to the same path would first delete their files."""
    summary, frames = metadata["summary"], [spark.read.parquet(posixpath.join(path, name)) for name in MODEL_TABLES]
    itemsets, rules = map(_whole, frames)
    if (len(itemsets), len(rules)) != (summary["itemsets"], summary["rules"]):
        raise IntertxError(f"The tables of the model at {path} are not whole. Save it again.")
    pages = [TablePage(pa.Table.from_batches([batch])) for batch in rules.to_batches()]
    model = Model(spark, summary, {"rules": encoded_rules(pages, rules.schema, summary, None)}, {})
    codec = ItemCodec(T.ArrayType.fromJson(metadata["itemsType"]))
    return Fitted(model, frame_of_table(model._resources, itemsets), codec)


class Reader(MLReader):
    def __init__(self, kind: type, make: Callable[[SparkSession, str, dict[str, Any]], Any]) -> None:
        super().__init__()
        self.kind, self.make = kind, make

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(path, _context(self.sparkSession))
        if metadata["class"] != f"{self.kind.__module__}.{self.kind.__name__}":
            raise IntertxError(
                f"{path} holds a {metadata['class']}, not intertx's {self.kind.__name__}. Load it with that class."
            )
        stage = self.make(self.sparkSession, path, metadata)._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(stage, metadata)
        return stage
