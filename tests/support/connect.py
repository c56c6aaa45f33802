"""A Spark Connect client that is refused what serverless Spark refuses."""

from contextlib import contextmanager

import pytest
from pyspark.errors import AnalysisException


@contextmanager
def as_serverless(allowed=("spark.sql.session.timeZone",)):
    """No open-source server refuses these, so the client raises errors like those of Databricks."""
    from pyspark.sql.connect.conf import RuntimeConf
    from pyspark.sql.connect.dataframe import DataFrame

    def refuse(*_arguments, **_keywords):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] It is not supported on serverless compute.")

    def guarded(usual):
        def method(self, name, *more):
            own = usual.__name__ == "get" and more != (None,)  # PySpark's own questions, which we cannot answer for
            return (usual if own or name in allowed else refuse)(self, name, *more)

        return method

    with pytest.MonkeyPatch.context() as patch:
        for name in "persist", "cache", "unpersist", "checkpoint", "localCheckpoint":
            patch.setattr(DataFrame, name, refuse)
        for name in "get", "set", "unset":
            patch.setattr(RuntimeConf, name, guarded(getattr(RuntimeConf, name)))
        yield
