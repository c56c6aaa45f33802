"""Tests against real servers, such as: scripts/setup python -m scripts.services.hdfs pytest tests/services"""

import os
import uuid

import pytest

from intertx_spark.fs.paths import location

_FILES = {
    "hdfs": ["test_file_system.py", "test_hdfs.py"],
    "s3": ["test_file_system.py", "test_s3.py"],
    "yarn": ["test_yarn.py"],
}
_WANTED = _FILES.get(os.environ.get("INTERTX_SERVICE"), [])
collect_ignore = [name for names in _FILES.values() for name in names if name not in _WANTED]


@pytest.fixture
def folder(spark):
    """A new place on the service, which the user may write to."""
    return location(f"{os.environ['INTERTX_SERVICE_URI']}/{uuid.uuid4().hex}", spark)
