"""ORC files. Their times are the writing machine's clock, which Spark takes for the reading machine's."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pyarrow as pa
from pyarrow import orc
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.errors import IntertxError
from intertx_spark.fs.hadoop import as_os_errors, hadoop_configuration
from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.formats.columnar import FileGroup, Footer, opened_as, read_columnar
from intertx_spark.readers.inputs import Inputs
from intertx_spark.readers.raw import HIDDEN, RawInput, RowCheck
from intertx_spark.readers.roles import column_roles, folded
from intertx_spark.readers.wildcards import has_wildcards
from intertx_spark.sessions import is_connect
from intertx_spark.sql.expressions import literal, quoted
from intertx_spark.sql.times import wall_clock

_AMBIGUOUS = f"{HIDDEN}ambiguous"
_HOUR = 3_600_000_000


@dataclass(frozen=True)
class _WriterInfo:
    is_spark: bool  # Spark's times are instants. Other writers' have no zone
    zone: str | None  # None where no time is needed
    without_zone: tuple[str, ...]  # Spark stores these times as integers, and notes their type


def read_orc(spark: SparkSession, inputs: Inputs, options: Options) -> RawInput:
    roles = column_roles(options)
    zone_of = _no_writer_zone if is_connect(spark) else partial(_writer_zone, spark._jvm, hadoop_configuration(spark))

    def times(columns: Any) -> list[str]:
        used = (column for column in columns if folded(column[0]) in roles or has_wildcards(options))
        return [name for name, kind in used if pa.types.is_timestamp(kind)]

    def footer_of(file: Location) -> Footer:
        with opened_as("ORC", file) as content:
            stored = orc.ORCFile(content)
            schema, rows, is_spark = stored.schema, stored.nrows, b"org.apache.spark.version" in stored.metadata
        columns = tuple(zip(schema.names, schema.types, strict=True))
        zone = zone_of(file) if rows and times(columns) else None
        noted = tuple(field.name for field in schema if b"timestamp_ntz" in (field.metadata or {}).values())
        return Footer(columns, rows > 0, _WriterInfo(is_spark, zone, noted))

    @cache
    def machine_zone() -> str:
        """The executors', which need not be the driver's."""
        return spark.range(0, 1, 1, 1).selectExpr("reflect('java.time.ZoneId', 'systemDefault')").collect()[0][0]

    def read(scan: FileGroup) -> RawInput:
        stored = spark.read.option("recursiveFileLookup", True).orc(scan.files[0].uri).schema
        frame, writer = scan.reader(spark, stored, options).orc(inputs.uris(scan.files)), scan.footer.detail
        assert isinstance(writer, _WriterInfo)
        if writer.zone is None:
            return RawInput(frame, {})
        names = [name for name in times(scan.footer.columns) if (name, "timestamp") in frame.dtypes]
        return _as_written(frame, names, writer, machine_zone(), options.timezone)

    return read_columnar(inputs, options, footer_of, read)


def _no_writer_zone(file: Location) -> str:
    raise IntertxError(
        f"The times in {file} depend on its writer's zone, which Spark Connect cannot tell. If Spark wrote it in the "
        "server's zone, read it with spark.read.orc and give the DataFrame. Otherwise save it as Parquet."
    )


def _writer_zone(jvm: Any, configuration: Any, file: Location) -> str:
    """Arrow does not tell it. A file that names none is read as if it were written where it is read."""
    with as_os_errors():
        library, path = jvm.org.apache.orc.OrcFile, jvm.org.apache.hadoop.fs.Path(file.plain_uri)
        reader = library.createReader(path, library.readerOptions(configuration))
        rows = reader.rows(reader.options().range(0, 0))
        try:
            return rows.readStripeFooter(reader.getStripes().get(0)).getWriterTimezone()
        finally:
            rows.close()
            reader.close()


def _as_written(frame: DataFrame, names: list[str], writer: _WriterInfo, machine: str, timezone: str) -> RawInput:
    jvm: Any = frame.sparkSession._jvm
    zone = writer.zone or machine
    written, reading, wanted = (jvm.java.util.TimeZone.getTimeZone(name) for name in (zone, machine, timezone))
    alike = written.hasSameRules(reading)
    fixed = all(each.toZoneId().getRules().isFixedOffset() for each in (written, reading))
    if not names or (alike and (writer.is_spark or (fixed and wanted.hasSameRules(reading)))):
        return RawInput(frame, {})

    def clock(instant: str, where: str) -> str:
        return f"unix_micros(from_utc_timestamp(timestamp_micros({instant}), {literal(where)}))"

    def offset(instant: str) -> str:
        return f"({clock(instant, machine)} - ({instant}))"

    def as_read(instant: str) -> str:
        """What ORC's reader makes of an instant."""
        local = clock(instant, zone)
        return f"({local} - {offset(f'{local} - {offset(instant)}')})"

    columns, doubts = {name: quoted(name) for name in frame.columns}, []
    for name in names:
        read = f"unix_micros({quoted(name)})"
        local = clock(read, machine)
        time = f"to_utc_timestamp(timestamp_micros({local}), {literal(zone)})"
        columns[name] = time if writer.is_spark else wall_clock(local)
        # An hour that the writer's clock repeats, or the reader's skips, arrives as the same times as its neighbour.
        others = ", ".join(as_read(f"unix_micros({time}) + {shift}L") for shift in (-_HOUR, _HOUR))
        doubts.append(f"if({read} IN ({others}), string({wall_clock(local)}), NULL)")
    selected = [f"{sql} AS {quoted(name)}" for name, sql in columns.items()]
    if alike or fixed:
        return RawInput(frame.selectExpr(*selected), {})

    def message(value: str, place: str) -> str:
        return (
            f"The time {value} {place} may be an hour off. The file was written in the zone {zone}, and around a "
            f"clock change Spark cannot read it exactly in {machine}. Start Spark in the file's zone: set TZ={zone}, "
            f"or on a cluster -Duser.timezone={zone} in spark.executor.extraJavaOptions."
        )

    # Each zone has a column of its own, as its message differs.
    doubt = f"{_AMBIGUOUS}_{zone.encode().hex()}"
    frame = frame.selectExpr(*selected, f"coalesce({', '.join(doubts)}) AS {doubt}")
    return RawInput(frame, {}, [RowCheck(f"{doubt} IS NOT NULL", doubt, message)])
