"""From the paths that a user gave to the files that hold data, and their format."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar
from urllib.parse import unquote

from pyspark.sql import SparkSession

from intertx_spark.errors import IntertxError, RunFailure, suggestion
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location
from intertx_spark.fs.paths import location_to_read
from intertx_spark.readers.dated_folders import DatedFolders, TooFewRowsError, folder_date
from intertx_spark.readers.roles import folded
from intertx_spark.readers.table_folders import (
    TABLE_MARKS,
    check_is_no_table,
    check_needs_no_catalog,
    folders_above,
    table_format,
)
from intertx_spark.readers.text_files import open_bytes

_FORMATS = {
    **dict.fromkeys(["csv", "tsv", "tab", "psv"], "csv"),
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["dat", "fimi"], "fimi"),
    "baskets": "baskets",
    "orc": "orc",
    "avro": "avro",
}
_MAGIC = {rb"PAR1": "parquet", rb"ORC[\x00-\x1f]": "orc", rb"Obj\x01": "avro", rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"': "json"}
_NOTES = re.compile(
    r"(readme|licen[cs]e)(\.txt)?|.*\.(md|pdf)|thumbs\.db|desktop\.ini|~\$.*|.*_\$folder\$", re.IGNORECASE
)
_STAGING = re.compile("_staging-[0-9a-f]{32}")
_SUMMARY = re.compile(rb'\{\s*"format_version": \d+,\s*"(intertx_version|.*"manifest)":', re.DOTALL)
_STREAM_LOG = "_spark_metadata"
_REQUESTS_AT_ONCE = 16
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

T = TypeVar("T")
Paths = Collection[str | os.PathLike[str]]
Opens = Callable[[str], bool]  # whether to open the file or folder of that name


def format_named(name: str) -> str:
    """The reader for a format as the user calls it. What is not known here is left to Spark."""
    return _FORMATS.get(name.lower(), name)


def _hidden(entry: Location) -> bool:
    """Spark never reads these."""
    name = entry.name
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def _is_result(entries: list[Location]) -> bool:
    """Whether these are the entries of an output folder. While it is being saved it may have no summary."""
    if any(_STAGING.fullmatch(entry.name) for entry in entries):
        return True
    summary = next((entry for entry in entries if entry.name == "summary.json" and not entry.is_dir()), None)
    if summary is None:
        return False
    with summary.open() as content:
        return bool(_SUMMARY.match(content.read(2**16)))


def _committed(log: Location) -> set[str]:
    """The names in a streaming query's log. Its folder also holds what failed batches left behind."""
    batches = (batch.read_bytes().decode() for batch in log.children() if not _hidden(batch))
    return {unquote(name) for batch in batches for name in re.findall(r'"path":"[^"]*/([^"/]+)"', batch)}


def _matches(pattern: Location, opens: Opens) -> list[Location]:
    """Like `glob`, but it looks into no folder that is not to be opened."""
    if pattern.exists():
        return [pattern]
    folders = [] if pattern.parent == pattern else _matches(pattern.parent, opens)
    return [entry for folder in folders for entry in (folder / pattern.name).glob() if opens(entry.name)]


def _roots(given: Location, opens: Opens) -> list[Location]:
    """The files and folders that a path or pattern names."""
    skipped = []

    def noted(name: str) -> bool:
        if not (opened := opens(name)):
            skipped.append(name)
        return opened

    found = _matches(given, noted) if all(map(noted, given.plain_uri.split("/"))) else []
    if not found and not skipped:
        near = suggestion(given.name, [entry.name for entry in given.parent.children()])
        raise IntertxError(f"The input {given} does not exist, and matches no file as a pattern.{near}")
    if found != [given]:
        found = [entry for entry in found if not _hidden(entry) and not _NOTES.fullmatch(entry.name)]
        return [entry for entry in found if not _is_result(entry.children())]
    if _hidden(given) and not given.is_dir():
        raise IntertxError(
            f"Spark skips {given}, as it does all files whose names start with _ or a dot, or end with "
            "._COPYING_. Rename it."
        )
    return found


def _everything(_name: str) -> bool:
    return True


def _data_files(entry: Location, given: bool, opens: Opens) -> Iterator[Location]:
    if not entry.is_dir():
        if given or not _NOTES.fullmatch(entry.name):
            yield entry
        return
    entries = entry.children()
    if not given and _is_result(entries):
        return
    if any(child.name in TABLE_MARKS for child in entries):
        check_is_no_table(entry)
    wanted = (child for child in entries if opens(child.name) and not _hidden(child))
    files = (file for child in wanted for file in _data_files(child, False, opens))
    if any(child.name == _STREAM_LOG for child in entries):
        committed = _committed(entry / _STREAM_LOG)
        files = (file for file in files if file.name in committed)
    yield from files


