"""Any input as one frame, with real types in the columns that the options use. docs/input.md has the rules."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from intertx_spark.errors import IntertxError, RunFailure, is_bad_path, listing, transient_cause
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.hadoop import trace_of
from intertx_spark.options import Options
from intertx_spark.options.values import several
from intertx_spark.readers.arrow_frames import as_pandas, is_arrow_frame
from intertx_spark.readers.containers import CONTAINER_FORMATS, holds, origins_in_errors, sheets_as_csv, unzipped
from intertx_spark.readers.dated_folders import DatedFolders, MoreFoldersNeeded, TooFewRowsError
from intertx_spark.readers.file_names import asks_for_file_name, with_file_name, with_file_name_optional
from intertx_spark.readers.formats import fimi
from intertx_spark.readers.formats.csv.reader import csv_columns, read_csv
from intertx_spark.readers.formats.json_lines import read_json
from intertx_spark.readers.formats.orc import read_orc
from intertx_spark.readers.formats.parquet import read_parquet
from intertx_spark.readers.honoured_options import check_honoured
from intertx_spark.readers.inputs import Inputs, find_dated_folders, format_named
from intertx_spark.readers.missing_values import raw_without_missing, without_missing
from intertx_spark.readers.pandas_frames import columns_of, from_pandas
from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.roles import column_roles, folded, named_columns, with_real_names
from intertx_spark.readers.snapshots import SNAPSHOT_FORMATS, read_table, read_table_path
from intertx_spark.readers.types.converting import converted
from intertx_spark.readers.types.inference import TypeInferrer
from intertx_spark.readers.uploads import readable_by_spark
from intertx_spark.readers.wildcards import has_wildcards, without_wildcards
from intertx_spark.sql.expressions import analysed, quoted
from intertx_spark.sql.settings import by_default

_FILES_SHOWN = 20
# These overrule the session's settings, under which a listed file might be left out in silence.
_EVERY_FILE = {"ignoreMissingFiles": "false", "ignoreCorruptFiles": "false"}
# Given more than 32 files, Spark would start a job with a task for each, only to learn their sizes.
_NO_LISTING_JOB = {"spark.sql.sources.parallelPartitionDiscovery.threshold": str(2**31 - 1)}
_READERS: dict[str, Callable[[SparkSession, Inputs, Options], RawInput | None]] = {
    "baskets": fimi.read_fimi,
    "csv": read_csv,
    "fimi": fimi.read_fimi,
    "json": read_json,
    "orc": read_orc,
    "parquet": read_parquet,
}


@dataclass
class Table:
    frame: DataFrame
    options: Options  # with the columns' real names
    text_items: bool  # the items come from a format without types, so plain integers among them are integers
    facts: dict[str, Any]  # how the input was understood
    explain_fault: Callable[[], IntertxError | None]  # reads the input again. None if no row is FAULTY
    folders: DatedFolders | None = None  # if the frame has the rows of only some of a lake's folders


def dated_folders(spark: SparkSession, source: Any, options: Options, column: str | None) -> DatedFolders | None:
    """The folders by which the input's files are partitioned on that column, if they are."""
    paths = several(source) if isinstance(source, str | os.PathLike | list | tuple) else []
    if not (column and paths and all(isinstance(path, str | os.PathLike) for path in paths)):
        return None
    if folded(column) in map(folded, options.derive) or format_named(options.format or "csv") not in _READERS:
        return None
    with _refusals_explained(options):
        return find_dated_folders(spark, paths, column)


@contextmanager
def columns_looked_up(facts: dict[str, Any]) -> Iterator[None]:
    """A JSON key that all these rows lack may be in others."""
    try:
        yield
    except IntertxError as error:
        if facts["format"] != "json":
            raise
        raise TooFewRowsError(*error.args) from None


