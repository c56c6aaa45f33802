"""A Spark Connect server on loopback, for the tests and the benchmark."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyspark

ROOT = Path(__file__).parents[1]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(folder: Path, settings: dict[str, Any], hidden: Path | None = None) -> Iterator[str]:
    """Gives the URL. The server works in `folder`, and has an empty folder of its own in place of `hidden`."""
    port, home = free_port(), Path(pyspark.__file__).parent
    settings = settings | {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command: list[str | Path] = [
        home / "bin/spark-submit",
        "--class",
        "org.apache.spark.sql.connect.service.SparkConnectServer",
    ]
    command += [*(f"--conf={name}={value}" for name, value in settings.items()), "spark-internal"]
    if hidden:
        command = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden, *command]
    variables = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    with (folder / "server.log").open("wb") as log:
        environment = os.environ | variables | {"SPARK_LOCAL_IP": "127.0.0.1"}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        while True:
            if process.poll() is not None:
                raise RuntimeError((folder / "server.log").read_text())
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
