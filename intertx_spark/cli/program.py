"""A command as a process of its own: `intertx`, `python -m intertx_spark`, or a script under spark-submit."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from intertx_spark.cli.runtime.signals import SECONDS_FOR_A_STEP, ended_by_signals, is_submitted
from intertx_spark.stopping import afterwards


def run(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Unlike `main`, it takes over the process's signals and streams."""
    # A scheduler signals spark-submit, which passes nothing on to its Python.
    with ended_by_signals(with_parent=is_submitted()), _stderr_through_the_jvm() if is_submitted() else nullcontext():
        from intertx_spark.cli.main import main  # only now, so that Ctrl-C during the imports shows no traceback

        return main(argv)


@contextmanager
def _stderr_through_the_jvm() -> Iterator[None]:
    """spark-submit copies both of Python's streams to its standard output, which must hold only the result."""
    from py4j.java_gateway import GatewayParameters, JavaGateway
    from py4j.protocol import Py4JError

    port, secret = int(os.environ["PYSPARK_GATEWAY_PORT"]), os.environ["PYSPARK_GATEWAY_SECRET"]
    write = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=secret)).jvm.System.err.write
    (reader, writer), original = os.pipe(), os.dup(2)

    def forward() -> None:
        while content := os.read(reader, 1 << 16):
            with suppress(Py4JError, OSError):  # the JVM is gone, and with it whoever would read this
                write(content, 0, len(content))

    def restore() -> None:
        os.dup2(original, 2)
        forwarding.join(SECONDS_FOR_A_STEP)

    forwarding = threading.Thread(target=forward, name="intertx-stderr", daemon=True)
    forwarding.start()
    os.dup2(writer, 2)
    os.close(writer)
    with afterwards(restore):
        yield
        sys.stderr.flush()
