"""A pandas frame as a Spark frame, by way of Arrow."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.errors import IntertxError
from intertx_spark.readers.roles import Role, folded
from intertx_spark.readers.types.arrow_times import restore_times, spark_schema
from intertx_spark.readers.wildcards import IndexName
from intertx_spark.sql.settings import with_setting

_ARROW = "spark.sql.execution.arrow.pyspark.enabled"
_UNCONVERTIBLE = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


def columns_of(frame: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """The columns, and the levels of the index that have a name of their own."""
    columns = [(str(name), frame.iloc[:, at]) for at, name in enumerate(frame.columns)]
    levels = [(at, name) for at, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    return columns + [(IndexName(name), frame.index.get_level_values(at).to_series()) for at, name in levels]


def from_pandas(spark: SparkSession, frame: pd.DataFrame, roles: dict[str, Role] | None = None) -> DataFrame:
    """The columns that have a role, or all of them."""
    columns = columns_of(frame)
    used = [(name, values) for name, values in columns if roles is None or folded(name) in roles] or columns[:1]
    arrays = [_array(name, values, (roles or {}).get(folded(name), Role.KEY)) for name, values in used]
    names = [str(name) for name, _ in used]
    counts = {name: array.type for name, array in zip(names, arrays, strict=True) if pa.types.is_timestamp(array.type)}
    table = pa.table(
        [array.cast(pa.int64()) if pa.types.is_timestamp(array.type) else array for array in arrays], names
    )
    try:
        schema = spark_schema(table.schema, counts)
    except TypeError as error:
        raise IntertxError(f"Spark cannot hold one of the columns {names}: {error} Convert it to text.") from None
    if not table.num_rows:
        return restore_times(spark.createDataFrame([], schema), counts)
    if int(spark.version.split(".")[0]) >= 4:
        return restore_times(spark.createDataFrame(table, schema), counts)
    # Spark 3.5 walks through nested values itself, and takes only None for a null there.
    plain = {
        name: pd.Series(column.to_pylist(), dtype=object)
        if pa.types.is_nested(column.type)
        else pd.arrays.ArrowExtensionArray(column)
        for name, column in zip(names, table.columns, strict=True)
    }
    with with_setting(spark, _ARROW, "true"):
        return restore_times(spark.createDataFrame(pd.DataFrame(plain), schema), counts)


def _array(name: str, values: pd.Series, role: Role) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if isinstance(values.dtype, pd.CategoricalDtype | pd.IntervalDtype | pd.SparseDtype):
        values = values.astype(object).map(str, na_action="ignore") if _intervals(values) else values.astype(object)
    array = _inferred(values)
    if array is None:
        values = values.map(lambda value: list(value) if isinstance(value, set | frozenset) else value)
        array = _inferred(values)
    if array is None:
        array = _as_text(name, values)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    array = array.cast(_spark_ready(array.type))
    return _whole(array) if role & (Role.ITEM | Role.KEY) else array


def _inferred(values: pd.Series) -> pa.Array | None:
    """None if the values are of several types."""
    try:
        array = pa.array(values, from_pandas=True)
    except _UNCONVERTIBLE:
        return None
    if values.dtype != object or not pa.types.is_temporal(array.type):
        return array
    # Arrow looks only at the first value to decide whether there are times of day and zones.
    kinds = {(isinstance(value, datetime), getattr(value, "tzinfo", None) is None) for value in values.dropna()}
    return array if len(kinds) == 1 else None


def _intervals(values: pd.Series) -> bool:
    return isinstance(getattr(values.dtype, "categories", values).dtype, pd.IntervalDtype)


def _as_text(name: str, values: pd.Series) -> pa.Array:
    """For a column that mixes types, as a spreadsheet's codes do."""
    present = values.dropna()
    listed = present.map(pd.api.types.is_list_like)
    if not listed.any():
        return pa.array(values.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    if not listed.all():
        raise IntertxError(f"Column {name!r} has lists, but also {present[~listed].iloc[0]!r}. Put that in a list too.")
    texts = values.map(lambda items: [str(item) for item in items if not pd.isna(item)], na_action="ignore")
    return pa.array(texts, pa.list_(pa.string()), from_pandas=True)


def _spark_ready(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_spark_ready(kind.value_type))
    if pa.types.is_dictionary(kind):
        return _spark_ready(kind.value_type)
    if pa.types.is_null(kind) or pa.types.is_large_string(kind):
        return pa.string()
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20) if kind == pa.uint64() else pa.int64()
    return pa.duration("us") if pa.types.is_duration(kind) else kind


def _whole(array: pa.Array) -> pa.Array:
    """One missing value makes pandas hold whole numbers as floats. As ids they are integers again."""
    listed = pa.types.is_list(array.type)
    flat = array.flatten() if listed else array
    if not (pa.types.is_floating(flat.type) or flat.type == pa.decimal128(20)):
        return array
    try:
        return pc.cast(array, pa.list_(pa.int64()) if listed else pa.int64())
    except pa.ArrowInvalid:
        return array
