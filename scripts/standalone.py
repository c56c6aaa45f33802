"""A standalone Spark master and two workers on loopback, as bare as a cluster's machines.

The workers' Python has no packages at all, and their home folder cannot be written to.
"""

import json
import os
import socket
import subprocess
import sys
import time
import venv
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark

FOLDER = Path(__file__).resolve().parents[1] / "build" / "cluster"
SPARK_HOME = Path(pyspark.__file__).parent
HOST = "127.0.0.1"
_START_SECONDS = 90


def spark_environment() -> dict[str, str]:
    # pip's Spark lacks the file by which a worker's launcher tells its Scala version.
    scala = next(SPARK_HOME.glob("jars/spark-core_*.jar")).name.split("_")[1].split("-")[0]
    return {"SPARK_HOME": str(SPARK_HOME), "SPARK_SCALA_VERSION": scala, "SPARK_LOCAL_IP": HOST}


def _free_port() -> str:
    with socket.create_server((HOST, 0)) as server:
        return str(server.getsockname()[1])


def _launch(folder: Path, name: str, role: str, *arguments: str) -> None:
    (folder / name / "tmp").mkdir(parents=True, exist_ok=True)
    environment = spark_environment() | {
        "PATH": f"{folder / 'bare-python' / 'bin'}:/usr/bin:/bin",
        "JAVA_HOME": os.environ["JAVA_HOME"],
        "HOME": "/dev/null",  # not even root can write there
        "TMPDIR": str(folder / name / "tmp"),
        "SPARK_LOCAL_DIRS": str(folder / name / "tmp"),
        "SPARK_DAEMON_MEMORY": "512m",
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
    }
    command: list[str | Path] = [
        SPARK_HOME / "bin/spark-class",
        f"org.apache.spark.deploy.{role.lower()}.{role}",
        "--host",
        HOST,
    ]
    with (folder / f"{name}.log").open("w") as log:
        started = subprocess.Popen(
            [*command, "--webui-port", _free_port(), *arguments],
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (folder / f"{name}.pid").write_text(json.dumps([started.pid, psutil.Process(started.pid).create_time()]))


def _wait_for(folder: Path, text: str, times: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while (folder / "master.log").read_text().count(text) < times:
        if time.monotonic() > deadline:
            stop(folder)
            sys.exit(f"The cluster did not start. Its logs are in {folder}.")
        time.sleep(0.2)


def kill(pid_file: Path) -> None:
    """A daemon and all that it started, as when its machine dies. The start time guards against a reused id."""
    pid, created = json.loads(pid_file.read_text())
    with suppress(psutil.NoSuchProcess):
        daemon = psutil.Process(pid)
        for process in [daemon, *daemon.children(recursive=True)] if abs(daemon.create_time() - created) < 2 else []:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    pid_file.unlink()


def stop(folder: Path) -> None:
    for pid_file in folder.glob("*.pid"):
        kill(pid_file)


def start(folder: Path) -> str:
    """Returns the master's URL."""
    stop(folder)
    venv.create(folder / "bare-python", symlinks=True)
    port = _free_port()
    url = f"spark://{HOST}:{port}"
    _launch(folder, "master", "Master", "--port", port)
    _wait_for(folder, "ALIVE", 1)
    for name in ("worker-1", "worker-2"):
        _launch(
            folder, name, "Worker", "--cores", "1", "--memory", "2g", "--work-dir", str(folder / name / "work"), url
        )
    _wait_for(folder, "Registering worker", 2)
    return url


if __name__ == "__main__":
    if sys.argv[1:] == ["start"]:
        print(start(FOLDER))
    elif sys.argv[1:] == ["stop"]:
        stop(FOLDER)
    else:
        sys.exit("Usage: scripts/cluster start|stop. `start` prints the master's URL.")
