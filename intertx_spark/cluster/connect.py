"""The backend for Spark Connect, which has only DataFrames. Its server may also refuse to persist them."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.cluster.bag import with_known_errors
from intertx_spark.cluster.frame_bag import FrameBag, unpickled
from intertx_spark.cluster.resources import Announce, Broadcast, SparkResources, pickled
from intertx_spark.errors import IntertxError
from intertx_spark.fs.server import ServerLocation, server_location
from intertx_spark.mining.bag import Bag
from intertx_spark.sessions import Run, current_run, on_server
from intertx_spark.version import __version__

# A row may take megabytes, and the writer would hold a hundred before it first looks at their size.
_LARGE_ROWS = {
    "parquet.enable.dictionary": "false",
    "parquet.block.size": "33554432",
    "parquet.page.size.row.check.min": "1",
}
_cores: WeakKeyDictionary[SparkSession, int] = WeakKeyDictionary()


def _check_server(spark: SparkSession) -> None:
    """The tasks are sent as references to our modules, so the server's Python needs this very version."""
    import pyspark

    if pyspark.__version__.startswith("3."):
        raise IntertxError(f"Spark Connect needs PySpark 4, and this is {pyspark.__version__}. Upgrade it.")

    def installed() -> str | None:
        with suppress(ImportError):
            from intertx_spark.version import __version__ as version

            return version
        return None

    if (found := on_server(spark, installed)) != __version__:
        has = f"version {found}" if found else "no intertx_spark"
        raise IntertxError(f"The Python of the Spark Connect server has {has}. Install intertx {__version__} there.")


def _checked_cores(spark: SparkSession) -> int:
    """Checks a session's server the first time, and gives its cores: a range has a partition for each."""
    if spark not in _cores:
        _check_server(spark)
        _cores[spark] = (
            spark.range(1 << 16).selectExpr("spark_partition_id() as id").agg({"id": "max"}).collect()[0][0] + 1
        )
    return _cores[spark]


@dataclass(frozen=True)
class _Artifact:
    """A file that the client has sent to the session. The server removes it when the session ends."""

    name: str

    @property
    def value(self) -> bytes:
        from pyspark import SparkFiles

        return Path(SparkFiles.get(self.name)).read_bytes()


def _remove(spark: SparkSession, folder: ServerLocation) -> None:
    """Spark's writer can empty a folder on any file system, but only the server's Python can remove it, on some."""
    spark.range(0).selectExpr("id", "id as nothing").write.parquet(folder.plain_uri, "overwrite", "nothing")
    folder.delete()


class Connect(SparkResources):
    def __init__(self, spark: SparkSession) -> None:
        super().__init__(spark)
        self._written: list[DataFrame] = []

    @property
    def cores(self) -> int:
        return _checked_cores(self.spark)

    @contextmanager
    def running(self, progress: Announce | None = None, scratch: str | None = None) -> Iterator[Announce]:
        _checked_cores(self.spark)
        with super().running(progress, scratch) as announce:
            yield announce

    @property
    def driver_cores(self) -> int:
        return 0

    def _broadcast(self, content: bytes) -> bytes | Broadcast:
        """The server broadcasts each task's code itself. But a request has a limit, which an artifact does not."""
        if len(content) <= self.tuning.largest_in_a_request:
            return content
        with TemporaryDirectory() as folder:
            (file := Path(folder, f"intertx-{uuid4().hex}")).write_bytes(content)
            self.spark.addArtifacts(str(file), file=True)
        return _Artifact(file.name)

    def _named_jobs(self) -> AbstractContextManager[Announce]:
        return nullcontext(lambda name: None)

    def bag(self, frame: DataFrame, elements: Callable[[int, Iterable[tuple]], Iterator], partitions: int) -> Bag:
        return FrameBag(frame, elements, partitions, self)

    def parallelize(self, elements: Sequence[Any]) -> Bag:
        return FrameBag(self.rows_for(elements)[0], unpickled, len(elements), self)

    def rows_for(self, elements: Sequence[Any]) -> tuple[DataFrame, Callable[[Any], Any]]:
        rows = pa.table({"element": pa.array([pickled(element) for element in elements], pa.binary())})
        return self.spark.createDataFrame(rows), pickle.loads

    def store(self, distributed: Any) -> Any:
        try:
            return super().store(distributed)
        except PySparkException as refusal:
            if self._persists():  # then the fault is the query's
                raise
            if not (scratch := current_run().scratch):
                raise IntertxError(
                    f"The server refuses to persist data ({str(refusal).splitlines()[0]:.200}). "
                    "Give scratch, a folder where it may write intermediate files."
                ) from None
        return self._in_files(distributed, server_location(scratch, self.spark) / f"intertx-{uuid4().hex}")

    def _persists(self) -> bool:
        with suppress(PySparkException):
            self.spark.range(0).selectExpr(f"'{uuid4().hex}'").persist().unpersist()
            return True
        return False

    def _in_files(self, frame: DataFrame, folder: ServerLocation) -> DataFrame:
        Run(self.stored).undo_later(partial(_remove, self.spark, folder))
        self.callback(self.stored.close)
        # Parquet allows fewer names than Spark.
        numbered = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
        writer = numbered.write.options(**_LARGE_ROWS)
        with_known_errors(partial(writer.parquet, folder.plain_uri))
        reader = self.spark.read.schema(numbered.schema).options(ignoreMissingFiles=False, ignoreCorruptFiles=False)
        self._written.append(reader.parquet(folder.uri).toDF(*frame.columns))
        return self._written[-1]

    def needed_by(self, frame: DataFrame, owner: object) -> DataFrame:
        frame._plan.owner = owner  # type: ignore[attr-defined]  # every frame made from this one refers to its plan
        return frame

    def may_recompute(self, frame: DataFrame) -> bool:
        return not any(frame is written for written in self._written)
