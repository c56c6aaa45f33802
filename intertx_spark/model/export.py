"""Writes rules to one CSV, JSON Lines or Parquet file."""

import codecs
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from intertx_spark.errors import IntertxError, listing

Writer = Callable[[BinaryIO, pa.Schema, Iterable[pa.Table]], None]
# A spreadsheet that splits at semicolons must not find the start of a cell inside a side.
_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"', ";": "\\u003b"}
_CONTROL_ESCAPES = {chr(code): f"\\u{code:04x}" for code in range(32)}


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _json(values: pa.Array) -> pa.Array:
    """Each value as JSON text. A number that is not finite is null."""
    if pa.types.is_list(values.type):
        starts = pc.subtract(values.offsets, values.offsets[0])
        return _joined("[", pc.binary_join(pa.ListArray.from_arrays(starts, _json(values.flatten())), ","), "]")
    if pa.types.is_struct(values.type):
        names = _json(pa.array([each.name for each in values.type])).to_pylist()
        members = [_joined(f"{name}:", _json(member)) for name, member in zip(names, values.flatten(), strict=True)]
        return _joined("{", pc.binary_join_element_wise(*members, ","), "}")
    if pa.types.is_string(values.type):
        has_controls = pc.any(pc.match_substring_regex(values, r"[\x00-\x1f]")).as_py()
        for character, escape in (_JSON_ESCAPES | (_CONTROL_ESCAPES if has_controls else {})).items():
            values = pc.replace_substring(values, character, escape)
        return _joined('"', values, '"').fill_null("null")
    return pc.if_else(pc.is_finite(values), values.cast(pa.string()), "null").fill_null("null")


def csv_cells(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_list(column.type):
        return _json(column.combine_chunks())
    if pa.types.is_string(column.type):
        # The apostrophe keeps a spreadsheet from running the text. One already there gets another, to be reversible.
        return pc.replace_substring_regex(column, r"^([=+\-@'\s][\s\S]*)", r"'\1", max_replacements=1)
    return column


def _write_csv(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    flat = pa.schema([each.with_type(pa.string()) if pa.types.is_list(each.type) else each for each in schema])
    file.write(codecs.BOM_UTF8)  # without it, Excel assumes a legacy encoding
    with pyarrow.csv.CSVWriter(file, flat) as writer:
        for batch in batches:
            writer.write_table(pa.table([csv_cells(column) for column in batch.columns], schema=flat))


def _write_json_lines(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    for batch in batches:
        rows = pa.StructArray.from_arrays([column.combine_chunks() for column in batch.columns], schema.names)
        lines = pa.ListArray.from_arrays([0, len(rows)], _joined(_json(rows), "\n"))
        file.write(pc.binary_join(lines, "")[0].as_buffer().to_pybytes())


def _write_parquet(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_table(batch)


_WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines, ".ndjson": _write_json_lines, ".parquet": _write_parquet}


def writer_for(name: str) -> Writer:
    if writer := _WRITERS.get(PurePath(name).suffix.lower()):
        return writer
    raise IntertxError(f"output is {name!r}, which names no format. End it with one of {listing(_WRITERS)}.")
