"""What the services have in common: jars, clients' settings, and running a command while a server is up."""

import ipaddress
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn
from xml.sax.saxutils import escape

import psutil
import pyspark
from py4j.protocol import Py4JJavaError

from intertx_spark.cli.runtime.java import java_home
from scripts.standalone import HOST, SPARK_HOME

# Starts a server that keeps its files in the folder, and returns the environment variables of its clients.
Start = Callable[[Path], dict[str, str]]
QUICK_JVM = "-XX:TieredStopAtLevel=1"


def java() -> Path:
    return Path(java_home(pyspark.__version__), "bin", "java")


def spark_jar(name: str) -> Path:
    return next(SPARK_HOME.glob(f"jars/{name}-[0-9]*.jar"))


def class_path(coordinates: str, folder: Path) -> str:
    """The jars of `group:artifact:version` and its dependencies. Spark's Ivy fetches them once, into ~/.ivy2."""
    listed = folder / "classpath.txt"
    wanted = ["-dependency", *coordinates.split(":"), "-confs", "default", "-cachepath", str(listed)]
    fetch = subprocess.run([str(java()), "-jar", str(spark_jar("ivy")), *wanted], capture_output=True, text=True)
    if fetch.returncode:
        sys.exit(f"{fetch.stdout[-3000:]}{fetch.stderr}{coordinates} could not be fetched.")
    return listed.read_text().strip()


def write_site(folder: Path, name: str, settings: Mapping[str, str]) -> dict[str, str]:
    """Writes one of Hadoop's XML files, and returns the variable that leads Spark to it."""
    (conf := folder / "conf").mkdir(exist_ok=True)
    lines = [f"<property><name>{key}</name><value>{escape(text)}</value></property>" for key, text in settings.items()]
    (conf / f"{name}-site.xml").write_text("\n".join(["<configuration>", *lines, "</configuration>\n"]))
    return {"HADOOP_CONF_DIR": str(conf)}


def _kill_children() -> None:
    """Ends all that this process started: the server, its containers and the command."""
    children = psutil.Process().children(recursive=True)
    for process in children:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(children, timeout=5)


def _exposed_ports() -> set[str]:
    """The addresses beyond loopback at which a process that this one started is listening."""
    found = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            for local in (each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN):
                if not ipaddress.ip_address(local.ip.removeprefix("::ffff:")).is_loopback:
                    found.add(f"{local.ip}:{local.port}")
    return found


def run_against(name: str, start: Start) -> NoReturn:
    """Runs this program's arguments as a command. These servers trust anyone, so a port beyond loopback ends it."""
    if not sys.argv[1:]:
        sys.exit(f"Usage: scripts/setup python -m scripts.services.{name} COMMAND...  (bash, to look around)")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix=f"intertx-{name}-") as folder, ExitStack() as cleanup:
        cleanup.callback(_kill_children)
        try:
            variables = start(Path(folder)) | {"INTERTX_SERVICE": name, "SPARK_LOCAL_IP": HOST}
        except Py4JJavaError as error:
            sys.exit(str(error))  # now, as its text is in the JVM
        command = subprocess.Popen(sys.argv[1:], env=os.environ | variables)
        while not (exposed := _exposed_ports()):
            with suppress(subprocess.TimeoutExpired):
                sys.exit(command.wait(2))
        sys.exit(f"Stopped, as something listens beyond loopback: {', '.join(sorted(exposed))}")
