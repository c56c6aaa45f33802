"""Any frame that offers Arrow's stream interface, such as polars' or DuckDB's, as a pandas frame of Arrow columns."""

from typing import Any

import pandas as pd
import pyarrow as pa

from intertx_spark.errors import IntertxError


def is_arrow_frame(source: Any) -> bool:
    return hasattr(type(source), "__arrow_c_stream__") and not isinstance(source, pd.DataFrame | pd.Series)


def as_pandas(source: Any) -> pd.DataFrame:
    try:
        table = pa.RecordBatchReader.from_stream(source).read_all()
        table = pa.table(list(map(_plain, table.columns)), table.column_names)
    except pa.ArrowException as error:
        raise IntertxError(
            f"The input is a {type(source).__name__} that Arrow cannot read as a table: {error}. "
            "Give a frame with named columns, or paths."
        ) from None
    return table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = _without_views(column.type)
    try:
        return column.cast(kind)
    except pa.ArrowNotImplementedError:  # PyArrow 17 cannot cast views
        return pa.array(column.to_pylist(), kind)


def _without_views(kind: pa.DataType) -> pa.DataType:
    """polars hands over its text as views, which Spark does not take."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type))
    return pa.string() if pa.types.is_string_view(kind) else kind
