"""The column `file_name`: the name of a row's file, less folder and extension."""

import re
from dataclasses import replace

from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError
from intertx_spark.fs.locations import Location
from intertx_spark.options import Options
from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.roles import column_roles, folded
from intertx_spark.readers.text_files import decoded_in_python, encoding_of

FILE_NAME = "file_name"
_EXTENSION = r"(?:[.][^.]*)?[.](?:gz|bz2|zst|lz4|snappy|deflate)$|[.][^.]*$"


def asks_for_file_name(options: Options) -> bool:
    return FILE_NAME in column_roles(options)


def with_file_name_optional(options: Options) -> Options:
    """The readers demand each named column of each file, unless it is derived."""
    return replace(options, derive={FILE_NAME: FILE_NAME} | options.derive)


def with_file_name(raw: RawInput, files: list[Location], options: Options) -> RawInput:
    """The input's own column of that name wins."""
    if FILE_NAME in map(folded, raw.columns):
        return raw
    # Spark reads ahead of a Python UDF, so after one it would name a later file.
    if raw.facts["format"] not in ("parquet", "orc") and options.encoding.lower() != "utf-8":
        for file in files:
            if decoded_in_python(encoding := encoding_of(file, options.encoding)):
                raise IntertxError(f"file_name cannot be used with {file}, which is in {encoding}. Save it as UTF-8.")
    # The path is a URL, in which a plus sign is no blank.
    name = F.expr("url_decode(replace(substring_index(input_file_name(), '/', -1), '+', '%2B'))")
    names = {re.sub(_EXTENSION, "", file.name) for file in files}
    return replace(
        raw,
        frame=raw.frame.withColumn(FILE_NAME, F.regexp_replace(name, _EXTENSION, "")),
        sample=raw.sample | {FILE_NAME: names},
        complete=raw.complete | {FILE_NAME},
        not_normal=raw.not_normal | (set() if all(map(str.isascii, names)) else {FILE_NAME}),
    )
