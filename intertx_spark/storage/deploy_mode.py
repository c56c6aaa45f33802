"""Refuses an output that would vanish with the driver's container."""

import os

from intertx_spark.errors import IntertxError
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.locations import Location


def check_outlives_driver(output: Location) -> None:
    if isinstance(output, LocalLocation) and _in_cluster_deploy_mode():
        raise IntertxError(
            f"The output {output} is a local path. In cluster deploy mode that is in the driver's container, and "
            "vanishes with it. Give a URI on the cluster's storage, such as hdfs:///user/NAME/out or s3a://BUCKET/out."
        )


def _in_cluster_deploy_mode() -> bool:
    """Asks the JVM that started this Python, since a command that only reads results may have no session."""
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        return False
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()
    conf = SparkConf()
    # Kubernetes starts the driver by a second spark-submit, in client mode, inside its pod.
    return conf.get("spark.submit.deployMode") == "cluster" or conf.get("spark.kubernetes.submitInDriver") == "true"
