"""Locations on any Hadoop file system, reached through the JVM of a SparkSession."""

import errno
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, BinaryIO

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from intertx_spark.errors import IntertxError, RunFailure, is_bad_path, transient_cause
from intertx_spark.fs.credentials import redact
from intertx_spark.fs.locations import Location, RangeReader

# Py4J sends bytes as text, in one piece, so this bounds what either side holds.
_TRANSFER_BYTES = 4 << 20
_BUFFER_BYTES = 1 << 16

# What a JVM's trace says -> the system's number for it. The first match counts, as Java reports a forbidden local file
# as one that was not found, and HDFS reports a path below a file as a forbidden one.
_PATH_FAULTS = {
    r"Not(A)?DirectoryException|Not a directory|is not a directory\)": errno.ENOTDIR,
    r"(AccessControl|AccessDenied|PathPermission|NoAuthWithAWS)Exception|Permission denied": errno.EACCES,
    r"ReadOnlyFileSystemException|UnsupportedOperationException|Read-only file system": errno.EROFS,
    r"PathIsDirectoryException|Is a directory": errno.EISDIR,
    r"FileAlreadyExistsException": errno.EEXIST,
    r"File name too long|PathComponentTooLongException": errno.ENAMETOOLONG,
    r"(FileNotFound|NoSuchFile|PathNotFound|UnknownStore)Exception": errno.ENOENT,
    r"(InvalidPath|IllegalArgument|URISyntax)Exception": errno.EINVAL,
    r"(UnsupportedFileSystem|ClassNotFound)Exception|NoClassDefFoundError": errno.EINVAL,
    r"Mkdirs failed to create": errno.EACCES,
}


def trace_of(error: Exception) -> str:
    """An error's text with its causes in the JVM, which PySpark leaves out of the errors that it converts."""
    hidden = getattr(error, "_stackTrace", None) or getattr(error, "stackTrace", None)  # PySpark 4, and 3.5
    return f"{error}\n{hidden}" if hidden else str(error)


def _os_error(message: str, trace: str) -> OSError:
    """The error that Python would raise for the same fault, with no stack trace and no credential."""
    number = errno.EIO
    if cause := transient_cause(trace):
        message = cause
    else:
        said = "\n".join(line for line in trace.splitlines() if not line.lstrip().startswith("at "))
        number = next((number for fault, number in _PATH_FAULTS.items() if re.search(fault, said)), number)
    error = type(OSError(number, ""))(_first_line(message))
    error.errno = number  # given to the constructor, it would be put before the message
    return error


@contextmanager
def as_os_errors() -> Iterator[None]:
    """Turns the JVM's failures into OSError, of the subclass that `is_bad_path` knows if the path is at fault."""
    try:
        yield
    except Py4JJavaError as error:
        raise _os_error(error.java_exception.toString(), trace_of(error)) from None
    except PySparkException as error:
        raise _os_error(str(error), f"{type(error).__name__}: {trace_of(error)}") from None


@contextmanager
def job_io_as_os_errors(spark: SparkSession) -> Iterator[None]:
    """Raises OSError for a Spark job that a file system failed. Any other failure passes as it is."""
    try:
        yield
    except Py4JJavaError as error:
        jvm: Any = spark._jvm
        root = jvm.org.apache.commons.lang3.exception.ExceptionUtils.getRootCause(error.java_exception)
        if not jvm.java.lang.Class.forName("java.io.IOException").isInstance(root):
            raise
        raise _os_error(root.toString(), trace_of(error)) from None


def _first_line(message: str) -> str:
    return redact(message.strip().partition("\n")[0])


@lru_cache(maxsize=1)
def _path_class(jvm: Any) -> Any:
    """Py4J asks the JVM about each part of a dotted name, which for every path would take longer than using it."""
    return jvm.org.apache.hadoop.fs.Path


