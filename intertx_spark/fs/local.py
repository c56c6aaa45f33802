"""Locations on this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from intertx_spark.fs.locations import Location


class LocalLocation(Location):
    """A path on this machine, reached without a JVM."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        # Hadoop does not decode a path, so blanks and % go in as they are.
        self.plain_uri = f"file:{path.as_posix()}"

    def __str__(self) -> str:
        return str(self.path)

    def _at(self, path: Path) -> "LocalLocation":
        return LocalLocation(path)

    @property
    def parent(self) -> "LocalLocation":
        return self._at(self.path.parent)

    def __truediv__(self, name: str) -> "LocalLocation":
        return self._at(self.path / name)

    def exists(self) -> bool:
        return self.path.exists()

    def is_dir(self) -> bool:
        return self.path.is_dir()

    def children(self) -> list[Location]:
        try:
            return [self / name for name in sorted(os.listdir(self.path))]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def size(self) -> int:
        return self.path.stat().st_size

    def modified(self) -> float:
        return self.path.stat().st_mtime

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        with self.path.open("wb") as file:
            yield file
            file.flush()
            # Some file systems report a full disk only now.
            os.fsync(file.fileno())

    def make_dirs(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def move_to(self, target: Location) -> None:
        assert isinstance(target, LocalLocation)
        self.path.replace(target.path)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            if self.is_dir() and not self.path.is_symlink():
                shutil.rmtree(self.path)
            else:
                self.path.unlink()

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            self.path.rmdir()
