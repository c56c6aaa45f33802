"""JSON Lines. Spark reads every line to infer the schema, so a bad one is known at once."""

from collections import defaultdict
from typing import Any

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.errors import IntertxError
from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.formats.partitions import Partitioning, Partitions
from intertx_spark.readers.inputs import Inputs, for_each_file
from intertx_spark.readers.raw import HIDDEN, RawInput, RowCheck, stacked
from intertx_spark.readers.roles import column_roles, folded, named_columns, real_names
from intertx_spark.readers.text_files import decoded, encoding_of, is_wide, misencoded, spark_charset
from intertx_spark.sessions import is_connect
from intertx_spark.sql.expressions import quoted

_MALFORMED, _TEXT = f"{HIDDEN}malformed", f"{HIDDEN}text"
_PERMISSIVE = {"mode": "PERMISSIVE", "columnNameOfCorruptRecord": _MALFORMED}
_ONLY_SPARK_UNPACKS = (".zst", ".zstd", ".snappy", ".lz4", ".deflate")
_Groups = dict[tuple[str, Partitioning], list[Location]]  # by encoding and partition folders


def read_json(spark: SparkSession, inputs: Inputs, options: Options) -> RawInput | None:
    """None if no file holds anything."""

    def encoding(file: Location) -> str:
        return "utf-8" if file.name.endswith(_ONLY_SPARK_UNPACKS) else encoding_of(file, options.encoding)

    partitions, roles = Partitions(inputs.files, options), column_roles(options)
    partitioned = len(set(partitions.of.values())) == 1 or bool(roles.keys() & partitions.types.keys())
    groups: _Groups = defaultdict(list)
    for file, found in zip(inputs.files, for_each_file(encoding, inputs.files), strict=True):
        groups[found, partitions.of[file] if partitioned else Partitioning()].append(file)
    settings = options.reader_options | _PERMISSIVE

    def reader(stored: T.StructType, partitioning: Partitioning) -> DataFrameReader:
        schema = partitions.schema(stored, partitioning)
        return partitioning.applied(spark.read.schema(schema)).options(**options.reader_options)

    if {found for found, _ in groups} == {"utf-8"}:
        everything = spark.read.options(**settings).json(inputs.uris(inputs.files), recursiveFileLookup=True)
        schema, checks = everything.schema, []
        if _MALFORMED in schema.names:
            # Spark refuses a query that reads nothing but the malformed lines.
            text = f"coalesce({_MALFORMED}, to_json(struct(*)))"
            raise _malformed(everything, f"{_MALFORMED} IS NOT NULL", text, schema, inputs, options)
        frames = [reader(schema, folders).json(inputs.uris(files)) for (_, folders), files in groups.items()]
    else:
        # Spark 4 parses JSON in few encodings, and only if told its line ends, so the text is decoded first.
        whole = any(key.lower() == "multiline" and value.lower() == "true" for key, value in settings.items())
        one_column = T.StructType([T.StructField(_TEXT, T.StringType())])
        texts = [
            _texts(reader(one_column, folders), inputs.uris(files), found, whole)
            for (found, folders), files in groups.items()
        ]
        everything = stacked([frame.select(_TEXT) for frame in texts])
        schema = _schema_of(everything, settings)
        if _MALFORMED in schema.names:
            raise _malformed(everything, f"get_json_object({_TEXT}, '$') IS NULL", _TEXT, schema, inputs, options)
        frames = [_parsed(frame, schema, settings) for frame in texts] if schema.names else []
        undecoded = f"contains({_TEXT}, '\ufffd')"  # what stands for bytes that cannot be decoded
        checks = [RowCheck(undecoded, _TEXT, lambda text, place: misencoded(options.encoding, repr(text), place))]
    if not schema.names:
        return None
    # A key that an object lacks is null, whichever file it is in. A folder's column is not.
    from_folders = [key for key in roles if key in partitions.types]
    named_by = {folded(name): option for option, name in named_columns(options)}
    for frame, files in zip(frames, groups.values(), strict=True):
        needed = [(named_by.get(key, "where or derive"), key) for key in from_folders]
        real_names(needed, RawInput(frame, {}).columns, str(files[0]))
    return RawInput(stacked(frames), {}, checks)


def _texts(reader: DataFrameReader, uris: list[str], encoding: str, whole: bool) -> DataFrame:
    """The lines, or the whole files, decoded."""
    charset = spark_charset(encoding)
    if is_wide(encoding) and not whole:
        # Only the CSV reader decodes before it looks for line ends. No JSON has this separator.
        frame, text = reader.csv(uris, sep="\x01", quote="", encoding=charset, multiLine=True), F.col(_TEXT)
    else:
        frame, text = reader.text(uris, wholetext=whole), F.col(_TEXT)
        text = text if encoding == "utf-8" else F.decode(text.cast("binary"), charset)
    text = F.regexp_replace(decoded(text, encoding), "^\ufeff", "")
    return frame.where(F.col(_TEXT).isNotNull()).withColumn(_TEXT, text).where(F.col(_TEXT).rlike(r"\S"))


def _schema_of(texts: DataFrame, settings: dict[str, str]) -> T.StructType:
    """Classic PySpark infers a schema only from files, or from text that passes through Python."""
    spark = texts.sparkSession
    if is_connect(spark):
        return spark.read.options(**_for_decoded(settings)).json(texts).schema
    jvm: Any = spark._jvm
    strings = getattr(texts._jdf, "as")(jvm.org.apache.spark.sql.Encoders.STRING())
    return DataFrame(spark.read.options(**_for_decoded(settings))._jreader.json(strings), spark).schema


def _for_decoded(settings: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in settings.items() if key.lower() not in ("encoding", "charset", "linesep")}


def _parsed(texts: DataFrame, schema: T.StructType, settings: dict[str, str]) -> DataFrame:
    from_folders = set(map(folded, texts.columns))
    objects = F.explode(F.from_json(_TEXT, T.ArrayType(schema), _for_decoded(settings))).alias(f"{HIDDEN}object")
    fields = [f"{HIDDEN}object.{quoted(name)}" for name in schema.names if folded(name) not in from_folders]
    return texts.select(objects, "*").selectExpr(*fields, *map(quoted, texts.columns))


def _malformed(
    frame: DataFrame, condition: str, text: str, schema: T.StructType, inputs: Inputs, options: Options
) -> IntertxError:
    advice = (
        f"is not a whole JSON object in {options.encoding}. Write one object a line, or, for a file that is one "
        "array, set multiLine=true in reader_options. If the file has another encoding, name it with encoding."
    )
    if schema.names == [_MALFORMED]:
        return IntertxError(f"The first line of {inputs.files[0]} {advice}")
    check = RowCheck(condition, text, lambda value, place: f"The text {value!r} {place} {advice}")
    return RawInput(frame, {"files": len(inputs.files)}).explain([check]) or IntertxError(
        f"A line of {inputs.roots[0]} {advice}"
    )
