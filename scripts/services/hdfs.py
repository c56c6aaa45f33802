"""Hadoop's mini DFS cluster, with permissions on. The command runs as an ordinary user, who owns /user/alice."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

from scripts.services.running import QUICK_JVM, class_path, java, run_against, write_site

JARS = [
    "org.apache.hadoop:hadoop-client-minicluster:3.5.0",
    # The mini YARN cluster uses these without declaring them.
    "org.junit.jupiter:junit-jupiter-api:5.13.3",
    "ch.qos.reload4j:reload4j:1.2.22",
    "org.bouncycastle:bcpkix-jdk18on:1.78.1",
]
USER = "alice"


@cache
def hadoop_jvm(folder: Path) -> JavaGateway:
    """A JVM with Hadoop's servers on its class path. Driving it from here needs no Java compiler."""
    port, token = launch_gateway(
        classpath=os.pathsep.join(class_path(each, folder) for each in JARS),
        java_path=str(java()),
        javaopts=["-Xmx1g", QUICK_JVM, "--add-opens=java.base/java.lang=ALL-UNNAMED", f"-Djava.io.tmpdir={folder}"],
        cwd=folder,
        die_on_exit=True,
        enable_auth=True,
    )
    # Py4J would try to free its objects in a JVM that has been killed.
    parameters = GatewayParameters(port=port, auth_token=token, enable_memory_management=False)
    return JavaGateway(gateway_parameters=parameters)


def configured(conf: Any, settings: dict[str, str]) -> Any:
    for name, value in settings.items():
        conf.set(name, value)
    return conf


def start(folder: Path) -> dict[str, str]:
    os.environ.pop("HADOOP_USER_NAME", None)  # whoever starts the servers is their superuser
    hadoop = hadoop_jvm(folder).jvm.org.apache.hadoop
    settings = {"hdfs.minidfs.basedir": str(folder / "dfs"), "dfs.permissions.enabled": "true"}
    cluster = hadoop.hdfs.MiniDFSCluster.Builder(configured(hadoop.hdfs.HdfsConfiguration(), settings)).build()
    system, home = cluster.getFileSystem(), hadoop.fs.Path(f"/user/{USER}")
    system.mkdirs(home)
    system.setOwner(home, USER, USER)
    write_site(folder, "hdfs", {"dfs.replication": "1"})
    return write_site(folder, "core", {"fs.defaultFS": system.getUri().toString()}) | {
        "HADOOP_USER_NAME": USER,
        "INTERTX_SERVICE_URI": system.makeQualified(home).toString(),
    }


if __name__ == "__main__":
    run_against("hdfs", start)
