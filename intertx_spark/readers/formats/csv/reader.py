"""CSV files as a frame of text. Files that are laid out alike share one scan, and columns are matched by name."""

import re
from collections import defaultdict
from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv.inspection import HEAD, CsvInspection, ReadSettings, malformed
from intertx_spark.readers.formats.csv.item_columns import blank_rows_count, fewest_fields
from intertx_spark.readers.formats.csv.layout import CsvLayout, find_layout, setting, with_unnamed
from intertx_spark.readers.formats.partitions import Partitioning
from intertx_spark.readers.inputs import Inputs, partition_of
from intertx_spark.readers.raw import HIDDEN, RawInput, RowCheck, stacked
from intertx_spark.readers.roles import column_roles, folded, named_columns, real_names
from intertx_spark.readers.text_files import decoded, encoding_of, open_text, read_lines, spark_charset
from intertx_spark.readers.types.dates import is_date
from intertx_spark.readers.types.numerals import marks
from intertx_spark.sql.expressions import literal, quoted
from intertx_spark.sql.regexes import rewritten

_MALFORMED = f"{HIDDEN}malformed"
# What the files of one scan share: how they are read, and their partition folders.
_ScanKey = tuple[ReadSettings, Partitioning]
_JOINT = "\x1f"
_PADDING = '[\\x00-\\x1e \\ufeff"]'  # what Python and Spark may take off a field differently
_NO_HEADER = " If the file has no header, name its columns with columns, or use --format baskets if a line is a basket."


def read_csv(spark: SparkSession, inputs: Inputs, options: Options) -> RawInput | None:
    """None if no file holds anything."""
    scan = CsvInspection(options)
    groups: dict[_ScanKey, list[Location]] = defaultdict(list)
    above: dict[_ScanKey, list[tuple[str, ...]]] = defaultdict(list)
    title_rows = 0
    for file, reading in scan.readings(spark, inputs).items():
        layout = reading.layout
        if layout.names:
            base, values = partition_of(file, hidden_by=layout.names)
            # Titles often hold the day of the export, which must not give each file a scan of its own.
            kind = replace(reading, layout=replace(layout, above=layout.above[-1:])), Partitioning(base, tuple(values))
            title_rows = max(title_rows, len(layout.above) - 1)
            groups[kind].append(file)
            above[kind] += layout.above if len(layout.above) > 1 else ()
            for name, value in values.items():
                scan.sample.setdefault(folded(name), set()).add(value)
    if not groups:
        return None

    headers = {kind: [*kind[0].layout.names, *kind[1].names] for kind in groups}
    spelling: dict[str, str] = {}
    frames = []
    for kind, files in groups.items():
        names = headers[kind]
        _check_names(names, options, files[0])
        names = [spelling.setdefault(folded(name), name) for name in _distinct(with_unnamed(names))]
        frames.append(_read_group(spark, inputs.uris(files), kind, above[kind], names, options))
    used = column_roles(options)
    # A column that the SQL reads would be null, in silence, for the files without it.
    needed = [("where or derive", spelling[name]) for name in sorted(used.keys() & spelling.keys())]
    for kind, files in groups.items():
        real_names(needed, with_unnamed(headers[kind]), str(files[0]))

    first = next(iter(groups))[0]
    facts = {
        "delimiter": first.layout.dialect.delimiter,
        "encoding": first.encoding,
        "header": not options.columns,
        "title_rows": title_rows,
        "quoted_line_breaks": any(reading.multiline for reading, _ in groups),
    }
    checks = [RowCheck(f"{_MALFORMED} IS NOT NULL", _MALFORMED, malformed)]
    sample = {name: scan.sample.get(key, set()) for key, name in spelling.items() if key in used}
    in_files = {folded(name) for reading, _ in groups for name in with_unnamed(reading.layout.names)}
    complete = {name for name in sample if scan.sampled_all or folded(name) not in in_files}
    not_normal = {name for name in sample if not scan.normal and folded(name) in in_files}
    return RawInput(stacked(frames), facts, checks, True, sample, complete, scan.commas, not_normal)


def csv_columns(inputs: Inputs, options: Options) -> list[str]:
    """The names in all the files' headers."""
    names: dict[str, None] = {}
    for file in inputs.files:
        with open_text(file, encoding_of(file, options.encoding)) as text:
            names |= dict.fromkeys(with_unnamed(find_layout(read_lines(text, HEAD), options, file).names))
    return list(names)


def _check_names(names: list[str], options: Options, file: Location) -> None:
    present = with_unnamed(names)
    strange = not column_roles(options).keys() & set(map(folded, names))
    headless = not options.columns and (strange or any(marks(name) or is_date(name) for name in names))
    real_names(named_columns(options), present, str(file), _NO_HEADER if headless else "")


def _distinct(names: list[str]) -> list[str]:
    """A column whose name is taken gets its position as a suffix."""
    first = {folded(name): at for at, name in reversed(list(enumerate(names)))}
    return [name if first[folded(name)] == at else f"{name}_c{at}" for at, name in enumerate(names)]


