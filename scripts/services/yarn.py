"""Hadoop's mini YARN cluster over its mini DFS. Its one node has a Python with no packages, and enforces memory."""

import os
import venv
from pathlib import Path

from scripts.services import hdfs
from scripts.services.running import QUICK_JVM, java, run_against, write_site
from scripts.standalone import HOST, SPARK_HOME, spark_environment


def _spark_defaults() -> dict[str, str]:
    """What a cluster's administrator would set. How to run intertx is left to the command."""
    return {
        "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
        "spark.ui.enabled": "false",
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": HOST,
        "spark.executorEnv.SPARK_LOCAL_IP": HOST,
        "spark.executor.instances": "1",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.defaultJavaOptions": QUICK_JVM,
        "spark.executor.defaultJavaOptions": QUICK_JVM,
    }


def start(folder: Path) -> dict[str, str]:
    variables = hdfs.start(folder)
    venv.create(folder / "bare-python", symlinks=True)
    (folder / "home").mkdir()
    settings = {
        "fs.defaultFS": variables["INTERTX_SERVICE_URI"].removesuffix(f"/user/{hdfs.USER}"),
        "yarn.resourcemanager.bind-host": HOST,
        "yarn.nodemanager.bind-host": HOST,
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": "100",
        "yarn.minicluster.yarn.nodemanager.resource.memory-mb": "12288",
        "yarn.minicluster.control-resource-monitoring": "true",
        "yarn.nodemanager.pmem-check-enabled": "true",
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.nodemanager.user-home-dir": str(folder / "home"),
        "yarn.nodemanager.env-whitelist": "LANG",
        "yarn.nodemanager.admin-env": f"JAVA_HOME={java().parents[1]},PATH={folder}/bare-python/bin:/usr/bin:/bin",
    }
    yarn = hdfs.hadoop_jvm(folder).jvm.org.apache.hadoop.yarn
    cluster = yarn.server.MiniYARNCluster("intertx", 1, 1, 1)
    cluster.init(hdfs.configured(yarn.conf.YarnConfiguration(), settings))
    cluster.start()
    if not cluster.waitForNodeManagersToConnect(60_000):
        raise SystemExit("YARN's node did not start.")
    addresses = [f"yarn.resourcemanager.{name}" for name in ("address", "scheduler.address", "webapp.address")]
    write_site(folder, "yarn", {name: cluster.getConfig().get(name) for name in addresses})
    defaults = "".join(f"{name} {value}\n" for name, value in _spark_defaults().items())
    (folder / "conf" / "spark-defaults.conf").write_text(defaults)
    logs = cluster.getNodeManager(0).getConfig().get("yarn.nodemanager.log-dirs")
    return variables | spark_environment() | {"SPARK_CONF_DIR": str(folder / "conf"), "INTERTX_YARN_LOGS": logs}


if __name__ == "__main__":
    for name in ("PYTHONPATH", "PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"):
        os.environ.pop(name, None)  # containers inherit the node's variables, and must have only the archive
    run_against("yarn", start)
