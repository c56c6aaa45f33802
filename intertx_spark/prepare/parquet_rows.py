"""Rows that Arrow reads straight from Parquet files, several times as fast as the JVM can hand them to Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from intertx_spark import limits
from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.items.normal_form import BLANKS
from intertx_spark.mining.database.hashing import SOURCE_CHANGED

_BATCH_SIZE = 2_200_000  # about a fragment
_INDEX_BYTES = 4  # a text that takes less in its file is stored as an index into a dictionary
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


def _leaves(metadata: pq.FileMetaData, columns: set[str]) -> list[int]:
    return [at for at, leaf in enumerate(metadata.schema) if {leaf.path, leaf.path.partition(".")[0]} & columns]


def _parquet_file(path: str, metadata: pq.FileMetaData, as_dictionaries: Iterable[int] = ()) -> pq.ParquetFile:
    leaves = [metadata.schema.column(at).path for at in as_dictionaries]
    return pq.ParquetFile(path, metadata=metadata, read_dictionary=leaves, coerce_int96_timestamp_unit="us")


def _hashes(texts: pa.Array, seed: int) -> pa.Array:
    from intertx_spark.kernels.xxhash import hash_texts

    if pa.types.is_dictionary(texts.type):
        return _hashes(texts.dictionary, seed).take(texts.indices)
    texts = texts.cast(pa.large_string())
    ends, content = (np.frombuffer(part or b"", kind) for part, kind in zip(texts.buffers()[1:], "qB", strict=True))
    hashes = np.empty(len(texts), np.uint64)
    hash_texts(ends[texts.offset :], content, np.int64(seed).view(np.uint64), hashes)
    return _with_nulls_of(texts, hashes.view(np.int64))


def _with_nulls_of(source: pa.Array, values: np.ndarray) -> pa.Array:
    return pa.array(values, mask=source.is_null().to_numpy(zero_copy_only=False) if source.null_count else None)


def _category_items(batch: pa.RecordBatch, columns: Sequence[str]) -> pa.Array:
    """Each row's list of `column=value`, as `RowItems.as_text` gives it."""
    codes, names = np.empty((len(batch), len(columns)), np.int32), list[pa.Array]()
    for name, of_column in zip(columns, codes.T, strict=True):
        encoded = batch[name].dictionary_encode()
        values = pc.utf8_trim(pa.concat_arrays([encoded.dictionary.cast(pa.string()), pa.array([""])]), BLANKS)
        of_column[:] = encoded.indices.cast(pa.int32()).fill_null(len(values) - 1).to_numpy() + sum(map(len, names))
        names.append(pc.if_else(pc.equal(values, ""), "", pc.binary_join_element_wise(name, values, "=")))
    items = pa.DictionaryArray.from_arrays(codes.ravel(), pa.concat_arrays(names))
    return pa.ListArray.from_arrays(np.arange(len(batch) + 1, dtype=np.int32) * len(columns), items)


def _items_type(kind: T.DataType) -> pa.DataType:
    """One for all files, though pandas, polars and Spark each store lists and text in a way of their own."""
    if isinstance(kind, T.ArrayType):
        return pa.large_list(_items_type(kind.elementType))
    return pa.dictionary(pa.int32(), pa.string()) if kind == T.StringType() else to_arrow_type(kind)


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
    return _with_nulls_of(counts, steps)


@dataclass(frozen=True)
class ParquetRows:
    """The columns of `PreparedInput.rows`, each from one column of the files, or from the `categories`."""

    columns: dict[str, str]
    categories: Sequence[str]
    kinds: dict[str, T.DataType]  # by the files' names
    clock: Clock | None

    def _made(self, name: str, values: pa.Array) -> dict[str, pa.Array]:
        if name == "series" and isinstance(self.kinds[self.columns[name]], T.StringType):
            return {key: _hashes(values, seed) for key, seed in _SEEDS.items()}
        if name == "items":
            return {name: values.cast(_items_type(self.kinds[self.columns[name]]))}
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if name in ("time", "step") and self.clock:
            return {name: _steps(values, self.clock)}
        if name == "moment" and pa.types.is_timestamp(values.type):
            counts, ticks = values.cast(pa.int64()).fill_null(0).to_numpy(), _IN_A_SECOND[values.type.unit]
            microseconds = counts // 1000 if ticks > 10**6 else counts * (10**6 // ticks)  # as Spark has them
            return {name: _with_nulls_of(values, microseconds)}
        if name == "moment" and pa.types.is_date(values.type):
            return {name: values.view(pa.int32())}
        return {name: values.cast(pa.float64(), safe=False) if name.startswith(("value_", "weight")) else values}

    @property
    def _counted(self) -> set[str]:
        """The columns that hold items or readings."""
        return {
            *self.categories,
            *(self.columns[name] for name in self.columns if name.startswith(("items", "value_"))),
        }

    def _open(self, path: str, group: int) -> pq.ParquetFile:
        """Text comes as dictionaries, except names of series that seldom repeat: hashing each is quicker."""
        metadata = pq.read_metadata(path)
        texts = {name for name, kind in self.kinds.items() if getattr(kind, "elementType", kind) == T.StringType()}
        chunks = {at: metadata.row_group(group).column(at) for at in _leaves(metadata, texts - self._counted)}
        repeating = [
            at for at, chunk in chunks.items() if chunk.total_uncompressed_size < _INDEX_BYTES * chunk.num_values
        ]
        return _parquet_file(path, metadata, repeating + _leaves(metadata, texts & self._counted))

    def batches(self, splits: Iterable[Split]) -> Iterator[pa.RecordBatch]:
        for path, group, size in splits:
            try:
                with self._open(path, group) as file:
                    rows = -(-file.metadata.row_group(group).num_rows // -(-size // _BATCH_SIZE))
                    for batch in file.iter_batches(rows, [group], list(self.kinds), use_threads=False):
                        made = [self._made(name, batch[column]) for name, column in self.columns.items()]
                        made += [{"items": _category_items(batch, self.categories)}] if self.categories else []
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
        splits = []
        for path in paths:
            try:
                with _parquet_file(path, pq.read_metadata(path)) as file:
                    metadata, fits = file.metadata, self._fits(file)
            except (OSError, pa.ArrowException, KeyError, TypeError):
                return None
            if not fits or any(f"/{name.lower()}=" in path.lower() for name in self.kinds):
                return None
            leaves = _leaves(metadata, self._counted)
            for number in range(metadata.num_row_groups):
                group = metadata.row_group(number)
                splits.append(Split(path, number, group.num_rows + sum(group.column(at).num_values for at in leaves)))
        return [split for split in splits if split.size]
