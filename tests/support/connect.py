"""A Spark Connect server on loopback, and a client that is refused what serverless Spark refuses."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pyspark
import pytest
from pyspark.errors import AnalysisException

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(folder, settings, hidden=None):
    """Gives the URL. The server works in `folder`, and has an empty folder of its own in place of `hidden`."""
    port, home = free_port(), Path(pyspark.__file__).parent
    settings = settings | {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [home / "bin/spark-submit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += [*(f"--conf={name}={value}" for name, value in settings.items()), "spark-internal"]
    if hidden:
        command = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden, *command]
    variables = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    with (folder / "server.log").open("wb") as log:
        environment = os.environ | variables | {"SPARK_LOCAL_IP": "127.0.0.1"}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        while True:
            assert process.poll() is None, (folder / "server.log").read_text()
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def as_serverless(allowed=("spark.sql.session.timeZone",)):
    """No open-source server refuses these, so the client raises errors like those of Databricks."""
    from pyspark.sql.connect.conf import RuntimeConf
    from pyspark.sql.connect.dataframe import DataFrame

    def refuse(*_arguments, **_keywords):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] It is not supported on serverless compute.")

    def guarded(usual):
        def method(self, name, *more):
            own = usual.__name__ == "get" and more != (None,)  # PySpark's own questions, which we cannot answer for
            return (usual if own or name in allowed else refuse)(self, name, *more)

        return method

    with pytest.MonkeyPatch.context() as patch:
        for name in "persist", "cache", "unpersist", "checkpoint", "localCheckpoint":
            patch.setattr(DataFrame, name, refuse)
        for name in "get", "set", "unset":
            patch.setattr(RuntimeConf, name, guarded(getattr(RuntimeConf, name)))
        yield
