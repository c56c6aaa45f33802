"""Settings that last for a while."""

from contextlib import ExitStack

from intertx_spark.cluster.reading_settings import quick_batches
from intertx_spark.sql.settings import by_default, with_setting

NAME = "spark.sql.execution.arrow.maxRecordsPerBatch"


def test_runs_that_overlap_in_any_order_leave_no_setting(spark):
    first, second = ExitStack(), ExitStack()
    first.enter_context(by_default(spark, {NAME: "1"}))
    second.enter_context(by_default(spark, {NAME: "2"}))
    first.close()
    assert spark.conf.get(NAME) == "2"
    second.close()
    assert spark.conf.get(NAME, None) is None


def test_a_default_yields_to_the_callers_own_value(spark):
    spark.conf.set(NAME, "7")
    try:
        with by_default(spark, {NAME: "1"}):
            assert spark.conf.get(NAME) == "7"
            with with_setting(spark, NAME, "3"):
                assert spark.conf.get(NAME) == "3"
        assert spark.conf.get(NAME) == "7"
    finally:
        spark.conf.unset(NAME)


def test_the_limit_in_bytes_stays_if_the_caller_chose_the_rows_of_a_batch(spark):
    limit = "spark.sql.execution.arrow.maxBytesPerBatch"
    with quick_batches(spark.range(1)):
        assert spark.conf.get(limit, None) is not None
    with with_setting(spark, NAME, "-1"), quick_batches(spark.range(1)):
        assert spark.conf.get(limit, None) is None