def read(
    spark: SparkSession,
    source: Any,
    options: Options,
    known: dict[str, Any] | None = None,
    trained_encoding: str | None = None,
    folders: DatedFolders | None = None,
) -> Table:
    """`source` is a Spark, pandas or Arrow frame, paths, or None. `known` has the facts of a model's training."""
    raw, options = _open(spark, source, options, used_only=True, folders=folders)
    check_honoured(options, "xlsx" if raw.from_workbook else raw.facts["format"], trained_encoding)
    with columns_looked_up(raw.facts):
        options = with_real_names(without_wildcards(options, raw.columns), raw.columns)
    raw = raw_without_missing(raw, options)
    roles = column_roles(options)
    used = {name: roles[folded(name)] for name in raw.columns if folded(name) in roles}
    conversions = TypeInferrer(raw, options, used, known or {}).conversions()
    frame, checks = converted(raw, conversions)
    frame = without_missing(frame, options, conversions)  # as numbers, 999.90 and 999,9 are 999.9 too

    facts = {**raw.facts, "types": {name: kind for name, kind in frame.dtypes if name in used}}
    for conversion in conversions.values():
        facts |= {"date_order": conversion.order} if conversion.order and "date_order" not in facts else {}
        facts |= {"decimal": conversion.mark} if conversion.mark and "decimal" not in facts else {}
    derived = set(map(folded, options.derive))
    text_items = raw.untyped and not options.makes_items and not any(folded(name) in derived for name in options.items)
    return Table(frame, options, text_items, facts, lambda: raw.explain(checks), folders)


def read_text_table(spark: SparkSession, source: Any) -> DataFrame:
    """A small side table, checked at once. CSV columns stay text."""
    raw, _ = _open(spark, source, Options(), used_only=False)
    if fault := raw.explain(raw.checks):
        raise fault
    return raw.frame.select(*map(quoted, raw.columns))


def _open(
    spark: SparkSession, source: Any, options: Options, used_only: bool, folders: DatedFolders | None = None
) -> tuple[RawInput, Options]:
    if source is not None and options.table and not (isinstance(source, list | tuple) and not source):
        raise IntertxError(f"table is {options.table!r}, but there is another input too. Give one of the two.")
    if isinstance(source, DataFrame):
        return RawInput(source, {"format": "Spark DataFrame"}), options
    if is_arrow_frame(source):
        raw, options = _open(spark, as_pandas(source), options, used_only)
        return replace(raw, facts=raw.facts | {"format": "Arrow frame"}), options
    if isinstance(source, pd.DataFrame):
        if source.columns.empty and source.empty:
            return _empty_input(spark, options, {"format": "pandas DataFrame"}), options
        names = [name for name, _ in columns_of(source)]
        options = without_wildcards(options, names)
        with_real_names(options, names)  # a missing column is reported while all of the frame's can still be listed
        frame = from_pandas(spark, source, column_roles(options) if used_only else None)
        return RawInput(frame, {"format": "pandas DataFrame"}), options
    paths = [] if source is None else several(source)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise IntertxError(f"The input is a {type(source).__name__}. Give a Spark, pandas or Arrow frame, or paths.")
    origins: dict[str, str] = {}
    with _refusals_explained(options), origins_in_errors(origins):
        raw, options = _open_stored(spark, paths, options, origins, folders)
    return replace(raw, origins=origins), options


