"""Locations that a Spark Connect server can reach. The client has no JVM, so a task on the server does each step."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from weakref import WeakValueDictionary

from pyspark.sql import SparkSession

from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location, RangeReader
from intertx_spark.fs.stores import StoreLocation
from intertx_spark.sessions import on_server

T = TypeVar("T")
_TRANSFER_BYTES, _BUFFER_BYTES = 32 << 20, 1 << 20
# A location names its session by a number, so that it can be sent to the server and come back.
_sessions: WeakValueDictionary[int, SparkSession] = WeakValueDictionary()


def _read_range(file: Location, start: int, count: int) -> bytes:
    with file.open() as content:
        content.seek(start)
        return content.read(count)


class ServerLocation(Location):
    is_on_server = True

    def __init__(self, session: int, there: Location) -> None:
        self._session, self._there = session, there
        self.name, self.plain_uri = there.name, there.plain_uri

    @property
    def _on_client(self) -> bool:
        return self._session in _sessions

    def nearby(self, function: Callable[[], T]) -> T:
        return on_server(_sessions[self._session], function) if self._on_client else function()

    def _at(self, there: Location) -> "ServerLocation":
        return ServerLocation(self._session, there)

    @property
    def parent(self) -> "ServerLocation":
        return self._at(self._there.parent)

    def __truediv__(self, name: str) -> "ServerLocation":
        return self._at(self._there / name)

    def exists(self) -> bool:
        return self.nearby(self._there.exists)

    def is_dir(self) -> bool:
        return self.nearby(self._there.is_dir)

    def children(self) -> list[Location]:
        return [self._at(child) for child in self.nearby(self._there.children)]

    def size(self) -> int:
        return self.nearby(self._there.size)

    def modified(self) -> float:
        return self.nearby(self._there.modified)

    def open(self) -> BinaryIO:
        def read(start: int, count: int) -> bytes:
            return self.nearby(lambda: _read_range(self._there, start, min(count, _TRANSFER_BYTES)))

        if not self._on_client:
            return self._there.open()
        return io.BufferedReader(RangeReader(read, self.size()), _BUFFER_BYTES)

    def read_bytes(self) -> bytes:
        return self.nearby(self._there.read_bytes)

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        file: Any = _Unsent()
        yield file
        content = file.getvalue()
        self.nearby(lambda: self._there.write_bytes(content))

    def make_dirs(self) -> None:
        self.nearby(self._there.make_dirs)

    def move_to(self, target: Location) -> None:
        assert isinstance(target, ServerLocation)
        self.nearby(lambda: self._there.move_to(target._there))

    def delete(self) -> None:
        self.nearby(self._there.delete)

    def delete_if_empty(self) -> None:
        self.nearby(self._there.delete_if_empty)


class _Unsent(io.BytesIO):
    def close(self) -> None:
        """A writer that closes its file must not discard the content before it is sent."""


def server_location(text: str, spark: SparkSession) -> ServerLocation:
    """A path without a scheme is on the server's own disk, or on what is mounted there."""
    _sessions[id(spark)] = spark
    path = re.sub(r"(?i)^file:/+", "/", text)
    there = StoreLocation(text) if re.match(r"[\w+.-]+:/", path) else LocalLocation(Path(path).absolute())
    return ServerLocation(id(spark), there)


def server_sees(spark: SparkSession, files: list[Location]) -> bool:
    """Whether these files of the client's are the server's too, as on one machine or a shared mount."""

    def stamps() -> list[tuple[int, float] | None]:
        return [(file.size(), file.modified()) if file.exists() else None for file in files]

    try:
        return on_server(spark, stamps) == stamps()
    except PermissionError:
        return False
