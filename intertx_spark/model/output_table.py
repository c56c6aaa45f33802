"""A catalog table with the rules of many runs. Each run replaces the rows of its own date."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import PurePath
from typing import Any, Self
from zoneinfo import ZoneInfo

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.clock import Clock
from intertx_spark.errors import IntertxError, listing
from intertx_spark.model.flat_rules import FLAT_SCHEMA
from intertx_spark.options import Options
from intertx_spark.sessions import setting
from intertx_spark.sql.expressions import quoted, users_sql

RUN_DATE = "run_date"
_COLUMNS = [*((each.name, each.dataType.simpleString()) for each in from_arrow_schema(FLAT_SCHEMA)), (RUN_DATE, "date")]
_PART = r"[\w-]+|`(?:[^`]|``)+`"
_PLAIN_FILES = ("parquet", "orc", "avro", "json", "csv", "hive")
_SESSION_CATALOG = "spark_catalog"
# In this mode Spark writes the new files aside, and then swaps in only the partitions that they belong to.
_MODE, _DYNAMIC = "partitionOverwriteMode", "dynamic"


def run_date(summary: dict[str, Any]) -> date:
    """The day of `as_of`, if that is a time of the calendar, or else today. Both are in the run's zone."""
    options, clock = Options.of_run(summary), summary["clock"] and Clock.restore(summary["clock"])
    if options.as_of is not None and clock and not clock.numeric:
        return clock.day(clock.read("as_of", options.as_of)).astype(date)
    return datetime.now(ZoneInfo(options.timezone)).date()


@dataclass(frozen=True)
class OutputTable:
    spark: SparkSession
    name: str  # as the user gave it
    parts: list[str]

    @classmethod
    def named(cls, spark: SparkSession, name: object) -> Self:
        # Spark replaces ${...} in SQL with a variable's value, even inside quotes.
        if not (isinstance(name, str) and re.fullmatch(rf"({_PART})(\.({_PART}))*", name)) or "${" in name:
            raise IntertxError(f"output_table is {name!r}, which is no table's name. Give one such as analytics.rules.")
        parts = [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, name)]
        return cls(spark, name, parts)

    @property
    def _sql(self) -> str:
        return ".".join(map(quoted, self.parts))

    def _refusals(self) -> AbstractContextManager[None]:
        return users_sql("output_table", self.name)

    def _described(self, what: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.spark.sql(f"DESCRIBE {what}").collect()}

    def _namespace(self) -> dict[str, str]:
        """The facts of the database that the table is to be in. It is an error if there is none."""
        parts = self.parts[:-1] or [self.spark.catalog.currentCatalog(), self.spark.catalog.currentDatabase()]
        return self._described(f"NAMESPACE {'.'.join(map(quoted, parts))}")

    def _exists(self) -> bool:
        return self.spark.catalog.tableExists(self._sql)

    def _is_plain_files(self) -> bool:
        """Whether the existing table has no transactions, as Delta's and Iceberg's have. It must be one of ours."""
        columns, facts = self.spark.table(self._sql).dtypes, self._described(f"TABLE EXTENDED {self._sql}")
        plain = facts.get("Provider", "").lower() in _PLAIN_FILES
        if columns != _COLUMNS:
            fault = f"has other columns ({listing((name for name, _ in columns), 6)})"
        elif "Provider" not in facts:
            fault = "is a view"
        elif plain and not (
            f"{_MODE}={_DYNAMIC}".lower() in facts.get("Storage Properties", "").lower()
            and [each.name for each in self.spark.catalog.listColumns(self._sql) if each.isPartition] == [RUN_DATE]
        ):
            fault = "cannot have one date replaced"
        else:
            return plain
        raise IntertxError(
            f"output_table {self.name!r} exists, but intertx did not make it: it {fault}. Give a new table's name."
        )

    def check(self) -> None:
        """Raises the error that `replace` would raise for this name, so that a run can fail before it mines."""
        with self._refusals():
            self._is_plain_files() if self._exists() else self._namespace()

    def check_lasting(self) -> None:
        """For a session that is about to end: refuses a table that would go with it."""
        spark, first = self.spark, self.parts[0]
        is_catalog = first == _SESSION_CATALOG or setting(spark, f"spark.sql.catalog.{first}")
        if (first if is_catalog and self.parts[1:] else spark.catalog.currentCatalog()) != _SESSION_CATALOG:
            return
        # Delta's catalog leaves all tables to Spark's own, and Iceberg's those of other formats.
        plugin = setting(spark, f"spark.sql.catalog.{_SESSION_CATALOG}") or ""
        not_icebergs = "iceberg" in plugin and setting(spark, "spark.sql.sources.default") != "iceberg"
        in_memory = setting(spark, "spark.sql.catalogImplementation") != "hive"
        if in_memory and (not plugin or plugin.endswith("DeltaCatalog") or not_icebergs):
            raise IntertxError(
                f"output_table is {self.name!r}, but Spark's catalog is in memory, so the table would vanish with this "
                "command. Use --remote, or spark-submit with a lasting catalog (--conf "
                "spark.sql.catalogImplementation=hive), or save to a folder with --output."
            )
        with self._refusals():
            facts = self._described(f"TABLE EXTENDED {self._sql}") if self._exists() else self._namespace()
        scratch = PurePath(setting(spark, "spark.local.dir") or "").name
        if scratch.startswith("intertx-") and f"/{scratch}/" in facts.get("Location", ""):
            raise IntertxError(
                f"output_table is {self.name!r}, but its database lies in this command's temporary folder. "
                "Give a table in a database that has a lasting location."
            )

    def replace(self, day: date, rules: DataFrame, is_empty: bool) -> None:
        """Makes these flat rules the rows of that date. A new table has Spark's default format."""
        rows, today = rules.withColumn(RUN_DATE, F.expr(f"DATE '{day}'")), f"{RUN_DATE} = DATE '{day}'"
        self.check()
        with self._refusals():
            if not self._exists():
                try:
                    rows.limit(0).write.option(_MODE, _DYNAMIC).partitionBy(RUN_DATE).saveAsTable(self._sql)
                except AnalysisException:
                    if not self._exists():  # or else another run has just made it
                        raise
            if not self._is_plain_files():
                rows.writeTo(self._sql).overwrite(F.expr(today))
            elif is_empty:
                # With no rows there is no partition to swap in. Naming it makes Spark empty it first.
                nothing = ", ".join(["null"] * len(FLAT_SCHEMA))
                self.spark.sql(f"INSERT OVERWRITE TABLE {self._sql} PARTITION ({today}) SELECT {nothing} WHERE false")
            else:
                rows.write.insertInto(self._sql, overwrite=True)
