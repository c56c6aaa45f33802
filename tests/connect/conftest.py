import uuid

import pandas as pd
import pytest

from intertx_spark.fs.server import server_location


@pytest.fixture
def log():
    hours = pd.date_range("2024-03-09", periods=90, freq="h", tz="UTC")
    events = {"ts": hours, "event": ["fan", "heat", "trip"] * 30}
    return pd.concat([pd.DataFrame(events).assign(host=host) for host in "ab"], ignore_index=True)


@pytest.fixture
def options():
    return {"time": "ts", "step": "1h", "series": "host", "items": "event", "maxspan": 1, "min_count": 50}


@pytest.fixture
def apart(spark, unshared):
    """One path as the client's folder and as the server's, which are not the same."""
    (here := unshared / uuid.uuid4().hex).mkdir()
    there = server_location(str(here), spark)
    assert not there.exists()
    return here, there


@pytest.fixture(autouse=True)
def _over_connect(spark):
    """A test that mines a pandas frame would otherwise start classic Spark, if it ran first."""
