"""The folders of Delta, Iceberg and Hudi tables. They keep deleted rows, so they are never read as plain files."""

import re
from contextlib import suppress

from intertx_spark.errors import IntertxError
from intertx_spark.fs.locations import Location

TABLE_MARKS = ("_delta_log", "metadata", ".hoodie")  # each table's folder has one of these
_ICEBERG_METADATA = re.compile(r"(v\d+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")


def _iceberg_metadata(folder: Location) -> list[str]:
    return [file.name for file in (folder / "metadata").children() if _ICEBERG_METADATA.fullmatch(file.name)]


def table_format(entry: Location) -> str | None:
    """The format of the table that a path names. One of Iceberg's metadata files stands for its table."""
    if not entry.is_dir():
        return "iceberg" if _ICEBERG_METADATA.fullmatch(entry.name) else None
    if (entry / "_delta_log").exists():
        return "delta"
    if (entry / ".hoodie").exists():
        return "hudi"
    return "iceberg" if _iceberg_metadata(entry) else None


def check_needs_no_catalog(root: Location) -> None:
    """An Iceberg catalog's folder also holds the metadata of commits that failed."""
    names = _iceberg_metadata(root) if root.is_dir() else []
    if names and not any(name.startswith("v") for name in names):
        raise IntertxError(
            f"{root} is an Iceberg table whose current state only its catalog knows. Give its name with table, or "
            f"the path of one of its metadata files, such as {root / 'metadata' / max(names)}."
        )


def check_is_no_table(folder: Location) -> None:
    """For a folder of which some files would be read as they are."""
    found = None
    with suppress(OSError):  # a user need not be allowed to look at the folders above the input
        found = table_format(folder)
    if found:
        raise IntertxError(
            f"{folder} holds a table in the {found.title()} format, whose files also have deleted rows. Give that "
            "folder as the only input, with no format, and choose rows with where."
        )


def folders_above(entries: list[Location]) -> list[Location]:
    found: dict[Location, None] = {}
    for entry in entries:
        while (entry := entry.parent) not in found:
            found[entry] = None
    return list(found)