def for_each_file(function: Callable[[Location], T], files: list[Location]) -> Iterator[T]:
    """The results in order. A remote file system is slow to answer, so it is asked about several files at once."""
    if isinstance(files[0], LocalLocation):
        yield from map(function, files)
        return

    def in_threads() -> list[T]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(function, files))

    yield from files[0].nearby(in_threads)


def _suffix_format(file: Location) -> str | None:
    return _FORMATS.get(re.sub(r"\.(gz|bz2)$", "", file.name.lower()).rpartition(".")[2])


def _locations(spark: SparkSession | None, paths: Paths) -> list[Location]:
    given = [location_to_read(path, spark) for path in paths]
    if len({path.is_on_server for path in given}) > 1:
        raise IntertxError("Some input is the client's and some the Spark Connect server's. Give files of one side.")
    return given


def _files_in(roots: list[Location], opens: Opens) -> list[Location]:
    return list(dict.fromkeys(file for root in roots for file in _data_files(root, True, opens)))


@dataclass
class Inputs:
    roots: list[Location]  # the files and folders given, with patterns expanded
    table_format: str | None = None  # if the one root is a table, whose files are not listed

    def format_by_names(self) -> str | None:
        """The format that the names of all the files tell, if they agree."""
        formats = set(map(_suffix_format, self.files))
        return formats.pop() if len(formats) == 1 else None

    @staticmethod
    def find(spark: SparkSession | None, paths: Paths, opens: Opens = _everything) -> "Inputs":
        given = _locations(spark, paths)
        inputs = given[0].nearby(partial(Inputs._listed, given, opens))
        if not inputs.table_format and not inputs.files:
            raise TooFewRowsError(f"The input {given[0]} has no data files. Check the path.")
        return inputs

    @staticmethod
    def _listed(paths: list[Location], opens: Opens) -> "Inputs":
        roots = list(dict.fromkeys(root for given in paths for root in _roots(given, opens)))
        if len(roots) == 1 and (kind := table_format(roots[0])):
            if kind == "iceberg":
                check_needs_no_catalog(roots[0])
            return Inputs(roots, kind)
        inputs = Inputs(roots)
        inputs.files = _files_in(roots, opens)
        return inputs

    @cached_property
    def files(self) -> list[Location]:
        """The data files in order, listed once."""
        return _files_in(self.roots, _everything)

    def without_folders(self) -> "Inputs":
        """With the files for roots, so that no later step lists the folders that were passed over."""
        inputs = Inputs(self.files)
        inputs.files = self.files
        return inputs

    def check_in_no_table(self) -> None:
        above = folders_above(self.roots)
        list(for_each_file(check_is_no_table, above))

    def uris(self, files: list[Location]) -> list[str]:
        """What to hand Spark. Given a folder it would list it again, and read files that nobody has checked."""
        return [file.uri for file in files]

    def check_still_there(self) -> None:
        """Spark passes over a file that is removed at the moment when it asks for its size."""
        for file, there in zip(self.files, for_each_file(lambda file: file.exists(), self.files), strict=True):
            if not there:
                raise RunFailure(f"{file} was removed while the input was being opened. Run again.")

    def format(self) -> str:
        first = self.files[0]
        found = _suffix_format(first)
        if not found:
            with open_bytes(first) as content:
                start = content.read(64)
            found = next((name for magic, name in _MAGIC.items() if re.match(magic, start)), "csv")
        # Any file passes for text, while the readers of the other formats refuse what is not theirs.
        for file in self.files if found in ("csv", "fimi", "json") else []:
            if _suffix_format(file) not in (found, None) or (found == "fimi" and not _suffix_format(file)):
                raise IntertxError(
                    f"The input mixes formats: {first} and {file}. Choose files with a pattern such as '*.csv', "
                    "or name one format for all with format."
                )
        return found


def find_dated_folders(spark: SparkSession, paths: Paths, column: str) -> DatedFolders | None:
    """Lists the folders above those that give the column a date, and none of those."""
    given, column = _locations(spark, paths), folded(column)

    def dates() -> set[str | None]:
        found = set()

        def opens(name: str) -> bool:
            found.add(date := folder_date(name, column))
            return date is None

        Inputs._listed(given, opens)
        return found

    in_order = tuple(sorted(filter(None, given[0].nearby(dates))))
    return DatedFolders(column, in_order) if in_order else None


def partition_of(file: Location, hidden_by: Collection[str]) -> tuple[Location | None, dict[str, str]]:
    """The values in a file's `name=value` folders, and the folder above those. The file's own columns come first."""
    values: dict[str, str] = {}
    folder = file.parent
    while "=" in folder.name[1:]:
        name, value = map(unquote, folder.name.split("=", 1))
        values = {name: "" if value == _NULL_PARTITION else value, **values}
        folder = folder.parent
    clash = set(map(folded, values)) & set(map(folded, hidden_by))
    return (folder, values) if values and not clash else (None, {})
