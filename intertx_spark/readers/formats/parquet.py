"""Parquet files, also those with nanosecond times, which Spark refuses."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.formats.columnar import FileGroup, Footer, opened_as, read_columnar
from intertx_spark.readers.inputs import Inputs
from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.types.arrow_times import restore_times, spark_schema


def read_parquet(spark: SparkSession, inputs: Inputs, options: Options) -> RawInput:
    def read(scan: FileGroup) -> RawInput:
        columns = scan.footer.columns
        counts = {name: kind for name, kind in columns if _has_unit(kind, "ns")}
        if scan.footer.detail:  # Spark would refuse to tell the schema
            stored = spark_schema(pa.schema([(name, _readable(kind)) for name, kind in columns]), counts)
        else:
            stored = spark.read.option("recursiveFileLookup", True).parquet(scan.files[0].uri).schema
        frame = scan.reader(spark, stored, options).parquet(*inputs.uris(scan.files))
        return RawInput(restore_times(frame, counts), {})

    return read_columnar(inputs, options, _footer, read)


def _footer(file: Location) -> Footer:
    """Its `detail` is whether a column has nanoseconds. INT96 times get the unit "s", which no other column has."""
    with opened_as("Parquet", file) as content:
        parquet = pq.ParquetFile(content, coerce_int96_timestamp_unit="s")
        schema = parquet.schema_arrow
    columns = tuple(zip(schema.names, schema.types, strict=True))
    return Footer(columns, parquet.metadata.num_rows > 0, any(_has_unit(kind, "ns") for _, kind in columns))


def _has_unit(kind: pa.DataType, unit: str) -> bool:
    return pa.types.is_timestamp(kind) and kind.unit == unit


def _readable(kind: pa.DataType) -> pa.DataType:
    """A type that Spark can read the column as, where it has none that equals Arrow's."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_readable(kind.value_type))
    if pa.types.is_unsigned_integer(kind):
        return {8: pa.int16(), 16: pa.int32(), 32: pa.int64(), 64: pa.decimal128(20)}[kind.bit_width]
    if pa.types.is_null(kind) or pa.types.is_time32(kind):
        return pa.int32()
    if pa.types.is_duration(kind) or pa.types.is_time64(kind):
        return pa.int64()
    return pa.timestamp("us", "UTC") if _has_unit(kind, "s") else kind
