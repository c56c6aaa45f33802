"""Files and folders, on the local disk or on any file system that Spark knows. Failures are OSError on both."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import unquote

from intertx_spark.errors import IntertxError
from intertx_spark.stopping import afterwards

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")
_CREDENTIALS = [
    (re.compile(r"(jdbc:[^\s;]*);(?:\{[^}]*\}|[^\s'\"])*"), r"\1"),
    # A secret key may hold a slash, so only a port number ends the search for the @. Azure's lone name before the @
    # is a container.
    (re.compile(r"://[^\s/:]*:(?!\d*/)[^\s@]*@(?:[^\s/]*@)?"), "://"),
    (re.compile(r"(?i)(\b(?:abfss?|wasbs?)://[\w$-]+@(?![^\s/?]*@))|(://)[^\s/?]*@"), r"\1\2"),
    (re.compile(r"(\w:/[^\s?]*)\?[^\s'\"]*"), r"\1"),
    (re.compile(r"(jdbc:oracle:\w+:)[^\s@]+@"), r"\1@"),
]


def redact(text: str) -> str:
    """The text without the user info, query or JDBC properties of any URI in it."""
    for pattern, kept in _CREDENTIALS:
        text = pattern.sub(kept, text)
    return text


class Location(ABC):
    """A file or folder, which need not exist. `str()` of it is fit for messages: it holds no credential."""

    name: str
    plain_uri: str  # for Spark's writers, which take every character as it is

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


class LocalLocation(Location):
    """A path on this machine, reached without a JVM."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name
        # Hadoop does not decode a path, so blanks and % go in as they are.
        self.plain_uri = f"file:{path.as_posix()}"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def parent(self) -> "LocalLocation":
        return LocalLocation(self.path.parent)

    def __truediv__(self, name: str) -> "LocalLocation":
        return LocalLocation(self.path / name)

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


def location(path: "str | os.PathLike[str] | Location", spark: "SparkSession | None" = None) -> Location:
    """The place that a path or URI names. Without a scheme it is on the session's fs.defaultFS, or else local."""
    if isinstance(path, Location):
        return path
    text = os.fspath(path)
    if not text.strip():
        raise IntertxError(f"The path {text!r} is empty. Give a file, a folder or a URI.")
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() == "file":
        return _local(_path_of_file_uri(text))
    if spark is None:
        if scheme:
            raise IntertxError(f"{redact(text)} is not a local path, so it needs Spark. Pass a SparkSession.")
        return _local(text)

    from intertx_spark.hadoop_files import default_is_local, hadoop_location

    return _local(text) if not scheme and default_is_local(spark) else hadoop_location(text, spark)


def _local(text: str) -> LocalLocation:
    path = Path(os.path.expanduser(text)).absolute()
    # Hadoop drops ".." by its spelling, which after a link is another folder than the one Python would reach.
    return LocalLocation(path.resolve() if ".." in path.parts else path)


def _path_of_file_uri(uri: str) -> str:
    """Spark reads %20 as three characters, and `Path.as_uri` writes it for a blank: take the one that is there."""
    literal = re.sub(r"(?i)^file:(//localhost(?=/))?/+", "/", uri)
    for as_written, decoded in zip(_lineage(literal), _lineage(unquote(literal)), strict=False):
        if os.path.exists(as_written):
            break
        if os.path.exists(decoded):
            return unquote(literal)
    return literal


def _lineage(text: str) -> list[Path]:
    return [Path(text), *Path(text).parents]


def _alternatives(pattern: str) -> list[str]:
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [each for choice in braces[1].split(",") for each in _alternatives(before + choice + after)]
