"""Arrow's times are passed as integers, since Spark refuses nanoseconds and would put naive times in its own zone."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import LongType, StructField, StructType

from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.times import wall_clock

_MICROSECONDS = {"s": "{0} * 1000000", "ms": "{0} * 1000", "us": "{0}", "ns": "({0} - pmod({0}, 1000)) DIV 1000"}


def spark_schema(schema: pa.Schema, counts: dict[str, pa.TimestampType]) -> StructType:
    return StructType(
        [
            StructField(field.name, LongType() if field.name in counts else from_arrow_type(field.type, True))
            for field in schema
        ]
    )


def restore_times(frame: DataFrame, counts: dict[str, pa.TimestampType]) -> DataFrame:
    def restored(name: str) -> str:
        if name not in counts:
            return quoted(name)
        microseconds = _MICROSECONDS[counts[name].unit].format(quoted(name))
        time = f"timestamp_micros({microseconds})" if counts[name].tz else wall_clock(microseconds)
        return f"{time} AS {quoted(name)}"

    return frame.selectExpr(*map(restored, frame.columns)) if counts else frame
