"""The SparkSession that a command runs on: a remote one, the caller's, spark-submit's, or a quiet local one."""

import logging
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from intertx_spark import machine
from intertx_spark.cli.flags import remote_url
from intertx_spark.cli.runtime.first_run import ClassArchive
from intertx_spark.cli.runtime.java import java_home
from intertx_spark.cli.runtime.remote import remote_session
from intertx_spark.cli.runtime.signals import is_submitted
from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.fs.paths import location
from intertx_spark.stopping import afterwards, if_stopped

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

MEGABYTE = 2**20
HEAP_SHARE = 0.4  # the rest is for the Python driver, its workers and Arrow
LEAST_HEAP, LARGEST_HEAP = 512 * MEGABYTE, 31 * 1024 * MEGABYTE  # a larger heap needs wider pointers
TASK_BYTES = 512 * MEGABYTE  # a Python worker with Numba loaded, and its share of the heap


@contextmanager
def spark_session(app_name: str, preload: str | None = None, brief: bool = False) -> Iterator["SparkSession"]:
    """A session for the length of a command. Only a local one gets our settings, and only a new one is stopped.

    `preload` names a module to import while a local JVM starts. `brief` says that the job is a small one.
    """
    from py4j.protocol import Py4JError
    from pyspark import SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    from intertx_spark.fs.hadoop import trace_of

    with ExitStack() as cleanup:
        try:
            if (url := remote_url() or os.environ.get("SPARK_REMOTE")) is not None:
                yield cleanup.enter_context(remote_session(url))
            elif SparkContext._active_spark_context:
                yield SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
            elif SparkContext._gateway or is_submitted():
                context = _new_context()
                cleanup.enter_context(if_stopped(context._jsc.stop))
                cleanup.callback(_stop, session := SparkSession.builder.getOrCreate())
                yield session
            else:
                yield cleanup.enter_context(_local_session(app_name, preload, brief))
        except (Py4JError, PySparkException) as error:
            raise RunFailure(explain(trace_of(error))) from error
        except (EOFError, ConnectionError) as error:  # click would take the one for Ctrl-C, and hide a broken pipe
            raise RunFailure(f"The connection to Spark was lost: {error!r}") from error


