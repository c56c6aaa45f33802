"""CSV files as a frame of text. Files that are laid out alike share one scan, and columns are matched by name."""

from collections import defaultdict
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from intertx_spark.files import Location
from intertx_spark.options import Options
from intertx_spark.prepare.csv_scan import Reading, Scan, malformed
from intertx_spark.prepare.inputs import Inputs, partition_of
from intertx_spark.prepare.quoting import literal, quoted, rewritten
from intertx_spark.prepare.raw import HIDDEN, Flaw, Raw
from intertx_spark.prepare.roles import column_roles, folded, named_columns, real_name
from intertx_spark.prepare.text_files import decoded, encoding_flaw, spark_charset

_MALFORMED, _LINE = f"{HIDDEN}malformed", f"{HIDDEN}line"
_JOINT = "\x1f"
_NO_HEADER = " If the file has no header, name its columns with columns."


def read_csv(spark: SparkSession, inputs: Inputs, options: Options) -> Raw | None:
    """None if no file holds anything."""
    scan = Scan(options)
    groups: dict[tuple[Reading, Location | None, tuple[str, ...]], list[Location]] = defaultdict(list)
    for file in inputs.files:
        reading = scan.look_at(file)
        if reading.layout.names:
            base, values = partition_of(file, hidden_by=reading.layout.names)
            groups[reading, base, tuple(values)].append(file)
            for name, value in values.items():
                scan.sample.setdefault(folded(name), set()).add(value)
    if not groups:
        return None

    spelling: dict[str, str] = {}
    frames = []
    for (reading, base, partitions), files in groups.items():
        names = [*reading.layout.names, *partitions]
        _check_names(names, options, files[0])
        names = [spelling.setdefault(folded(name), name) for name in _distinct(names)]
        frames.append(_read_alike(spark, inputs.uris(files), reading, base, partitions, names, options))
    frame = reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)
    _check_all_have(groups, spelling, options)

    first = next(iter(groups))[0]
    facts = {
        "delimiter": first.layout.dialect.delimiter,
        "encoding": first.encoding,
        "header": not options.columns,
        "title_rows": max(len(first.layout.above) - 1, 0),
        "quoted_line_breaks": any(reading.multiline for reading, _, _ in groups),
    }
    hint = "" if scan.scanned_all else " If quoted text has line breaks, set multiLine=true in reader_options."
    flaws = [Flaw(f"{_MALFORMED} IS NOT NULL", _MALFORMED, lambda row, place: malformed(row, place) + hint)]
    if not scan.scanned_all:
        flaws.append(encoding_flaw(_LINE, inputs.files, options.encoding))
    sample = {spelling[name]: values for name, values in scan.sample.items() if name in spelling}
    return Raw(frame, facts, flaws, untyped=True, sample=sample, whole=scan.sampled_all, decimal=scan.decimal)


def _check_names(names: list[str], options: Options, file: Location) -> None:
    for option, name in named_columns(options):
        unnamed = [f"_c{at}" for at, given in enumerate(names) if not given]
        real_name(option, name, [*filter(None, names), *unnamed], str(file), "" if options.columns else _NO_HEADER)


def _check_all_have(groups: dict, spelling: dict[str, str], options: Options) -> None:
    """A column that the SQL reads would be null, in silence, for the files without it."""
    used = column_roles(options).keys() & spelling.keys()
    for (reading, _, partitions), files in groups.items():
        names = [name or f"_c{at}" for at, name in enumerate([*reading.layout.names, *partitions])]
        for name in sorted(used):
            real_name("where or derive", spelling[name], names, str(files[0]))


def _distinct(names: list[str]) -> list[str]:
    """Spark's own names for columns that have none, or whose name is taken."""
    first = {folded(name): at for at, name in reversed(list(enumerate(names)))}
    return [name if name and first[folded(name)] == at else f"{name}_c{at}" for at, name in enumerate(names)]


def _read_alike(
    spark: SparkSession,
    uris: list[str],
    reading: Reading,
    base: Location | None,
    partitions: tuple[str, ...],
    names: list[str],
    options: Options,
) -> DataFrame:
    layout, dialect = reading.layout, reading.layout.dialect
    fields = [f"{HIDDEN}{at}" for at in range(len(layout.names))]
    schema = StructType([StructField(name, StringType()) for name in [*fields, _MALFORMED, *partitions]])
    reader = spark.read.schema(schema).options(multiLine=reading.multiline).options(**options.reader_options)
    reader = reader.options(
        sep=dialect.delimiter,
        quote=dialect.quote,
        escape=dialect.escape or "\0",
        encoding=spark_charset(reading.encoding),
        header=bool(layout.above),
        enforceSchema=True,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=_MALFORMED,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        maxColumns=len(fields) + 20_480,
    )
    reader = reader.option("basePath", base.plain_uri) if base else reader.option("recursiveFileLookup", True)
    frame = reader.csv(uris)
    if spark_charset(reading.encoding) == "ISO-8859-1":
        text = [decoded(F.col(name), reading.encoding).alias(name) for name in [*fields, _MALFORMED]]
        frame = frame.select(*text, *map(quoted, partitions))

    values = list(fields)
    if reading.multiline and not layout.above:
        # Spark takes a byte-order mark off only when it reads by lines, and the mark hides an opening quote.
        values[0] = rewritten(fields[0], '(?s)^\ufeff(?:"(.*)"$)?', "$1")
    # Spark counts a row's fields only if it has to parse them all, and this filter is what makes it.
    line = f"concat_ws('{_JOINT}', {', '.join(fields)})"
    # Spark drops each file's first row. Others above the data, and headers of files joined end to end, go by value.
    above = layout.above if len(layout.above) > 1 or len(fields) > 1 else ()
    unwanted = ["", *(_JOINT.join(filter(None, row[: len(fields)])) for row in above)]
    trimmed = [f"trim({value})" for value in values] + list(map(quoted, partitions))
    return frame.where(f"trim({line}) NOT IN ({', '.join(map(literal, unwanted))})").selectExpr(
        *(f"{value} AS {quoted(name)}" for value, name in zip(trimmed, names, strict=True)),
        _MALFORMED,
        f"{line} AS {_LINE}",
    )
