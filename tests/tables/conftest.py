"""Real Delta and Iceberg tables. They need jars, so they run only with INTERTX_TEST_TABLES set: `.ci/run tables`."""

import os
from pathlib import Path

import pyspark
import pytest

collect_ignore_glob = [] if os.environ.get("INTERTX_TEST_TABLES") else ["test_*.py"]
ICEBERG_SQL = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
PACKAGES = {
    "3.5": {
        "delta": "io.delta:delta-spark_2.12:3.3.2",
        "iceberg": "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1",
    },
    "4.3": {"delta": "io.delta:delta-spark_4.3_2.13:4.5.0"},
}


def packages():
    return PACKAGES[".".join(pyspark.__version__.split(".")[:2])]


@pytest.fixture(scope="session")
def spark_settings(spark_settings, tmp_path_factory):
    settings = spark_settings | {
        "spark.jars.packages": ",".join(packages().values()),
        "spark.jars.ivySettings": str(Path(__file__).with_name("ivy.xml")),
        # These serve only Unity Catalog.
        "spark.jars.excludes": "io.unitycatalog:unitycatalog-client,io.unitycatalog:unitycatalog-hadoop",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    if "iceberg" not in packages():
        return settings
    return settings | {
        "spark.sql.extensions": f"{settings['spark.sql.extensions']},{ICEBERG_SQL}",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": str(tmp_path_factory.mktemp("iceberg")),
    }


@pytest.fixture(scope="session", params=["delta", "iceberg"])
def kind(request):
    if request.param not in packages():
        pytest.skip("Iceberg has no runtime for this Spark")
    return request.param