def freeing() -> AbstractContextManager[None]:
    """Ignores failures while Spark's resources are freed: they must neither lose a result nor hide another failure."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    return suppress(Py4JError, PySparkException, OSError)


def _stop(session: "SparkSession") -> None:
    with freeing():
        session.stop()


def _new_context(gateway: Any = None) -> "SparkContext":
    from pyspark import SparkContext

    interrupt = signal.getsignal(signal.SIGINT)
    context = SparkContext(gateway=gateway)
    if threading.current_thread() is threading.main_thread():
        # PySpark's handler calls the JVM over the connection that it has just interrupted.
        signal.signal(signal.SIGINT, interrupt)
    return context


def session_for(app_name: str, *paths: str | None) -> AbstractContextManager["SparkSession | None"]:
    """A session only if one of the paths cannot be reached without it."""
    if remote_url() or is_submitted():  # under spark-submit, a plain path is on the cluster's default file system
        return spark_session(app_name)
    try:
        for path in filter(None, paths):
            location(path)
    except IntertxError:
        return spark_session(app_name, brief=True)
    return nullcontext()


def explain(trace: str) -> str:
    """Spark's account of a failure, less the JVM's stack frames."""
    lines = [line for line in trace.splitlines() if line.strip() and not re.match(r"\s+(at |\.\.\. \d+ more)", line)]
    if "OutOfMemoryError" in trace:
        lines.append("Give Spark more memory: SPARK_DRIVER_MEMORY=8g for a local run, or spark-submit's options.")
    return "\n".join(["Spark failed.", *dict.fromkeys(lines)])


def local_settings(scratch: Path, brief: bool, more_java_options: Sequence[str] = ()) -> dict[str, str]:
    memory = machine.memory_bytes()
    heap = min(max(int(memory * HEAP_SHARE), LEAST_HEAP), LARGEST_HEAP)
    tasks = max(1, min(machine.cores(), memory // TASK_BYTES))
    java_options = [
        f'"-Djava.io.tmpdir={scratch}"',
        f'"-Dderby.stream.error.file={scratch}/derby.log"',
        f'"-XX:ErrorFile={scratch}/crash.log"',
        "-XX:-UsePerfData",
        *more_java_options,
        f"-XX:ActiveProcessorCount={max(tasks, 2)}",
        # In a short job, the optimising compiler costs more time than it saves.
        *(["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"] if brief else []),
    ]
    return {
        "spark.master": f"local[{tasks}]",
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY") or f"{heap // MEGABYTE}m",
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": " ".join(java_options),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.shuffle.partitions": str(tasks if brief else 4 * tasks),
        # Workers import this very package, and never a module that happens to lie in the working folder.
        "spark.executorEnv.PYTHONPATH": str(Path(__file__).parents[3]),
        "spark.executorEnv.PYTHONSAFEPATH": "1",
    }


def _local_environment() -> dict[str, str]:
    import pyspark

    package = Path(pyspark.__file__).parent
    return {
        "JAVA_HOME": java_home(pyspark.__version__),
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        # Another Spark's jars would not match this PySpark.
        **({"SPARK_HOME": str(package)} if (package / "jars").is_dir() else {}),
    }


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _local_session(app_name: str, preload: str | None, brief: bool) -> Iterator["SparkSession"]:
    from pyspark.sql import SparkSession

    with ExitStack() as cleanup:
        cleanup.enter_context(_environment(_local_environment()))
        cleanup.enter_context(_exit_on_termination())
        # Py4J and PySpark log the errors that they also raise.
        cleanup.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        scratch = Path(tempfile.mkdtemp(prefix="intertx-"))
        cleanup.enter_context(afterwards(partial(shutil.rmtree, scratch, ignore_errors=True)))
        importing = threading.Thread(target=import_module, args=[preload or __name__], daemon=True)
        importing.start()
        archive = ClassArchive(os.environ["JAVA_HOME"], os.environ.get("SPARK_HOME", ""))
        settings = {"spark.app.name": app_name, **local_settings(scratch, brief, archive.java_options(scratch))}
        gateway = cleanup.enter_context(_jvm(settings, scratch))
        context = _new_context(gateway)
        context.setLogLevel("ERROR")
        cleanup.callback(_stop, session := SparkSession(context))
        importing.join()
        yield session
        if preload:  # a command that mines loads the classes that the others need too
            archive.write_later(scratch, gateway.proc.pid)


@contextmanager
def _jvm(settings: dict[str, str], scratch: Path) -> Iterator[Any]:
    """A JVM that writes to a file, not to the terminal, and is gone afterwards."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    conf, log = SparkConf(loadDefaults=False).setAll(list(settings.items())), scratch / "spark.log"
    with log.open("wb") as sink, afterwards(partial(_kill_jvm, scratch)):
        # The launcher makes a temporary folder of its own, which a stopped command would leave behind.
        usual, tempfile.tempdir = tempfile.tempdir, str(scratch)
        try:
            gateway = launch_gateway(conf, {"stdout": sink, "stderr": sink, "start_new_session": True})
        except PySparkRuntimeError:
            raise RunFailure(explain(log.read_text(errors="replace"))) from None
        finally:
            tempfile.tempdir = usual
        try:
            yield gateway
        finally:
            with freeing():
                gateway.shutdown()
            SparkContext._gateway = SparkContext._jvm = None


def _kill_jvm(scratch: Path) -> None:
    """Its shutdown hooks would only delete files in the scratch folder, which goes as a whole.

    An interrupted launch gives us no handle and leaves a JVM that never exits, so we know ours by its arguments.
    """
    for child in psutil.Process().children():
        with suppress(psutil.Error, ProcessLookupError):
            if f"spark.local.dir={scratch}" in child.cmdline():
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Make SIGTERM unwind the stack, so that the scratch folder is removed, if nothing else sees to it."""
    with ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            cleanup.callback(signal.signal, signal.SIGTERM, before)
        yield
