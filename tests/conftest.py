import os
import sys

import pytest

# With this variable set, the tests run over Spark Connect. .ci/run lists those that can.
OVER_CONNECT = bool(os.environ.get("INTERTX_TEST_CONNECT"))
os.environ.setdefault("INTERTX_CLASS_ARCHIVE", "0")  # its writer would outlive the test that starts it
collect_ignore = [] if OVER_CONNECT else ["connect"]


@pytest.fixture(scope="session")
def spark_settings(tmp_path_factory):
    """With an unusual time zone, which must not change any result."""
    return {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/Los_Angeles",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }


@pytest.fixture(scope="session")
def unshared(tmp_path_factory):
    """A folder in which the Connect server and its client do not see each other's files."""
    return tmp_path_factory.mktemp("unshared")


@pytest.fixture(scope="session")
def remote(tmp_path_factory, spark_settings, unshared):
    from scripts.connect_server import server

    with server(tmp_path_factory.mktemp("server"), spark_settings, hidden=unshared) as url:
        yield url


@pytest.fixture(scope="session")
def spark(request, spark_settings):
    """One Spark for all tests."""
    from pyspark.sql import SparkSession

    if OVER_CONNECT:
        session = SparkSession.builder.remote(request.getfixturevalue("remote")).getOrCreate()
    else:
        os.environ["PYSPARK_PYTHON"] = sys.executable
        session = SparkSession.builder.config(map=spark_settings).getOrCreate()
        session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
