"""From the paths that a user gave to the files that hold data, and their format."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from pyspark.sql import SparkSession

from intertx_spark.errors import IntertxError, suggestion
from intertx_spark.files import Location, location
from intertx_spark.prepare.roles import folded
from intertx_spark.prepare.text_files import open_bytes

_FORMATS = {
    **dict.fromkeys(["csv", "tsv", "tab", "psv"], "csv"),
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["dat", "fimi"], "fimi"),
    "orc": "orc",
    "avro": "avro",
}
_MAGIC = {rb"PAR1": "parquet", rb"ORC[\x00-\x1f]": "orc", rb"Obj\x01": "avro", rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"': "json"}
_NOTES = re.compile(r"(readme|licen[cs]e)(\.txt)?|.*\.(md|pdf)|thumbs\.db|desktop\.ini|~\$.*", re.IGNORECASE)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def format_named(name: str) -> str:
    """The reader for a format as the user calls it. What is not known here is left to Spark."""
    return _FORMATS.get(name.lower(), name)


def _hidden(entry: Location) -> bool:
    """Spark never reads these."""
    return entry.name.startswith(".") or (entry.name.startswith("_") and "=" not in entry.name)


def _suffix_format(file: Location) -> str | None:
    return _FORMATS.get(re.sub(r"\.(gz|bz2)$", "", file.name.lower()).rpartition(".")[2])


@dataclass
class Inputs:
    roots: list[Location]  # the files and folders given, with patterns expanded
    notes: list[Location] = field(default_factory=list)  # files met in folders that hold no data

    @staticmethod
    def find(spark: SparkSession | None, paths: Collection[str | os.PathLike[str]]) -> "Inputs":
        roots = []
        for path in paths:
            given = location(path, spark)
            found = given.glob()
            if not found:
                near = suggestion(given.name, [entry.name for entry in given.parent.children()])
                raise IntertxError(f"The input {given} does not exist, and matches no file as a pattern.{near}")
            if found != [given]:
                found = [entry for entry in found if not _hidden(entry) and not _NOTES.fullmatch(entry.name)]
            elif _hidden(given) and not given.is_dir():
                raise IntertxError(f"Spark skips files whose names start with _ or a dot, as {given} does. Rename it.")
            roots += found
        inputs = Inputs(list(dict.fromkeys(roots)))
        if next(inputs.walk(), None) is None:
            raise IntertxError(f"The input {location(next(iter(paths)), spark)} has no data files. Check the path.")
        return inputs

    def walk(self, entries: list[Location] | None = None) -> Iterator[Location]:
        """The data files in order. Folders are listed only as they are reached, since a lake may be vast."""
        for entry in self.roots if entries is None else entries:
            if entry.is_dir():
                yield from self.walk([child for child in entry.children() if not _hidden(child)])
            elif entries is not None and _NOTES.fullmatch(entry.name):
                self.notes.append(entry)
            else:
                yield entry

    @cached_property
    def files(self) -> list[Location]:
        return list(dict.fromkeys(self.walk()))

    def has_notes(self) -> bool:
        """Whether a folder has a file such as a README at its top."""
        return any(_NOTES.fullmatch(entry.name) for root in self.roots for entry in root.children())

    def uris(self, files: list[Location]) -> list[str]:
        """What to hand Spark. It starts a job to list more than a few paths, so a folder stands for all its files."""
        whole = len(self.roots) == 1 and len(files) == len(self.files) and not self.notes
        return [entry.uri for entry in (self.roots if whole else files)]

    def format(self) -> str:
        if (self.roots[0] / "_delta_log").exists():
            return "delta"
        first = next(self.walk())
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
