"""ZIP archives and Excel workbooks, which the driver unpacks into files for the other readers.

Spark reads lazily, so the files must outlive the call. They lie in the session's temporary folder, which Spark removes
when it stops, and the same content is unpacked only once.
"""

import csv
import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from pyspark.sql import SparkSession
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from intertx_spark import limits
from intertx_spark.errors import IntertxError, listing
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location
from intertx_spark.readers.inputs import Inputs
from intertx_spark.readers.raw import with_origins
from intertx_spark.sessions import current_run, is_connect, is_one_machine

CONTAINER_FORMATS = ("zip", "xlsx")
_ON_DISK = "Unpack it, or save it as CSV or Parquet, and give those files."
SHEET_CELLS = 50_000_000  # from the first used cell to the last, blank ones included
_DECLARED_RANGE = re.compile(rb'dimension ref="([A-Z]+)([0-9]+):([A-Z]+)([0-9]+)"')


def holds(inputs: Inputs, suffix: str) -> bool:
    """Whether the files are of this kind. An archive beside its own content would count twice, so a mix is refused."""
    examples = {file.name.lower().endswith(suffix): file for file in inputs.files}
    if len(examples) > 1:
        raise IntertxError(
            f"The input mixes formats: {examples[True]} and {examples[False]}. "
            f"Choose files with a pattern such as '*{suffix}' or '*.csv'."
        )
    return True in examples


@contextmanager
def origins_in_errors(origins: dict[str, str]) -> Iterator[None]:
    """`unzipped` and `sheets_as_csv` add to `origins` the user's name for each path that they make."""
    try:
        yield
    except IntertxError as error:
        error.args = (with_origins(str(error), origins),) if origins else error.args
        raise


def unzipped(spark: SparkSession, inputs: Inputs, origins: dict[str, str]) -> Inputs:
    def extract(_: Location, content: BinaryIO, folder: Path) -> None:
        ZipFile(content).extractall(folder)

    found = _unpacked(spark, inputs, limits.ARCHIVE_BYTES, extract)
    origins |= {str(folder): str(file) for folder, file in zip(found.roots, inputs.files, strict=True)}
    return found


def _csv_name(workbook: Location) -> str:
    return f"{Path(workbook.name).stem}.csv"


def sheets_as_csv(spark: SparkSession, inputs: Inputs, sheet: str | None, origins: dict[str, str]) -> Inputs:
    def write(file: Location, content: BinaryIO, folder: Path) -> None:
        # The byte-order mark overrules the option `encoding`.
        with (folder / _csv_name(file)).open("w", encoding="utf-8-sig", newline="") as text:
            csv.writer(text).writerows(map(_cell, row) for row in _sheet_rows(file, content, sheet))

    found = _unpacked(spark, inputs, limits.WORKBOOK_BYTES, write, sheet)
    origins |= {
        str(folder / _csv_name(file)): str(file) for folder, file in zip(found.roots, inputs.files, strict=True)
    }
    return found


def _cell(value: object) -> object:
    """Excel stores the id 7 as 7.0."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def _check_range(file: Location, rows: int, columns: int) -> None:
    if rows * columns > SHEET_CELLS:
        raise IntertxError(
            f"A sheet of {file} spans {rows:,} rows and {columns:,} columns, and the limit is {SHEET_CELLS:,} cells. "
            "Delete stray cells far from the table, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))


def _check_declared_ranges(file: Location, content: BinaryIO) -> None:
    """Loading a sheet takes memory for its whole range, so one far cell in a tiny file would end the process."""
    with ZipFile(content) as book:
        for name in (name for name in book.namelist() if name.startswith("xl/worksheets/")):
            with book.open(name) as sheet:
                if found := _DECLARED_RANGE.search(sheet.read(2**12)):
                    left, top, right, bottom = found.groups()
                    _check_range(file, int(bottom) - int(top) + 1, _column_number(right) - _column_number(left) + 1)
    content.seek(0)


def _sheet_rows(file: Location, content: BinaryIO, wanted: str | None) -> list:
    _check_declared_ranges(file, content)
    book = CalamineWorkbook.from_filelike(content)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None and wanted not in names:
        raise IntertxError(f"{file} has no sheet {wanted!r}. Its sheets are: {listing(names)}.")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names if wanted in (None, name)]
    filled = [sheet for sheet in sheets if sheet.height]
    if len(filled) > 1:
        raise IntertxError(
            f"{file} has several sheets: {listing(sheet.name for sheet in filled)}. "
            f"Name one in reader_options: sheet={filled[0].name}"
        )
    if not filled:
        return []
    _check_range(file, filled[0].height, filled[0].width)
    return filled[0].to_python()


@contextmanager
def _opened(file: Location) -> Iterator[BinaryIO]:
    try:
        with file.open() as content:
            yield content
    # zipfile raises RuntimeError for a password, and for a compression method that it lacks.
    except (BadZipFile, CalamineError, EOFError, RuntimeError, zlib.error) as error:
        raise IntertxError(f"{file} cannot be read: {error}. Check that it is whole and has no password.") from None


def _temporary_folder(spark: SparkSession, file: Location) -> Path:
    if is_connect(spark):  # the server gets a copy of what is unpacked, if it cannot see it
        return Path(current_run().cleanup.enter_context(TemporaryDirectory(prefix="intertx-")))
    if not is_one_machine(spark):
        raise IntertxError(f"{file} is unpacked on the driver, where executors cannot read it. {_ON_DISK}")
    from pyspark import SparkFiles  # a Connect client may lack it

    return Path(SparkFiles.getRootDirectory())


def _unpacked(
    spark: SparkSession,
    inputs: Inputs,
    limit: int,
    unpack: Callable[[Location, BinaryIO, Path], None],
    sheet: str | None = None,
) -> Inputs:
    root, size, folders = _temporary_folder(spark, inputs.files[0]), 0, []
    for file in inputs.files:
        with _opened(file) as content:
            members = [(member.filename, member.CRC, member.file_size) for member in ZipFile(content).infolist()]
        size += sum(length for _, _, length in members)
        if size > limit:
            raise IntertxError(
                f"With {file}, the input unpacks to {size / 2**20:,.0f} MiB, and the limit is {limit / 2**20:,.0f} "
                f"MiB. {_ON_DISK}"
            )
        key = hashlib.sha256(repr((file.plain_uri, members, sheet)).encode()).hexdigest()[:16]
        folders.append(root / f"{Path(file.name).stem[:40].replace('=', '-')}-{key}")
    for file, folder in zip(inputs.files, folders, strict=True):
        if not folder.exists():
            with TemporaryDirectory(dir=root) as temporary, _opened(file) as content:
                (staged := Path(temporary, "content")).mkdir()
                unpack(file, content, staged)
                staged.rename(folder)
    found = Inputs([LocalLocation(folder) for folder in folders])
    if not found.files:
        raise IntertxError(f"The input {inputs.files[0]} has no data files. Check what wrote it.")
    return found
