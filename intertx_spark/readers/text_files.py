"""Text files as the driver sees them: compression and encodings, and how Spark is made to decode them the same way."""

import bz2
import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError, is_bad_path
from intertx_spark.fs.locations import Location
from intertx_spark.items.normal_form import normal_texts

_REPLACEMENT = "\ufffd"  # what Spark puts in place of bytes that it cannot decode
CHUNK = 2**20
_PACKED = {b"\x1f\x8b": ".gz", b"BZh91AY": ".bz2"}
_UNREADABLE = {
    b"PK\x03\x04": "a ZIP archive or a workbook, but is not named .zip or .xlsx, or lies in another archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
}
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@contextmanager
def open_bytes(file: Location) -> Iterator[IO[bytes]]:
    """The file's content, uncompressed."""
    try:
        with file.open() as stored:
            start = stored.read(8)
            stored.seek(0)
            for magic, what in _UNREADABLE.items():
                if start.startswith(magic):
                    raise IntertxError(f"{file} is {what}. Save it as CSV, plain or with gzip, or as Parquet.")
            for magic, suffix in _PACKED.items():
                if start.startswith(magic) and not file.name.endswith(suffix):
                    raise IntertxError(f"{file} is compressed, which Spark tells by the name. End it with {suffix}.")
            unpack = {"gz": gzip.open, "bz2": bz2.open}.get(file.name.rpartition(".")[2])
            yield unpack(stored) if unpack else stored  # type: ignore[operator]
    except (OSError, EOFError, zlib.error) as error:
        # bz2 has no error of its own for a damaged file.
        damaged = isinstance(error, gzip.BadGzipFile) or str(error) == "Invalid data stream"
        if isinstance(error, OSError) and not (damaged or is_bad_path(error)):
            raise
        raise IntertxError(
            f"{file} cannot be read: {error}. Check that it is whole and that you may read it."
        ) from None


def encoding_of(file: Location, named: str) -> str:
    """Python's name for the file's encoding. A byte-order mark overrules the option."""
    try:
        "".encode(named)
    except LookupError:
        raise IntertxError(f"encoding is {named!r}, which is unknown. Give one such as UTF-8 or cp1252.") from None
    with open_bytes(file) as content:
        start = content.read(4)
    marked = next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)
    return marked or codecs.lookup(named).name.removesuffix("-sig")


@contextmanager
def open_text(file: Location, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(file) as content:
        try:
            yield io.TextIOWrapper(content, "utf-8-sig" if encoding == "utf-8" else encoding)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 20]
            raise IntertxError(misencoded(encoding, repr(near)[1:], f"in {file}")) from None


def misencoded(encoding: str, value: str, place: str) -> str:
    return (
        f"The text {value} {place} is not {encoding.upper()}. Name the file's encoding with encoding "
        "(--encoding cp1252 suits Excel on Western Windows), or save it as UTF-8."
    )


def read_lines(text: IO[str], size: int) -> str:
    """That many characters, and the rest of their last line."""
    return text.read(size) + text.readline()


def is_wide(encoding: str) -> bool:
    """Whether a line break takes several bytes, so that Spark cannot cut the file into lines before decoding it."""
    return encoding.startswith(("utf-16", "utf-32"))


def spark_charset(encoding: str) -> str:
    """Spark 4 knows few encodings. It reads the others byte for byte, and `decoded` finishes the work."""
    if is_wide(encoding):
        return encoding.upper().replace("-LE", "LE").replace("-BE", "BE")
    return "UTF-8" if encoding == "utf-8" else "ISO-8859-1"


def _high_bytes(encoding: str) -> list[str]:
    """What each byte from 128 on means alone. It is empty if the byte only starts a character."""
    return [codecs.getincrementaldecoder(encoding)("replace").decode(bytes([byte])) for byte in range(128, 256)]


def decoded_in_python(encoding: str) -> bool:
    return encoding != "utf-8" and not is_wide(encoding) and not all(_high_bytes(encoding))


def decoded(value: Column, encoding: str) -> Column:
    if encoding in ("utf-8", "iso8859-1") or is_wide(encoding):
        return value
    if not decoded_in_python(encoding):
        return F.translate(value, bytes(range(128, 256)).decode("latin-1"), "".join(_high_bytes(encoding)))

    def decode(values: pd.Series) -> pd.Series:
        return values.str.encode("latin-1").str.decode(encoding, "replace")

    return _on_batches(decode, value)


def decoded_line(encoding: str) -> tuple[Column, Column]:
    """For Spark's text reader: a line's text, and whether all its bytes are in the encoding."""
    stored = F.col("value").cast("binary")
    if encoding != "utf-8":
        text = decoded(F.decode(stored, "ISO-8859-1"), encoding)
        return text, ~text.contains(_REPLACEMENT)
    # Any regular expression decodes the line, and so puts the replacement sign in place of bad bytes.
    text = F.regexp_replace("value", "^\ufeff", "")
    return text, ~text.contains(_REPLACEMENT) | F.hex(stored).endswith(F.hex(text))


def normalized(value: Column) -> Column:
    """Text in the items' normal form. It passes through Python, as Spark SQL has no function for NFC."""

    def normalize(values: pd.Series) -> pd.Series:
        return normal_texts(pa.array(values.to_numpy(object), pa.string(), from_pandas=True)).to_pandas()

    return _on_batches(normalize, value)


def _on_batches(function: Callable[[pd.Series], pd.Series], value: Column) -> Column:
    return F.pandas_udf(function, "string")(value)  # type: ignore[call-overload]