class HadoopLocation(Location):
    def __init__(self, jvm: Any, system: Any, path: Any, listed: Any = None) -> None:
        self._jvm, self._system, self._path = jvm, system, path
        self._listed = listed  # the status that a listing gave, which saves an object store a request for each file
        self.plain_uri = path.toString()
        self.name = path.getName()

    @property
    def parent(self) -> Location:
        above = self._path.getParent()
        return self if above is None else HadoopLocation(self._jvm, self._system, above)

    def __truediv__(self, name: str) -> Location:
        with as_os_errors():
            path = _path_class(self._jvm)(f"{self.plain_uri.removesuffix('/')}/{name}")
        return HadoopLocation(self._jvm, self._system, path)

    def _status(self) -> Any:
        with as_os_errors():
            return self._listed or self._system.getFileStatus(self._path)

    def exists(self) -> bool:
        with suppress(NotADirectoryError), as_os_errors():
            return self._system.exists(self._path)
        return False

    def is_dir(self) -> bool:
        with suppress(NotADirectoryError), as_os_errors():
            return self._listed.isDirectory() if self._listed else self._system.isDirectory(self._path)
        return False

    def children(self) -> list[Location]:
        with suppress(FileNotFoundError), as_os_errors():
            if self.is_dir():
                statuses = self._system.listStatus(self._path)
                found = [HadoopLocation(self._jvm, self._system, status.getPath(), status) for status in statuses]
                return sorted(found, key=lambda child: child.name)
        return []

    def size(self) -> int:
        return self._status().getLen()

    def modified(self) -> float:
        return self._status().getModificationTime() / 1000

    def open(self) -> BinaryIO:
        size = self.size()
        with as_os_errors():
            stream, read_exactly = self._system.open(self._path), self._jvm.org.apache.commons.io.IOUtils.toByteArray

        @as_os_errors()
        def read(start: int, count: int) -> bytes:
            stream.seek(start)
            return read_exactly(stream, min(count, _TRANSFER_BYTES))

        return io.BufferedReader(RangeReader(read, size, as_os_errors()(lambda: stream.close())), _BUFFER_BYTES)

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        with as_os_errors():
            stream = self._system.create(self._path, True)
        with io.BufferedWriter(_Writer(stream), _BUFFER_BYTES) as file:
            yield file

    def make_dirs(self) -> None:
        with as_os_errors():
            if not (self.is_dir() or self._system.mkdirs(self._path)):
                # Hadoop gives no reason. A store raises its failures, so this is a local folder that refuses.
                raise PermissionError(f"the folder {self} could not be made")

    def move_to(self, target: Location) -> None:
        assert isinstance(target, HadoopLocation)
        # Most Hadoop file systems refuse to rename over a file. A source that is gone must not cost the target too.
        if target.exists() and self.exists():
            target.delete()
        with as_os_errors():
            if not self._system.rename(self._path, target._path):
                raise OSError(f"{self} could not be moved to {target}")

    def delete(self) -> None:
        with suppress(NotADirectoryError), as_os_errors():
            if not self._system.delete(self._path, True) and self.exists():
                raise OSError(f"{self} could not be removed")

    def delete_if_empty(self) -> None:
        with suppress(OSError), as_os_errors():
            if self.is_dir():
                self._system.delete(self._path, False)


class _Writer(io.RawIOBase):
    """A stream in the JVM as a Python file."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._position = stream, 0

    def close(self) -> None:
        if not self.closed:
            super().close()
            with as_os_errors():
                self._stream.close()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, content: Any) -> int:
        piece = bytes(content[:_TRANSFER_BYTES])
        with as_os_errors():
            self._stream.write(piece, 0, len(piece))
        self._position += len(piece)
        return len(piece)


def hadoop_configuration(spark: SparkSession) -> Any:
    """Hadoop's settings with the session's own on top, as Spark's readers and writers see them."""
    return spark._jsparkSession.sessionState().newHadoopConf()


def default_is_local(spark: SparkSession) -> bool:
    return bool(re.match(r"file:|local$", hadoop_configuration(spark).get("fs.defaultFS", "file:///")))


def hadoop_location(text: str, spark: SparkSession) -> Location:
    jvm: Any = spark._jvm
    try:
        with as_os_errors():
            path = _path_class(jvm)(text)
            system = path.getFileSystem(hadoop_configuration(spark))
            return HadoopLocation(jvm, system, system.makeQualified(path))
    except OSError as error:
        if not is_bad_path(error):
            raise RunFailure(f"Spark cannot reach the file system of {redact(text)}: {error}") from error
        raise IntertxError(
            f"Spark cannot open the file system of {redact(text)}: {error}. "
            "Check the URI, and that the file system's connector is on Spark's class path."
        ) from None
