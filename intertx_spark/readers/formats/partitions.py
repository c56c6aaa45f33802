"""The columns that `name=value` folders add to Parquet, ORC and JSON files."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pyspark.sql import DataFrameReader
from pyspark.sql import types as T

from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.inputs import partition_of
from intertx_spark.readers.roles import Role, column_roles, folded
from intertx_spark.readers.types import dates, numerals
from intertx_spark.sql.regexes import fits


@dataclass(frozen=True)
class Partitioning:
    """What the files of one scan must share: the folder above the partition folders, and those folders' columns."""

    base: Location | None = None
    names: tuple[str, ...] = ()

    def applied(self, reader: DataFrameReader) -> DataFrameReader:
        if self.base:
            return reader.option("basePath", self.base.plain_uri)
        return reader.option("recursiveFileLookup", True)


class Partitions:
    """Spark would make one number of 007 and 7, and type each scan on its own, so the types are chosen here."""

    def __init__(self, files: Iterable[Location], options: Options) -> None:
        self.of: dict[Location, Partitioning] = {}
        values: dict[str, set[str]] = defaultdict(set)
        for file in files:
            base, found = partition_of(file, hidden_by=())
            self.of[file] = Partitioning(base, tuple(found))
            for name, value in found.items():
                values[folded(name)].add(value)
        self.types = {name: _type(name, found - {""}, options) for name, found in values.items()}

    def schema(self, stored: T.StructType, partitioning: Partitioning) -> T.StructType:
        """As in Spark, a folder's value stands in for a stored column of the same name."""
        added = {folded(name): T.StructField(name, self.types[folded(name)]) for name in partitioning.names}
        return T.StructType([*(field for field in stored if folded(field.name) not in added), *added.values()])


def _type(name: str, values: set[str], options: Options) -> T.DataType:
    """Text, unless another type loses nothing or the SQL needs a number. Times and measures are typed like any text."""
    role = column_roles(options).get(name, Role(0))
    identifies = role & (Role.ITEM | Role.KEY)
    # Spark 3.5 compares text with a list of numbers as text, so that 01 would not be in (1, 2).
    in_numbers = re.compile(rf"(?<!\w){re.escape(name)}`? (not )?in ?\( ?-?\d")
    sql = map(folded, [options.where or "", *options.derive.values()])
    numeric = not identifies and (Role.ARITHMETIC in role or any(map(in_numbers.search, sql)))

    def all_fit(pattern: str) -> bool:
        return bool(values) and all(fits(pattern, value) for value in values)

    if all_fit("-?[0-9]{1,18}" if numeric else numerals.INTEGER):
        return T.IntegerType() if all(abs(int(value)) < 2**31 for value in values) else T.LongType()
    if all_fit(dates.ISO_DATE) and all(map(dates.exists, values)):
        return T.DateType()
    if identifies:
        return T.StringType()
    if all_fit(r"-?[0-9]+([.][0-9]+)?") and (numeric or all(_plain_number(value) for value in values)):
        return T.DoubleType()
    if all_fit(f"{dates.ISO_DATE} ([01][0-9]|2[0-3])(:[0-5][0-9]){{2}}") and all(dates.exists(v[:10]) for v in values):
        return T.TimestampNTZType()
    return T.StringType()


def _plain_number(value: str) -> bool:
    """Whether a double gives the text back, unlike 1.10 or 007."""
    return repr(float(value)) in (value, f"{value}.0")
