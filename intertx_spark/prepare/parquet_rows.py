"""Rows that Arrow reads straight from Parquet files, several times as fast as the JVM can hand them to Python."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from intertx_spark import limits
from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.mining.database.hashing import SOURCE_CHANGED

_BATCH_SIZE = 2_200_000  # about a fragment
_SEEDS = {"series": 42, "series_check": -6698625589789238999}  # of xxhash64(text), and of xxhash64(1, text)
_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Split(NamedTuple):
    """A row group."""

    path: str
    group: int
    size: int  # its rows and its values of items and readings, added up


def shared_out(splits: list[Split], tasks: int) -> list[list[Split]]:
    """Runs of neighbours, of about equal size. Files that are ordered by time then send little to other blocks."""
    sizes = np.array([split.size for split in splits])
    task_of = ((np.cumsum(sizes) - sizes / 2) * tasks // sizes.sum()).tolist()
    return [[split for _, split in run] for _, run in groupby(zip(task_of, splits, strict=True), itemgetter(0))]


def _open(path: str, texts: Iterable[str] = ()) -> pq.ParquetFile:
    metadata, names = pq.read_metadata(path), set(texts)
    leaves = [column.path for column in metadata.schema if {column.path, column.path.partition(".")[0]} & names]
    return pq.ParquetFile(path, metadata=metadata, read_dictionary=leaves, coerce_int96_timestamp_unit="us")


def _hashes(texts: pa.DictionaryArray, seed: int) -> pa.Array:
    from intertx_spark.kernels.xxhash import hash_texts

    distinct = texts.dictionary.cast(pa.large_string())
    ends, content = (np.frombuffer(part or b"", kind) for part, kind in zip(distinct.buffers()[1:], "qB", strict=True))
    hashes = np.empty(len(distinct), np.uint64)
    hash_texts(ends[distinct.offset :], content, np.int64(seed).view(np.uint64), hashes)
    return pa.array(hashes.view(np.int64)).take(texts.indices)


def _steps(times: pa.Array, clock: Clock) -> pa.Array:
    """As `time_position` gives them."""
    length, origin = clock.start(1) - clock.start(0), clock.start(0)
    ticks = Fraction(1, DAY) if pa.types.is_date(times.type) else _IN_A_SECOND[getattr(times.type, "unit", "s")]
    counts = (times.view(pa.int32()) if pa.types.is_date(times.type) else times).cast(pa.int64())
    values = counts.fill_null(0).to_numpy()
    per_step, shift = Fraction(length * ticks), Fraction(origin * ticks)
    scale = per_step.denominator * shift.denominator
    steps = values if (per_step, shift) == (1, 0) else (values * scale - int(shift * scale)) // int(per_step * scale)
    if len(steps) and max(-float(steps.min()), float(steps.max())) >= limits.POSITION:
        return pa.nulls(len(steps), pa.int64())
    return pa.array(steps, mask=counts.is_null().to_numpy(zero_copy_only=False) if counts.null_count else None)


@dataclass(frozen=True)
class ParquetRows:
    """The columns of `PreparedInput.rows`, each from one column of the files."""

    columns: dict[str, str]
    kinds: dict[str, T.DataType]  # by the files' names
    clock: Clock | None

    def _made(self, name: str, values: pa.Array) -> dict[str, pa.Array]:
        if name == "series" and isinstance(self.kinds[self.columns[name]], T.StringType):
            return {key: _hashes(values, seed) for key, seed in _SEEDS.items()}
        if pa.types.is_dictionary(values.type) and name != "items":
            values = values.dictionary_decode()
        if name in ("time", "step") and self.clock:
            return {name: _steps(values, self.clock)}
        if name == "moment" and pa.types.is_timestamp(values.type) and values.type.unit == "ns":
            return {name: pa.array(values.cast(pa.int64()).fill_null(0).to_numpy() // 1000)}  # Spark has microseconds
        if name == "moment" and pa.types.is_date(values.type):
            return {name: values.view(pa.int32())}
        return {name: values.cast(pa.float64(), safe=False) if name.startswith(("value_", "weight")) else values}

    def batches(self, splits: Iterable[Split]) -> Iterator[pa.RecordBatch]:
        texts = [
            name for name, kind in self.kinds.items() if isinstance(getattr(kind, "elementType", kind), T.StringType)
        ]
        for path, group, size in splits:
            try:
                with _open(path, texts) as file:
                    rows = -(-file.metadata.row_group(group).num_rows // -(-size // _BATCH_SIZE))
                    for batch in file.iter_batches(rows, [group], list(self.kinds), use_threads=False):
                        made = (self._made(name, batch[column]) for name, column in self.columns.items())
                        yield pa.record_batch({name: values for some in made for name, values in some.items()})
            except (FileNotFoundError, IndexError, KeyError):
                raise RunFailure(SOURCE_CHANGED) from None
            except (pa.ArrowInvalid, OSError) as error:
                if getattr(error, "errno", None):  # the disk's fault, not the content's
                    raise
                raise IntertxError(f"The input cannot be read: {path} is damaged ({error}). Write it again.") from None

    def _fits(self, file: pq.ParquetFile) -> bool:
        """Whether Spark would take the columns just as they are stored."""
        noted, schema = file.metadata.metadata or {}, file.schema_arrow
        old_calendar = noted.get(b"org.apache.spark.version", b"3") < b"3.1" and b"org.apache.spark.version" in noted
        if old_calendar or any(key.startswith(b"org.apache.spark.legacy") for key in noted):
            return False

        def stored(name: str) -> Any:
            kind = schema.field(name).type
            kind = kind.value_type if pa.types.is_dictionary(kind) else kind
            return "timestamp" if pa.types.is_timestamp(kind) else from_arrow_type(kind).simpleString()

        wanted = {name: kind.simpleString().removesuffix("_ntz") for name, kind in self.kinds.items()}
        return all(stored(name) == kind for name, kind in wanted.items())

    def splits(self, paths: list[str]) -> list[Split] | None:
        """None if Spark must read the files, which also leaves their faults to Spark's messages."""
        splits, counted = [], {column for name, column in self.columns.items() if name.startswith(("items", "value_"))}
        for path in paths:
            try:
                with _open(path) as file:
                    metadata, fits = file.metadata, self._fits(file)
            except (OSError, pa.ArrowException, KeyError, TypeError):
                return None
            if not fits or any(f"/{name.lower()}=" in path.lower() for name in self.kinds):
                return None
            leaves = [
                at for at, leaf in enumerate(metadata.schema) if {leaf.path, leaf.path.partition(".")[0]} & counted
            ]
            for number in range(metadata.num_row_groups):
                group = metadata.row_group(number)
                splits.append(Split(path, number, group.num_rows + sum(group.column(at).num_values for at in leaves)))
        return [split for split in splits if split.size]
