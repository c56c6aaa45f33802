"""Files and folders, on the local disk or on any file system that Spark knows. Failures are OSError on both."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from fnmatch import fnmatchcase
from typing import Any, BinaryIO, TypeVar

from intertx_spark.fs.credentials import redact
from intertx_spark.stopping import afterwards

T = TypeVar("T")


class Location(ABC):
    """A file or folder, which need not exist. `str()` of it is fit for messages: it holds no credential."""

    name: str
    plain_uri: str  # for Spark's writers, which take every character as it is
    is_on_server = False  # of Spark Connect, so that each step is a Spark job

    @property
    def uri(self) -> str:
        """For Spark's readers, which would take some characters of a name for a pattern."""
        return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", self.plain_uri)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and self.plain_uri == other.plain_uri

    def __hash__(self) -> int:
        return hash(self.plain_uri)

    def __str__(self) -> str:
        return redact(self.plain_uri)

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def nearby(self, function: Callable[[], T]) -> T:
        """Calls a function that asks much of this file system, in the process that reaches it directly."""
        return function()

    def glob(self) -> list["Location"]:
        """What the path matches as a pattern with `*`, `?`, `[a-z]` and `{a,b}`. A name that exists means itself."""
        if self.exists():
            return [self]
        if self.parent == self:
            return []
        folders = [folder for folder in self.parent.glob() if folder.is_dir()]
        if not re.search(r"[*?\[{]", self.name):
            return [folder / self.name for folder in folders if (folder / self.name).exists()]
        patterns = _alternatives(self.name.replace("[^", "[!"))
        found = (child for folder in folders for child in folder.children())
        return [child for child in found if any(fnmatchcase(child.name, pattern) for pattern in patterns)]

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        with self.create() as file:
            file.write(content)

    @property
    @abstractmethod
    def parent(self) -> "Location":
        """The folder above. A root is its own parent."""

    @abstractmethod
    def __truediv__(self, name: str) -> "Location": ...

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def is_dir(self) -> bool: ...

    @abstractmethod
    def children(self) -> list["Location"]:
        """The entries of a folder by name, hidden ones too. Empty if it is not there, or is a file."""

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def modified(self) -> float:
        """Seconds since 1970, by the file system's clock."""

    @abstractmethod
    def open(self) -> BinaryIO:
        """The file, seekable, for reading."""

    @abstractmethod
    def create(self) -> AbstractContextManager[BinaryIO]:
        """The file, emptied, for writing. Its folder must exist."""

    @abstractmethod
    def make_dirs(self) -> None: ...

    @abstractmethod
    def move_to(self, target: "Location") -> None:
        """Moves a file within its file system, over any file that is there."""

    @abstractmethod
    def delete(self) -> None:
        """Removes a file, or a folder with all in it, if it is there."""

    @abstractmethod
    def delete_if_empty(self) -> None:
        """Removes a folder that holds nothing, and leaves any other alone."""


class RangeReader(io.RawIOBase):
    """A file of which `read(start, count)` fetches a part. It may fetch fewer bytes than asked for."""

    def __init__(self, read: Callable[[int, int], bytes], size: int, close: Callable[[], None] = lambda: None) -> None:
        self._read, self._size, self._close, self._position = read, size, close, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def _next(self, most: int) -> bytes:
        count = min(most, self._size - self._position)
        content = self._read(self._position, count) if count > 0 else b""
        self._position += len(content)
        return content

    def readinto(self, buffer: Any) -> int:
        content = self._next(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._next(self._size), b""))

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._close()


def new_folders_removed(folder: Location) -> AbstractContextManager[None]:
    """Afterwards removes the folder and those above it, if they are not there now and hold nothing then."""
    missing, above = [], folder
    while above.parent != above and not above.exists():
        missing.append(above)
        above = above.parent

    def remove() -> None:
        for made in missing:
            made.delete_if_empty()

    return afterwards(remove)


def removed_afterwards(entry: Location) -> AbstractContextManager[None]:
    """For a temporary file or folder. A failure to remove it hides neither a result nor another failure."""

    def remove() -> None:
        with suppress(OSError):
            entry.delete()

    return afterwards(remove)


def _alternatives(pattern: str) -> list[str]:
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [each for choice in braces[1].split(",") for each in _alternatives(before + choice + after)]
