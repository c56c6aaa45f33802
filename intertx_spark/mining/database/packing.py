"""Packs Arrow rows into fragments, and gathers the input's statistics on the way.

The rows' columns are `items` (one item or a list) and, where they apply, `series`, `series_check`, `time`,
`space_0`, `space_1` ..., `step`, `weight` and `faulty`. With neither series nor position, each row is a transaction.
Readings add `value_0`, `value_1` ..., `by`, `moment` (the exact time) and `wanted`, false before a cut in time.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.fragments import Fragment, InputStats, ReadingStats, normalized, owner_keys
from intertx_spark.mining.database.hashing import item_hashes, rows_digest, sample_of_items
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.measurements.readings import Measure, Readings
from intertx_spark.mining.measurements.sentinels import extremes
from intertx_spark.mining.tuning import TUNING, Tuning

Packed = tuple[Fragment, InputStats]


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _coded(column: pa.ChunkedArray) -> tuple[ndarray, pa.Array]:
    """Each value's index among the distinct values, which for a null is one past the last."""
    if not len(column):
        column = pa.chunked_array([pa.array([], column.type)])
    given = pa.types.is_dictionary(column.type)
    encoded = (column if given else column.dictionary_encode()).combine_chunks()
    distinct = encoded.dictionary.cast(pa.int64() if pa.types.is_integer(encoded.dictionary.type) else pa.string())
    codes = encoded.indices.cast(pa.int32()).fill_null(len(distinct)).to_numpy()
    if given and not (used := np.bincount(codes, minlength=len(distinct) + 1)[:-1] > 0).all():
        codes, distinct = offsets(used).astype(np.int32)[codes], distinct.filter(used)
    return codes, distinct


def _items(table: pa.Table) -> tuple[ndarray, ndarray, pa.Array]:
    """Where each row's items start, their codes, and the distinct items."""
    if "items" not in table.column_names:
        return np.zeros(len(table) + 1, np.int64), np.zeros(0, np.int32), pa.array([], pa.string())
    if is_list((column := table["items"]).type):
        ptr = offsets(pc.list_value_length(column).fill_null(0).to_numpy())
        return normalized(ptr, *_coded(pc.list_flatten(column)))
    return normalized(np.arange(len(column) + 1), *_coded(column))


def _readings(table: pa.Table, rows: Transactions, measures: Sequence[Measure]) -> tuple[Readings, ReadingStats, list]:
    """`rows` has a last key that is still to be set. Also returns the further columns that make a row what it is."""
    values, owners, times = np.empty((len(measures), len(table))), pa.array([""]), None
    for at, of_measure in enumerate(values):
        of_measure[:] = table[f"value_{at}"].to_numpy()
    if "by" in table.column_names:
        codes, owners = _coded(table["by"].fill_null(""))
    rows.keys[-1] = owner_keys(owners)[codes if len(owners) > 1 else 0]
    if "moment" in table.column_names:
        moment = table["moment"]
        times = (moment.cast(pa.int64()) if pa.types.is_timestamp(moment.type) else moment).fill_null(0).to_numpy()
    wanted = table["wanted"].to_numpy() if "wanted" in table.column_names else slice(None)
    stats = ReadingStats(owners, [extremes(of_measure[wanted]) for of_measure in values])
    columns = [rows.keys[-1], *values, *([] if times is None else [times])]
    return Readings.of(rows, values, times, measures), stats, columns


def _pack_table(table: pa.Table, partition: int, first_row: int, measures: Sequence[Measure], stored: bool) -> Packed:
    names = ["series", "series_check", "time", *(name for name in table.column_names if name.startswith("space_"))]
    present = {name: table[name] for name in table.column_names if name in (*names, "step", "weight")}
    faulty = any(column.null_count for column in present.values())
    faulty |= "faulty" in table.column_names and bool(pc.any(table["faulty"]).as_py())
    values = {name: column.fill_null(0).to_numpy() for name, column in present.items()}
    faulty |= "weight" in values and not ((values["weight"] >= 0) & (values["weight"] < np.inf)).all()
    keys = np.zeros((len(names) + bool(measures), len(table)), np.int64)
    for row, name in zip(keys, names, strict=False):
        row[:] = values.get(name, 0)
    if not values.keys() & set(names):
        keys[0], keys[1] = partition, np.arange(first_row, first_row + len(table))
    ptr, codes, items = _items(table)
    step = values["step"].astype(np.int64) if "step" in values else None
    rows, columns, of_readings = Transactions(keys, ptr, codes, step, values.get("weight")), [*values.values()], None
    if measures:
        readings, of_readings, more = _readings(table, rows, measures)
        readings, columns = readings.merged(), columns + more
        fragment = Fragment(readings.rows, items, readings.aggregates)
    else:
        fragment = Fragment(rows.join_runs(), items)
    fragment.transactions.source = partition
    steps = rows.steps if "wanted" not in table.column_names else keys[TIME][table["wanted"].to_numpy()]
    hashes, ends = item_hashes(items if stored else items[:0]), np.iinfo(np.int64)
    return fragment, replace(
        InputStats.of(fragment),
        rows=len(steps),
        faulty=faulty,
        first_step=int(steps.min(initial=ends.max)),
        last_step=int(steps.max(initial=ends.min)),
        digest=rows_digest(ptr, hashes[codes], columns) if stored else 0,
        sampled_items=sample_of_items(hashes),
        readings=of_readings,
    )


def pack(
    batches: Iterable[pa.RecordBatch],
    partition: int,
    tuning: Tuning | None = None,
    measures: Sequence[Measure] = (),
    stored: bool = True,
) -> Iterator[Packed]:
    """One partition's rows as fragments of a bounded size, which is smaller where few items repeat.

    Only fragments that are `stored` on the executors need the digest and the sample of items.
    """
    waiting: list[pa.RecordBatch] = []
    tuning = tuning or TUNING.get()
    size, rows, enough = 0, 0, tuning.fragment_size

    def in_parts(table: pa.Table) -> list[Packed]:
        whole = _pack_table(table, partition, rows, measures, stored)
        if (parts := -(-whole[1].items.nbytes // tuning.fragment_item_bytes)) < 2 or not stored:
            return [whole]
        length = -(-len(table) // parts)
        starts = range(0, len(table), length)
        return [_pack_table(table.slice(at, length), partition, rows + at, measures, stored) for at in starts]

    for batch in batches:
        waiting.append(batch)
        lists = "items" in batch.schema.names and is_list(batch["items"].type)
        size += len(batch) * (1 + len(measures)) + (len(batch["items"].values) if lists else len(batch))
        if size >= enough:
            table = pa.Table.from_batches(waiting)
            yield from (parts := in_parts(table))
            waiting, size, rows, enough = [], 0, rows + len(table), max(enough // len(parts), 1)
    if size:
        yield from in_parts(pa.Table.from_batches(waiting))
