"""Formats that carry their own types: Parquet, ORC, JSON Lines and whatever else Spark reads."""

from collections import defaultdict
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError
from intertx_spark.files import Location
from intertx_spark.options import Options
from intertx_spark.prepare.arrow_times import restore_times, spark_schema
from intertx_spark.prepare.dates import wall_clock
from intertx_spark.prepare.inputs import Inputs, partition_of
from intertx_spark.prepare.raw import HIDDEN, Flaw, Raw
from intertx_spark.prepare.sql import literal, quoted

_MALFORMED = f"{HIDDEN}malformed"
_FOOTERS_TRIED = 8


def _reader(spark: SparkSession, inputs: Inputs, options: Options) -> DataFrameReader:
    # The zone is for times in the names of partition folders.
    reader = spark.read.option("timeZone", options.timezone)
    first = next(inputs.walk())
    base, _ = partition_of(first, hidden_by=())
    if not base:
        reader = reader.option("recursiveFileLookup", True)
    elif all(f"{root.plain_uri}/".startswith(f"{base.plain_uri}/") for root in inputs.roots):
        reader = reader.option("basePath", base.plain_uri)
    return reader.options(**options.reader_options)


def _uris(inputs: Inputs) -> list[str]:
    """Listing is left to Spark, unless there are files that it must not be given."""
    return inputs.uris(inputs.files) if inputs.has_notes() else [root.uri for root in inputs.roots]


def read_orc(spark: SparkSession, inputs: Inputs, options: Options) -> Raw:
    frame = _reader(spark, inputs, options).orc(_uris(inputs))
    times = [name for name, kind in frame.dtypes if kind == "timestamp"]
    machine = spark.sparkContext._jvm.java.time.ZoneId.systemDefault().getId()  # type: ignore[union-attr]
    if not times or {machine, options.timezone} <= {"UTC", "Etc/UTC", "GMT"}:
        return Raw(frame, {})
    # Other writers' times have no zone, and Spark takes them to be in the machine's.
    with next(inputs.walk()).open() as content:
        file = orc.ORCFile(content)
        naive = [field.name for field in file.schema if field.name in times and not field.type.tz]
        if b"org.apache.spark.version" in file.metadata:
            naive = []
    written = {
        name: f"convert_timezone('UTC', {literal(machine)}, {wall_clock(f'unix_micros({quoted(name)})')})"
        for name in naive
    }
    return Raw(frame.withColumns({name: F.expr(sql) for name, sql in written.items()}), {})


def read_parquet(spark: SparkSession, inputs: Inputs, options: Options) -> Raw:
    if not any(_nanosecond_columns(_footer(file)) for file in islice(inputs.walk(), _FOOTERS_TRIED)):
        return Raw(_reader(spark, inputs, options).parquet(*_uris(inputs)), {})
    # A count read with the wrong unit would be a wrong time, so each file is asked for its own.
    alike: dict[pa.Schema, list[Location]] = defaultdict(list)
    for file in inputs.files:
        alike[_footer(file)].append(file)
    frames = []
    for schema, files in alike.items():
        counts = _nanosecond_columns(schema)
        reader = _reader(spark, inputs, options)
        if base := partition_of(files[0], hidden_by=())[0]:
            reader = reader.option("basePath", base.plain_uri)
        if counts:
            reader = reader.schema(spark_schema(pa.schema(map(_stored, schema)), counts))
        frames.append(restore_times(reader.parquet(*inputs.uris(files)), counts))
    return Raw(reduce(_stacked, frames), {})


def _stacked(upper: DataFrame, lower: DataFrame) -> DataFrame:
    return upper.unionByName(lower, allowMissingColumns=True)


def _footer(file: Location) -> pa.Schema:
    """The schema, with the times that Spark wrote in its old 96-bit form shown as the microseconds they are."""
    try:
        with file.open() as content:
            return pq.ParquetFile(content, coerce_int96_timestamp_unit="us").schema_arrow.remove_metadata()
    except (OSError, pa.ArrowInvalid) as error:
        raise IntertxError(f"{file} cannot be read as Parquet: {error} Name its format, or write it again.") from None


def _nanosecond_columns(schema: pa.Schema) -> dict[str, pa.TimestampType]:
    return {field.name: field.type for field in schema if pa.types.is_timestamp(field.type) and field.type.unit == "ns"}


def _stored(field: pa.Field) -> pa.Field:
    """A type that Spark can read the column as, where it has none that equals Arrow's."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if pa.types.is_unsigned_integer(kind):
        kind = {8: pa.int16(), 16: pa.int32(), 32: pa.int64(), 64: pa.decimal128(20)}[kind.bit_width]
    if pa.types.is_null(kind) or pa.types.is_time32(kind):
        kind = pa.int32()
    if pa.types.is_duration(kind) or pa.types.is_time64(kind):
        kind = pa.int64()
    return field.with_type(pa.list_(kind.value_type) if pa.types.is_large_list(kind) else kind)


def read_json(spark: SparkSession, inputs: Inputs, options: Options) -> Raw | None:
    """None if no file holds anything. Inferring the schema reads every line, so a bad one is known at once."""
    reader = _reader(spark, inputs, options).options(mode="PERMISSIVE", columnNameOfCorruptRecord=_MALFORMED)
    if options.encoding.upper().replace("-", "") != "UTF8":
        reader = reader.option("encoding", options.encoding)
    raw = Raw(reader.json(inputs.uris(inputs.files)), {"files": len(inputs.files)})
    if _MALFORMED not in raw.frame.columns:
        return raw if raw.columns else None
    advice = (
        f"is not a whole JSON object in {options.encoding}. Write one object a line, or, "
        "for a file that is one array, set multiLine=true in reader_options."
    )
    if not raw.columns:
        raise IntertxError(f"The first line of {inputs.files[0]} {advice}")
    # Spark refuses a query that reads nothing but the malformed lines.
    line = f"coalesce({_MALFORMED}, to_json(struct(*)))"
    flaw = Flaw(f"{_MALFORMED} IS NOT NULL", line, lambda value, place: f"The text {value!r} {place} {advice}")
    raise raw.explain([flaw]) or IntertxError(f"A line of {inputs.roots[0]} {advice}")