def _header_for_spark(reading: ReadSettings, partitions: tuple[str, ...]) -> list[str] | None:
    """The first row's fields, if they can be the schema's names. Spark warns of each header that differs from those."""
    layout = reading.layout
    if len(layout.above) != 1 or len(layout.above[0]) != len(layout.names):
        return None
    names = list(layout.above[0])
    if spark_charset(reading.encoding) == "ISO-8859-1":
        names = [name.encode(reading.encoding).decode("latin-1") for name in names]
    return names if len({name.lower() for name in [*names, *partitions]}) == len(names) + len(partitions) else None


def _header_can_be_filtered(layout: CsvLayout, options: Options) -> bool:
    """Whether a filter on the rows' values surely drops the header, and never a row of data."""
    plain = re.compile(rf"[^\n\\{re.escape(layout.dialect.delimiter)}]*")
    cells = [cell for row in layout.above for cell in row]
    return len(layout.names) > 1 and all(map(plain.fullmatch, cells)) and setting(options, "nullvalue") not in cells


def _read_group(
    spark: SparkSession,
    uris: list[str],
    kind: _ScanKey,
    titled: list[tuple[str, ...]],
    names: list[str],
    options: Options,
) -> DataFrame:
    """`titled` has the rows before the data in the files that have titles."""
    reading, partitioning = kind
    layout, dialect, partitions = reading.layout, reading.layout.dialect, partitioning.names
    fields = [f"{HIDDEN}{at}" for at in range(len(layout.names))]
    header = None if titled else _header_for_spark(reading, partitions)
    # When Spark reads by whole files, it takes a byte-order mark for a part of the header.
    by_value = bool(layout.above) and (not header or reading.multiline) and _header_can_be_filtered(layout, options)
    stored = header if header and not by_value else fields
    schema = StructType([StructField(name, StringType()) for name in [*stored, _MALFORMED, *partitions]])
    reader = spark.read.schema(schema).options(**options.reader_options)
    reader = reader.options(
        sep=dialect.delimiter,
        quote=dialect.quote,
        escape=dialect.escape or "\0",
        encoding=spark_charset(reading.encoding),
        header=bool(layout.above) and not by_value,
        multiLine=reading.multiline,
        enforceSchema=True,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_MALFORMED,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        maxColumns=len(fields) + 20_480,
    )
    frame = partitioning.applied(reader).csv(uris).toDF(*fields, _MALFORMED, *partitions)
    if as_bytes := spark_charset(reading.encoding) == "ISO-8859-1":
        text = [decoded(F.col(name), reading.encoding).alias(name) for name in fields]
        frame = frame.select(*text, _MALFORMED, *map(quoted, partitions))

    values = list(fields)
    if reading.multiline and not layout.above:
        # Spark takes a byte-order mark off only when it reads by lines, and the mark hides an opening quote.
        values[0] = rewritten(fields[0], '(?s)^\ufeff(?:"(.*)"$)?', "$1")
    # Spark counts a row's fields only if it has to parse them all, and this filter is what makes it.
    line = f"concat_ws('{_JOINT}', {', '.join(fields)})"
    # Rows above the data that Spark does not drop, and headers of files joined end to end, go by value.
    above = dict.fromkeys([*titled, *(layout.above if len(fields) > 1 else ())])
    unwanted = ["", *(_JOINT.join(filter(None, row[: len(fields)])) for row in above)]
    if by_value:
        line = rewritten(rewritten(line, _PADDING, ""), f"^{_JOINT}+|{_JOINT}(?={_JOINT}|$)", "")
        unwanted = [_JOINT.join(filter(None, re.sub(_PADDING, "", row).split(_JOINT))) for row in unwanted]
    trimmed = [f"trim({value})" for value in values] + list(map(quoted, partitions))
    wanted = f"trim({line}) NOT IN ({', '.join(map(literal, unwanted))})"
    if blank_rows_count(options) and not titled and len(fields) > 1:
        wanted += f" OR (trim({line}) = '' AND {_MALFORMED} IS NULL)"
    frame = frame.where(wanted).selectExpr(
        *(f"{value} AS {quoted(name)}" for value, name in zip(trimmed, names, strict=True)),
        f"{_malformed_row(layout, options)} AS {_MALFORMED}",
    )
    # Decoded last: as _malformed_row reads it twice, Spark would keep the decoding of all fields as a step of its own.
    return frame.withColumn(_MALFORMED, decoded(F.col(_MALFORMED), reading.encoding)) if as_bytes else frame


def _malformed_row(layout: CsvLayout, options: Options) -> str:
    """SQL for the text of a row with too many or too few fields. Spark also marks those that may stop early."""
    fewest, width = fewest_fields(layout, options), len(layout.names)
    if fewest == width:
        return _MALFORMED
    quote, mark = map(re.escape, (layout.dialect.quote, layout.dialect.delimiter))
    bare = rewritten(_MALFORMED, f"(?<![^{mark}]) *(?:{quote}[^{quote}]*{quote})++", "") if quote else _MALFORMED
    # For BETWEEN, Spark 4 keeps the fields' renaming as a step of its own. Its planner then restates the filter on all
    # fields for every mix of old and new names, so that each column doubles the time and memory of planning.
    counts = ", ".join(map(str, range(fewest, width)))
    return f"IF(size(split({bare}, {literal(mark)})) IN ({counts}), NULL, {_MALFORMED})"
