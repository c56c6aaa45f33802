"""Catalog tables, and Delta and Iceberg tables by path. All of a run's reads of the latter two see one snapshot."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError
from intertx_spark.readers.raw import RawInput
from intertx_spark.sessions import setting
from intertx_spark.sql.expressions import analysed, is_transient, quoted

SNAPSHOT_FORMATS = ("delta", "iceberg")
SNAPSHOT = "snapshot"  # among the input's facts
_NO_PACKAGE = re.compile(r"(?i)find (?:the )?data source: (delta|iceberg)\b|(DELTA)_CONFIGURE_SPARK_SESSION")
_SETUP = {
    "delta": (
        "--packages io.delta:delta-spark_2.12:3.3.2 "
        "--conf spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension "
        "--conf spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog"
    ),
    "iceberg": "--packages org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1",
}
_ICEBERG_CHOICES = ("as-of-timestamp", "timestampasof", "branch", "tag", "versionasof")
_Settings = dict[str, str]  # reader_options, by lower-case name
_Pinned = tuple[DataFrame | None, dict[str, Any]]  # no frame if the user has chosen the snapshot


@contextmanager
def _package_needed() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        if not (missing := _NO_PACKAGE.search(str(error))):
            raise
        name = (missing[1] or missing[2]).lower()
        raise IntertxError(
            f"The input is a table in the {name.title()} format, which this Spark is not set up to read. Start Spark "
            f"with the package for its version. For Spark 3.5, give spark-submit {_SETUP[name]}"
        ) from None


def _without_time(reader_options: dict[str, str]) -> dict[str, str]:
    """A time is turned into a snapshot here, as versions of Spark and Delta differ in what they make of it."""
    return {name: value for name, value in reader_options.items() if name.lower() != "timestampasof"}


@_package_needed()
def read_table(spark: SparkSession, name: str, reader_options: dict[str, str]) -> RawInput:
    # This also proves that the name is a name, and no other SQL.
    frame = analysed(spark.read.options(**_without_time(reader_options)).table(name))
    described = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    details = [row[0] for row in described]
    at = details.index("# Detailed Table Information") if "# Detailed Table Information" in details else len(details)
    provider = next((row[1].lower() for row in described[at:] if row[0] == "Provider"), None)
    facts = {"format": "table", "table": name}
    if provider in SNAPSHOT_FORMATS:
        return _at_one_snapshot(RawInput(frame, facts), provider, name, reader_options, False)
    return RawInput(analysed(spark.read.options(**reader_options).table(name)), facts)


@_package_needed()
def read_table_path(spark: SparkSession, kind: str, path: str, reader_options: dict[str, str]) -> RawInput:
    frame = analysed(spark.read.format(kind).options(**_without_time(reader_options)).load(path))
    raw = RawInput(frame, {"format": kind})
    return _at_one_snapshot(raw, kind, path, reader_options, "/" in path or kind == "delta")


def _at_one_snapshot(raw: RawInput, kind: str, table: str, reader_options: dict[str, str], by_path: bool) -> RawInput:
    settings = {name.lower(): value for name, value in reader_options.items()}
    pinned, facts = (_delta if kind == "delta" else _iceberg)(raw.frame, table, settings, by_path)
    frame = raw.frame if pinned is None else analysed(pinned)
    return RawInput(frame, raw.facts | {SNAPSHOT: {"format": kind, **facts}})


def _delta(current: DataFrame, table: str, settings: _Settings, by_path: bool) -> _Pinned:
    spark = current.sparkSession
    if "readchangefeed" in settings:
        return None, {"version": None}  # the changes between versions are no snapshot
    if "versionasof" in settings:
        return None, {"version": int(settings["versionasof"])}
    if suffix := re.search(r"@(?:v(\d+)|\d{17})`?$", table):
        return None, {"version": suffix[1] and int(suffix[1])}
    history = f"DESCRIBE HISTORY {f'delta.{quoted(table)}' if by_path else table}"
    if time := settings.get("timestampasof"):
        before = spark.sql(history).where(F.col("timestamp") <= F.lit(time).cast("timestamp"))
        if (version := before.agg(F.max("version")).collect()[0][0]) is None:
            raise IntertxError("timestampAsOf in reader_options is before the first version. Give a later time.")
    else:
        version = spark.sql(f"{history} LIMIT 1").select("version").collect()[0][0]
    reader = spark.read.format("delta").options(**_without_time(settings), versionAsOf=version)
    return reader.load(table) if by_path else reader.table(table), {"version": version}


def _iceberg(current: DataFrame, table: str, settings: _Settings, by_path: bool) -> _Pinned:
    """An id is text, as a JSON number of 64 bits loses digits in most programs."""
    spark = current.sparkSession

    def metadata(name: str) -> DataFrame:
        return spark.read.format("iceberg").load(f"{table}{'#' if by_path else '.'}{name}")

    def latest(name: str, column: str, time: str, condition: Any = True) -> Any:
        return metadata(name).where(F.lit(condition)).agg(F.max_by(column, time)).collect()[0][0]

    if chosen := settings.get("snapshot-id") or settings.get("end-snapshot-id"):
        return None, {"id": chosen}
    try:
        refs = {ref.name: ref.snapshot_id for ref in metadata("refs").collect()}
    except AnalysisException as error:
        if is_transient(error):
            raise
        return None, {"id": None}  # the name itself selects, as db.sales.tag_audit does
    given = {name: settings.get(name) for name in _ICEBERG_CHOICES}
    others = {name: value for name, value in settings.items() if name not in given}
    millis, time = given["as-of-timestamp"], given["timestampasof"]
    if millis or time:
        instant = F.timestamp_millis(F.lit(int(millis))) if millis else F.lit(time).cast("timestamp")
        snapshot = latest("history", "snapshot_id", "made_current_at", F.col("made_current_at") <= instant)
    elif named := given["branch"] or given["tag"] or given["versionasof"]:
        snapshot = refs.get(named, named if named.isdigit() else None)
    else:
        snapshot = refs.get(setting(spark, "spark.wap.branch")) or refs.get("main")
    if snapshot is None and any(given.values()):
        raise IntertxError(
            f"{next(filter(given.get, given))} in reader_options matches no snapshot of the table. "
            "Choose a time from its metadata table `history`, or a name from `refs`."
        )
    if snapshot is None:
        return current.limit(0), {"id": None}  # nothing was ever written
    reader = spark.read.format("iceberg").options(**others)
    if "start-snapshot-id" in settings:
        return reader.option("end-snapshot-id", snapshot).load(table), {"id": str(snapshot)}
    pinned = reader.option("versionAsOf", snapshot).load(table)
    if pinned.dtypes != current.dtypes and not any(given.values()):
        # A snapshot has the columns of its own day. A metadata file never changes either, and has today's.
        file = latest("metadata_log_entries", "file", "timestamp")
        pinned = spark.read.format("iceberg").options(**others).load(file)
        snapshot = spark.read.format("iceberg").load(f"{file}#refs").where("name = 'main'").collect()[0].snapshot_id
    return pinned, {"id": str(snapshot)}
