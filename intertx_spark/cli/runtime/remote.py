"""A command's session on a Spark Connect server."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.fs.credentials import redact
from intertx_spark.stopping import if_stopped

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_FIRST_ATTEMPTS = 4  # some four seconds


def _connected(url: object) -> Any:
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    if not (isinstance(url, str) and url.startswith("sc://")):
        raise IntertxError(f"remote is {redact(repr(url))}. Give a Spark Connect URL, such as sc://host:15002.")
    try:
        from pyspark.sql.connect.client.retries import DefaultPolicy

        session: Any = SparkSession.builder.remote(url).getOrCreate()
    except ImportError as error:
        raise IntertxError(f"remote needs Spark Connect's client: pip install 'pyspark[connect]>=4'. {error}") from None
    except ValueError:
        raise IntertxError(f"remote is {redact(url)}, which is no valid URL. Write sc://host:port/;token=...") from None
    # The client would keep trying a wrong address for ten minutes, which suits only a server that has answered before.
    usual = session.client.get_retry_policies()
    session.client.set_retry_policies([DefaultPolicy(max_retries=_FIRST_ATTEMPTS)])
    try:
        session.version  # noqa: B018
    except PySparkException as error:
        session.release_session_on_close = False
        session.stop()
        reason = redact(str(error.__cause__ or error))
        raise RunFailure(f"The Spark Connect server at {redact(url)} does not answer: {reason}") from None
    session.client.set_retry_policies(usual)
    return session


@contextmanager
def remote_session(url: object) -> Iterator["SparkSession"]:
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    def stop() -> None:
        with suppress(PySparkException):
            session.stop()

    with ExitStack() as cleanup:
        # PySpark logs the errors that it also raises.
        cleanup.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        callers, session = SparkSession.getActiveSession(), _connected(url)
        if session is not callers:
            cleanup.callback(stop)
            cleanup.enter_context(if_stopped(session.interruptAll))
        yield session
