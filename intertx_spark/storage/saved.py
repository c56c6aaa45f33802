"""Reads a saved result: as Spark DataFrames, or without Spark, one Parquet row group (a page) at a time."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from intertx_spark.errors import IntertxError, RunFailure, listing
from intertx_spark.fs.locations import Location
from intertx_spark.storage.manifest import Manifest, current_summary, explained
from intertx_spark.storage.upgrading import column_sources

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class Page(Protocol):
    """Some rows of a table, few enough to hold in memory."""

    def __len__(self) -> int: ...

    def numbers(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Numeric columns, with NaN for null."""

    def take(self, row_indexes: np.ndarray) -> pa.Table:
        """All columns of those rows, in that order."""


@runtime_checkable
class RulePage(Page, Protocol):
    """A page of rules whose antecedents or consequents can be read without the other columns."""

    def sides(self, name: str, row_indexes: np.ndarray) -> pa.Array | pa.ChunkedArray: ...


def sides(page: Page, name: str, rows: np.ndarray) -> pa.Array:
    """The antecedents or the consequents of those rows."""
    lists = page.sides(name, rows) if isinstance(page, RulePage) else page.take(rows)[name]
    return lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists


class SavedResult:
    """A saved result. It keeps no file open, and finds each file in the staging folder or in its final place."""

    def __init__(self, location: Location, summary: dict[str, Any]) -> None:
        self.location = location
        self.summary = summary
        self.manifest = Manifest.of(summary)
        self.tables = list(self.manifest.tables)

    def files(self, table: str) -> list[Location]:
        """The table's Parquet files, each checked to be there at its full size."""
        with _reading(self):
            return [self._whole_file(table, name, size) for name, size in self._parts(table).items()]

    def frame(self, spark: "SparkSession", table: str) -> "DataFrame":
        from pyspark.sql.functions import lit
        from pyspark.sql.pandas.types import from_arrow_schema

        # Giving the schema saves the job that would infer it.
        with self._parquet(table, next(iter(self._parts(table)))) as parquet:
            schema = from_arrow_schema(parquet.schema_arrow, prefer_timestamp_ntz=True)
        # The session may be set to skip bad files, which would silently give part of a replaced result.
        reader = spark.read.schema(schema).options(ignoreMissingFiles=False, ignoreCorruptFiles=False)
        stored = reader.parquet(*(file.uri for file in self.files(table)))
        sources = column_sources(schema.names)
        if list(sources) == schema.names:
            return stored
        null = lit(None).cast("double")
        return stored.select(*((stored[source] if source else null).alias(name) for name, source in sources.items()))

    def pages(self, table: str) -> Iterator[Page]:
        """A page for each row group. A file with no row group gives an empty page, which still has the columns."""
        for name in self._parts(table):
            with self._parquet(table, name) as parquet:
                metadata = parquet.metadata
            for group in range(metadata.num_row_groups) or [None]:
                yield SavedPage(self, table, name, metadata, [] if group is None else [group])

    def whole(self, table: str) -> pa.Table:
        return pa.concat_tables(page.take(np.arange(len(page))) for page in self.pages(table))

    def _parts(self, table: str) -> dict[str, int]:
        if table not in self.manifest.tables:
            raise IntertxError(f"{self.location} has no table {table!r}. It has {listing(self.tables)}.")
        return self.manifest.tables[table]

    def _places(self, table: str, name: str) -> tuple[Location, Location]:
        """A file's staged path, then its final one. Looking in this order finds a file that is being moved."""
        return self.manifest.staging(self.location) / f"{table}/{name}", self.location / f"{table}/{name}"

    def _whole_file(self, table: str, name: str, size: int) -> Location:
        for file in self._places(table, name):
            with suppress(FileNotFoundError):
                if (found := file.size()) != size:
                    raise _Damaged(f"{table}/{name} has {found:,} bytes and should have {size:,}")
                return file
        raise FileNotFoundError(f"{table}/{name} is missing")

    @contextmanager
    def _parquet(self, table: str, name: str, metadata: pq.FileMetaData | None = None) -> Iterator[pq.ParquetFile]:
        staged, placed = self._places(table, name)
        with _reading(self):
            try:
                file = staged.open()
            except FileNotFoundError:
                file = placed.open()
            with file:
                # Reading ahead would call a Python file, and through it the JVM, from Arrow's own threads.
                yield pq.ParquetFile(file, metadata=metadata, pre_buffer=False)


class _Damaged(OSError):
    """A file of a result is readable, but is not what was saved. A retry would not help."""

    errno = errno.EINVAL


class ResultReplaced(RunFailure):
    """A later save has taken the place of the result that was being read."""


def reading_errors(folder: Location) -> AbstractContextManager[None]:
    return explained(f"The result in {folder} cannot be read", "Check its permissions, restore it, or mine it again.")


@contextmanager
def _reading(saved: SavedResult) -> Iterator[None]:
    with reading_errors(saved.location):
        try:
            yield
        except FileNotFoundError:
            now = current_summary(saved.location)
            if now and Manifest.of(now).id != saved.manifest.id:
                message = f"The result in {saved.location} was replaced after it was loaded. Load it again."
                raise ResultReplaced(message) from None
            raise
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow also raises a bare OSError for bad data. A file system's errors have an errno or a subclass.
            if not isinstance(error, OSError) or (type(error) is OSError and error.errno is None):
                raise _Damaged(str(error)) from None
            raise


@dataclass(frozen=True)
class SavedPage:
    """A row group of a saved table. Its rows are read on demand, so the object is cheap to keep."""

    saved: SavedResult
    table: str
    name: str
    metadata: pq.FileMetaData
    groups: list[int]

    def __len__(self) -> int:
        return sum(self.metadata.row_group(group).num_rows for group in self.groups)

    def _read(self, columns: Sequence[str] | None = None) -> pa.Table:
        with self.saved._parquet(self.table, self.name, self.metadata) as parquet:
            sources = column_sources(parquet.schema_arrow.names)
            wanted = {name: sources[name] for name in columns or sources}
            stored = parquet.read_row_groups(self.groups, list(filter(None, wanted.values())), use_threads=False)
        nulls = pa.nulls(len(self), pa.float64())
        return pa.table({name: stored[source] if source else nulls for name, source in wanted.items()})

    def numbers(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        columns = self._read(names)
        return {name: columns[name].to_numpy() for name in names}

    def sides(self, name: str, row_indexes: np.ndarray) -> pa.ChunkedArray:
        return self._read([name])[name].take(row_indexes)

    def take(self, row_indexes: np.ndarray) -> pa.Table:
        return self._read().take(np.asarray(row_indexes, np.int64))
