"""Adds the column of predictions to a DataFrame, and keeps its rows and other columns."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from intertx_spark.api.model import Model
from intertx_spark.mining.apply.suggestions import Suggester
from intertx_spark.ml.items import ItemCodec
from intertx_spark.options import Options
from intertx_spark.prepare.forecast_columns import step_start
from intertx_spark.sql.expressions import quoted

_ROW, _STEP, _EXPECTED = (f"intertx_{name}" for name in ("row", "step", "expected"))


def suggested(model: Model, baskets: Column) -> Column:
    """The encoded items to suggest for encoded baskets. Each crosses to Python as one text, faster than an array."""
    if not model.summary["rules"]:
        return F.array().cast("array<string>")
    sent = model._resources.send(Suggester.of(model._applier().rule_set))
    opened: list[Suggester] = []  # once for all the batches of a task

    def suggest(texts: pd.Series) -> pd.Series:
        if not opened:
            opened.append(sent.open())
        lists = pc.split_pattern(pa.array(texts.to_numpy(object), pa.string()), " ")
        return pc.binary_join(opened[0].suggest(lists), " ").to_pandas()

    text = F.pandas_udf(suggest, "string")(F.concat_ws(" ", baskets.cast("array<string>")))  # type: ignore[call-overload]
    return F.array_remove(F.split(text, " "), "")


def with_expected(model: Model, dataset: DataFrame, baskets: Column, codec: ItemCodec, output: str) -> DataFrame:
    """With lags: each row gets the items that the rules expected at its step of its series."""
    options = Options.of_run(model.summary)
    time, series = str(options.time), [*map(quoted, options.series)]
    whole_row = F.struct(*map(quoted, dataset.columns)).alias(_ROW)
    rows = dataset.select(whole_row, quoted(time), *series, baskets.alias(options.items[0]))
    prepared = model._applier().prepared(rows, {})
    assert prepared.clock
    start = step_start(f"({prepared.keys()['time']})", prepared.clock, prepared.kind(time))
    keys = [F.col(name).alias(f"series_{at}") for at, name in enumerate(series)]
    key_names = [f"series_{at}" for at in range(len(series))]
    placed = prepared.frame.select(_ROW, F.expr(start).alias(_STEP), *keys)

    last = quoted(f"{time}_end" if options.within else time)
    forecasts = model.predict(rows, every_step=True).select(
        *keys, F.col(quoted(time)).alias("first"), F.col(last).alias("last"), "item", "confidence"
    )
    if options.within:
        steps = placed.drop(_ROW).distinct()
        # Where holes are skipped, a range that reaches past the data has no known end.
        forecasts = forecasts.join(steps, key_names or None).where(f"{_STEP} between first and coalesce(last, {_STEP})")
    else:
        forecasts = forecasts.withColumnRenamed("first", _STEP)
    in_order = F.expr(f"array_distinct(sort_array(collect_list(struct(-confidence, item))).item) as {_EXPECTED}")
    expected = forecasts.groupBy(_STEP, *key_names).agg(in_order)
    joined = placed.join(expected, [_STEP, *key_names], "left")
    return joined.select(f"{_ROW}.*", codec.decoded(F.col(_EXPECTED)).alias(output))
