"""From a path or URI, as a user gives it, to its location."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from intertx_spark.errors import IntertxError
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location
from intertx_spark.sessions import is_connect

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")


def location(path: "str | os.PathLike[str] | Location", spark: "SparkSession | None" = None) -> Location:
    """The place that a path or URI names. Without a scheme it is on the session's fs.defaultFS, or else local.

    Over Spark Connect, a URI is the server's and a plain path is the client's.
    """
    if isinstance(path, Location):
        return path
    text = os.fspath(path)
    if not text.strip():
        raise IntertxError(f"The path {text!r} is empty. Give a file, a folder or a URI.")
    scheme = _SCHEME.match(text)
    if spark is not None and is_connect(spark):
        from intertx_spark.fs.server import server_location

        return server_location(text, spark) if scheme else _local(text)
    if scheme and scheme[1].lower() == "file":
        return _local(_path_of_file_uri(text))
    if spark is None:
        if scheme:
            raise IntertxError(f"{redact(text)} is not a local path, so it needs Spark. Pass a SparkSession.")
        return _local(text)

    from intertx_spark.fs.hadoop import default_is_local, hadoop_location

    return _local(text) if not scheme and default_is_local(spark) else hadoop_location(text, spark)


def location_to_read(path: "str | os.PathLike[str] | Location", spark: "SparkSession | None") -> Location:
    """Like `location`, but over Spark Connect a plain path that only the server has is the server's."""
    given = location(path, spark)
    if spark is None or not (is_connect(spark) and isinstance(given, LocalLocation)) or given.glob():
        return given
    from intertx_spark.fs.server import server_location

    there = server_location(given.plain_uri, spark)
    return there if there.nearby(there.glob) else given


def _local(text: str) -> LocalLocation:
    path = Path(os.path.expanduser(text)).absolute()
    # Hadoop drops ".." by its spelling, which after a link is another folder than the one Python would reach.
    return LocalLocation(path.resolve() if ".." in path.parts else path)


def _path_of_file_uri(uri: str) -> str:
    """%20 may be literal, as Spark reads it, or a blank, as `Path.as_uri` writes it. The path that exists wins."""
    literal = re.sub(r"(?i)^file:(//localhost(?=/))?/+", "/", uri)
    for as_written, decoded in zip(_lineage(literal), _lineage(unquote(literal)), strict=False):
        if os.path.exists(as_written):
            break
        if os.path.exists(decoded):
            return unquote(literal)
    return literal


def _lineage(text: str) -> list[Path]:
    return [Path(text), *Path(text).parents]
