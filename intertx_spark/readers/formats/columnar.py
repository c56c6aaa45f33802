"""Parquet and ORC files as one frame. Every file's footer is read, and files that agree share one scan."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import types as T

from intertx_spark.errors import IntertxError
from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.formats.partitions import Partitioning, Partitions
from intertx_spark.readers.inputs import Inputs, for_each_file
from intertx_spark.readers.raw import HIDDEN, RawInput, RowCheck, stacked
from intertx_spark.readers.roles import column_roles, folded, named_columns, real_names, with_real_names
from intertx_spark.readers.types.common_types import common_type, rounded, widened
from intertx_spark.readers.wildcards import without_wildcards
from intertx_spark.sql.expressions import literal, quoted

_ROUNDED = f"{HIDDEN}rounded"


@dataclass(frozen=True)
class Footer:
    columns: tuple[tuple[str, pa.DataType], ...]
    has_rows: bool
    detail: Hashable = None  # whatever else the files of one scan must share


@dataclass
class FileGroup:
    """Files that store the wanted columns alike."""

    footer: Footer
    partitioning: Partitioning
    partitions: Partitions
    files: list[Location] = field(default_factory=list)

    def reader(self, spark: SparkSession, stored: T.StructType, options: Options) -> DataFrameReader:
        wanted = dict(self.footer.columns)
        schema = self.partitions.schema(T.StructType([f for f in stored if f.name in wanted]), self.partitioning)
        return self.partitioning.applied(spark.read.schema(schema)).options(**options.reader_options)


class _FailureRecorder:
    """A file that remembers its own failure. Arrow raises OSError both for that and for damaged content."""

    def __init__(self, content: BinaryIO) -> None:
        self._content = content
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    def read(self, size: int = -1) -> bytes:
        try:
            return self._content.read(size)
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def opened_as(format_name: str, file: Location) -> Iterator[Any]:
    """The file for Arrow to read. Content that Arrow rejects is bad input."""
    with file.open() as content:
        recorder = _FailureRecorder(content)
        try:
            yield recorder
        except (OSError, pa.ArrowException) as error:
            raise recorder.failure or IntertxError(
                f"The input cannot be opened: {file} cannot be read as {format_name} "
                f"({str(error).strip().rstrip('.')}). Name its format, or write it again."
            ) from None


def read_columnar(
    inputs: Inputs, options: Options, footer_of: Callable[[Location], Footer], read: Callable[[FileGroup], RawInput]
) -> RawInput:
    scans = _scans(inputs.files, options, footer_of)
    raws = [read(scan) for scan in scans]
    if len(raws) == 1:
        return raws[0]
    kinds = [_kinds(raw.frame, scan.footer) for raw, scan in zip(raws, scans, strict=True)]
    common = _common_columns(kinds, scans)
    frames, checks = [], {check.condition: check for raw in raws for check in raw.checks}
    for raw, own in zip(raws, kinds, strict=True):
        columns, losses = [], []
        for name, kind in own.items():
            real_name, wide = common[folded(name)]
            columns.append(f"{widened(quoted(name), kind, wide, options.timezone)} AS {quoted(real_name)}")
            if loss := rounded(quoted(name), kind, wide):
                losses.append(f"if({loss}, concat({literal(f'{name!r} has ')}, string({quoted(name)})), NULL)")
        if losses:
            columns.append(f"coalesce({', '.join(losses)}) AS {_ROUNDED}")
            checks[_ROUNDED] = RowCheck(f"{_ROUNDED} IS NOT NULL", _ROUNDED, _too_many_digits)
        frames.append(raw.frame.selectExpr(*columns))
    return RawInput(stacked(frames), {}, list(checks.values()))


def _too_many_digits(found: str, place: str) -> str:
    return (
        f"Column {found} {place}. Other files store the column as floating-point numbers, which cannot hold that "
        "value. Write it with one type in all files."
    )


def _scans(files: list[Location], options: Options, footer_of: Callable[[Location], Footer]) -> list[FileGroup]:
    partitions = Partitions(files, options)
    alike: dict[tuple[Footer, Partitioning], list[Location]] = defaultdict(list)
    for file, footer in zip(files, for_each_file(footer_of, files), strict=True):
        alike[footer, partitions.of[file]].append(file)
    # A writer that had no rows could not tell the types either.
    alike = {key: group for key, group in alike.items() if key[0].has_rows} or alike
    used = _used_columns(
        {group[0]: _names(footer, partitioning) for (footer, partitioning), group in alike.items()}, options
    )
    # A column that nothing reads is left out where files differ in it, so that it neither splits a scan nor fails.
    shared = set.intersection(*(set(footer.columns) for footer, _ in alike))
    one_partitioning = len({partitioning for _, partitioning in alike}) == 1
    place = {name: at for at, name in enumerate(dict.fromkeys(name for key in alike for name, _ in key[0].columns))}
    scans: dict[tuple[Footer, Partitioning], FileGroup] = {}
    for (footer, partitioning), group in alike.items():
        columns = sorted(footer.columns, key=lambda column: place[column[0]])
        footer = Footer(tuple(c for c in columns if c in shared or folded(c[0]) in used), True, footer.detail)
        if not one_partitioning and used.isdisjoint(map(folded, partitioning.names)):
            partitioning = Partitioning()
        scans.setdefault((footer, partitioning), FileGroup(footer, partitioning, partitions)).files += group
    return list(scans.values())


def _names(footer: Footer, partitioning: Partitioning) -> list[str]:
    from_folders = set(map(folded, partitioning.names))
    return [*(name for name, _ in footer.columns if folded(name) not in from_folders), *partitioning.names]


def _used_columns(names_in: dict[Location, list[str]], options: Options) -> set[str]:
    """The used columns' folded names. Each file must have them, unless only a wildcard matches them."""
    present = {folded(name): name for names in names_in.values() for name in names}
    expanded = with_real_names(without_wildcards(options, list(present.values())), list(present.values()))
    named_by = {folded(name): option for option, name in named_columns(options)}
    needed = [(named_by.get(key, "where or derive"), present[key]) for key in column_roles(options) if key in present]
    for file, names in names_in.items():
        real_names(needed, names, str(file))
    return set(column_roles(expanded) or present)


def _kinds(frame: DataFrame, footer: Footer) -> dict[str, T.DataType]:
    """The frame's types. Some versions of Spark take a column that has no type and no values for integers."""
    kinds = {column.name: column.dataType for column in frame.schema}
    for name, stored in footer.columns:
        if pa.types.is_null(stored):
            kinds[name] = T.NullType()
        elif (pa.types.is_list(stored) or pa.types.is_large_list(stored)) and pa.types.is_null(stored.value_type):
            kinds[name] = T.ArrayType(T.NullType())
    return kinds


def _common_columns(kinds: list[dict[str, T.DataType]], scans: list[FileGroup]) -> dict[str, tuple[str, T.DataType]]:
    """The spelling and the type of each column, by folded name."""
    spellings: dict[str, set[str]] = defaultdict(set)
    stored: dict[str, dict[T.DataType, Location]] = defaultdict(dict)
    for own, scan in zip(kinds, scans, strict=True):
        for name, kind in own.items():
            spellings[folded(name)].add(name)
            stored[folded(name)].setdefault(kind, scan.files[0])
    common = {}
    for key, examples in stored.items():
        name, wide = min(spellings[key]), common_type(examples)
        if wide is None:
            found = " and ".join(f"{kind.simpleString()} in {file}" for kind, file in examples.items())
            raise IntertxError(f"Column {name!r} is of type {found}. Write it with one type in all files.")
        common[key] = name, wide
    return common
