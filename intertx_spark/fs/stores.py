"""Locations on the object stores and file systems that Arrow knows, for a Python that has no JVM to ask."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import fs

from intertx_spark.errors import IntertxError
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.locations import Location


@cache
def _file_system(root: str) -> tuple[Any, str]:
    """Arrow's file system for a URI of only a scheme and an authority, and its own path for that root."""
    try:
        return fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", f"{root}/"))
    except (pa.ArrowException, OSError) as error:
        raise IntertxError(
            f"The Python of the Spark Connect server cannot open {redact(root)}: {redact(str(error))}. "
            "Read it with spark.read and give the DataFrame, or use a table or a mounted folder."
        ) from None


class StoreLocation(Location):
    def __init__(self, uri: str) -> None:
        scheme, _, rest = uri.partition(":")
        authority, _, path = rest[2:].partition("/") if rest.startswith("//") else ("", "", rest)
        self._root, self._parts = f"{scheme}://{authority}", [part for part in path.split("/") if part]
        self.name = self._parts[-1] if self._parts else ""
        self.plain_uri = "/".join([self._root, *self._parts])

    @property
    def _system(self) -> Any:
        return _file_system(self._root)[0]

    @property
    def _path(self) -> str:
        return "/".join([_file_system(self._root)[1].rstrip("/"), *self._parts]) or "/"

    def _info(self) -> Any:
        if (info := self._system.get_file_info(self._path)).type == fs.FileType.NotFound:
            raise FileNotFoundError(errno.ENOENT, f"{self} does not exist")
        return info

    @property
    def parent(self) -> Location:
        return StoreLocation("/".join([self._root, *self._parts[:-1]]))

    def __truediv__(self, name: str) -> Location:
        return StoreLocation(f"{self.plain_uri}/{name}")

    def exists(self) -> bool:
        return self._system.get_file_info(self._path).type != fs.FileType.NotFound

    def is_dir(self) -> bool:
        return self._system.get_file_info(self._path).type == fs.FileType.Directory

    def children(self) -> list[Location]:
        entries = self._system.get_file_info(fs.FileSelector(self._path)) if self.is_dir() else []
        return [self / name for name in sorted(entry.base_name for entry in entries)]

    def size(self) -> int:
        return self._info().size

    def modified(self) -> float:
        return self._info().mtime_ns / 1e9

    def open(self) -> BinaryIO:
        return self._system.open_input_file(self._path)

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        with self._system.open_output_stream(self._path, compression=None) as file:
            yield file

    def make_dirs(self) -> None:
        self._system.create_dir(self._path)

    def move_to(self, target: Location) -> None:
        assert isinstance(target, StoreLocation)
        self._system.move(self._path, target._path)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            (self._system.delete_dir if self.is_dir() else self._system.delete_file)(self._path)

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            if self.is_dir() and not self.children():
                self._system.delete_dir(self._path)