def _open_stored(
    spark: SparkSession, paths: list[Any], options: Options, origins: dict[str, str], folders: DatedFolders | None
) -> tuple[RawInput, Options]:
    reader = spark.read.options(**options.reader_options)
    if options.table:
        return read_table(spark, options.table, options.reader_options), options
    name = options.format and format_named(options.format)
    container = name.lower() if name and name.lower() in CONTAINER_FORMATS else None
    name = None if container else name  # the files' names tell
    if not paths and name in (None, *_READERS):
        raise IntertxError("There is no input. Give files or folders, a table, or a format such as jdbc.")
    if name and name.lower() in SNAPSHOT_FORMATS and len(paths) == 1:
        return read_table_path(spark, name.lower(), os.fspath(paths[0]), options.reader_options), options
    if name and name not in _READERS:
        return RawInput(
            analysed(reader.format(name).load(list(map(os.fspath, paths)) or None)), {"format": name}
        ), options

    given = Inputs.find(spark, paths, folders.opens) if folders else Inputs.find(spark, paths)
    if given.table_format:
        return _open_table_folder(spark, given, options), options
    inputs = unzipped(spark, given, origins) if holds(given, ".zip") else given
    delimiter = options.delimiter
    if container and not holds(given if container == "zip" else inputs, f".{container}"):
        raise IntertxError(
            f"format is {container}, but no file's name ends in .{container}. Rename the files, or leave it out."
        )
    if from_workbook := holds(inputs, ".xlsx"):
        inputs, delimiter = sheets_as_csv(spark, inputs, options.reader_options.get("sheet"), origins), ","
    if not name and (options.delimiter or options.columns):
        name = inputs.format_by_names()
        name = "csv" if name in (None, "fimi") else name  # .dat is a name for any text
    name = name or inputs.roots[0].nearby(inputs.format)
    if name in ("parquet", "orc", "avro"):
        given.check_in_no_table()
    inputs = readable_by_spark(spark, inputs.without_folders() if folders else inputs)
    facts = {"format": name, "files": [str(root) for root in given.roots[:_FILES_SHOWN]]}
    if name not in _READERS:
        return RawInput(analysed(reader.format(name).load([root.uri for root in inputs.roots])), facts), options
    options = fimi.with_defaults(options) if name in ("fimi", "baskets") else options
    if name == "csv" and has_wildcards(options):
        columns = inputs.roots[0].nearby(
            partial(csv_columns, inputs, replace(options, delimiter=delimiter, hierarchy=None))
        )
        options = without_wildcards(options, columns) if columns else options
    strict = replace(
        options, hierarchy=None, format=name, delimiter=delimiter, reader_options=_EVERY_FILE | options.reader_options
    )
    strict = with_file_name_optional(strict) if asks_for_file_name(options) else strict
    with by_default(spark, _NO_LISTING_JOB):
        found = _READERS[name](spark, inputs, strict)
        if found is None and folders and not folders.covers():
            raise MoreFoldersNeeded(folders.wider())  # for the columns and their types
        raw = found or _empty_input(spark, options, {})
        analysed(raw.frame)
    inputs.check_still_there()
    raw.facts, raw.from_workbook = {**raw.facts, **facts}, from_workbook
    if asks_for_file_name(options):
        options = without_wildcards(options, raw.columns)  # first, so that no wildcard takes the new column
        raw = with_file_name(raw, inputs.files, options)
    return raw, options


def _open_table_folder(spark: SparkSession, given: Inputs, options: Options) -> RawInput:
    [root], kind = given.roots, given.table_format or ""
    if options.format or kind not in SNAPSHOT_FORMATS:
        way_out = "Leave format out." if kind in SNAPSHOT_FORMATS else f"Give format={kind}, with Spark set up for it."
        raise IntertxError(
            f"{root} is a table in the {kind.title()} format, whose files also have deleted rows. {way_out}"
        )
    raw = read_table_path(spark, kind, root.plain_uri, options.reader_options)
    return replace(raw, facts=raw.facts | {"files": [str(root)]})


def _empty_input(spark: SparkSession, options: Options, facts: dict[str, Any]) -> RawInput:
    """Input without even a header has no rows, and so whichever columns are asked for."""
    names = list({folded(name): name for _, name in named_columns(options)}.values())
    if not names or options.where or options.derive:
        raise IntertxError("The input is empty: it has no rows and no column names. Check what wrote it.")
    frame = spark.createDataFrame([], StructType([StructField(name, StringType()) for name in names]))
    return RawInput(frame, facts, sample={name: set() for name in names}, complete=set(names))


@contextmanager
def _refusals_explained(options: Options) -> Iterator[None]:
    """A failure to open the input as one line without credentials. It is bad input unless a retry may cure it."""
    try:
        yield
    except (PySparkException, Py4JJavaError, OSError) as error:
        cause = error.java_exception.toString() if isinstance(error, Py4JJavaError) else str(error)
        if isinstance(error, OSError):
            transient = None if is_bad_path(error) else cause or type(error).__name__
        else:
            transient = transient_cause(trace_of(error))
        reason = redact((transient or cause).strip().partition("\n")[0])
        secrets = [value for value in options.reader_options.values() if len(value) > 3]
        for secret in sorted(secrets, key=len, reverse=True):
            reason = reason.replace(secret, "***")
        if transient:
            # The original is left out of the traceback, as it may quote a credential.
            failure = OSError if isinstance(error, OSError) else RunFailure
            raise failure(f"Opening the input failed: {reason:.400}") from None
        raise IntertxError(
            f"The input cannot be opened: {reason:.400} Check the paths, table, format and reader_options. "
            f"The formats that need no further package are {listing(_READERS)} and jdbc."
        ) from None
