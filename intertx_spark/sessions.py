"""What the layers below the backends must know of Spark Connect, and what a run leaves on its server for a while."""

import atexit
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from intertx_spark.stopping import afterwards

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    cleanup: ExitStack  # closed once the run's DataFrames are no longer needed
    scratch: str | None = None

    def undo_later(self, undo: Callable[[], object]) -> None:
        """Also if the command is stopped or Python exits. A failure to undo must not cost a finished result."""

        def quietly() -> None:
            with suppress(Exception):
                undo()

        atexit.register(quietly)
        self.cleanup.callback(atexit.unregister, quietly)
        self.cleanup.enter_context(afterwards(quietly))


RUN: ContextVar[Run] = ContextVar("run")
_OUTSIDE_RUNS = Run(ExitStack())


def current_run() -> Run:
    """Outside a run, nothing is removed before the session ends."""
    return RUN.get(_OUTSIDE_RUNS)


def is_connect(spark: "SparkSession") -> bool:
    return any(".connect." in kind.__module__ for kind in type(spark).__mro__)


def setting(spark: "SparkSession", name: str) -> str | None:
    """None if it is not set, or if the server does not tell."""
    from pyspark.errors import PySparkException

    try:
        return spark.conf.get(name, None)
    except PySparkException:
        return None


def is_one_machine(spark: "SparkSession") -> bool:
    """Whether Spark runs in local mode. Over Connect, that machine is the server's."""
    master = setting(spark, "spark.master") if is_connect(spark) else spark.sparkContext.master
    return (master or "").partition("[")[0] == "local"


def on_server(spark: "SparkSession", function: Callable[[], T]) -> T:
    """Calls the function in one Spark task. What it raises there is raised here."""

    def task(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for _ in batches:
            try:
                outcome: tuple[Any, Any] = function(), None
            except Exception as error:
                outcome = None, error
            yield pa.record_batch([[pickle.dumps(outcome)]], ["outcome"])

    [(outcome,)] = spark.range(0, 1, 1, 1).mapInArrow(task, "outcome binary").collect()
    value, error = pickle.loads(outcome)
    if error:
        raise error
    return value
