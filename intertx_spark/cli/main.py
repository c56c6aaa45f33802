"""Lists the commands, and turns failures into messages and exit statuses."""

from collections.abc import Sequence

import click

from intertx_spark import __version__
from intertx_spark.cli.commands.compare import compare
from intertx_spark.cli.commands.demo import demo
from intertx_spark.cli.commands.evaluate import evaluate
from intertx_spark.cli.commands.explain import explain
from intertx_spark.cli.commands.generate import generate
from intertx_spark.cli.commands.inspect import inspect
from intertx_spark.cli.commands.mine import mine
from intertx_spark.cli.commands.predict import predict
from intertx_spark.cli.commands.report import report
from intertx_spark.cli.commands.show import show
from intertx_spark.cli.flags import remote_flag
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.fs.credentials import redact
from intertx_spark.storage.lock import announce_wait

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def _with_remote(command: click.Command) -> click.Command:
    command.params.append(remote_flag())
    return command


@click.group(
    commands=[*map(_with_remote, [mine, inspect, evaluate, explain, predict, show, compare, report, demo, generate])],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="intertx")
def intertx() -> None:
    """Finds what follows what, and after how long. Try `intertx demo` first."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    terminal = Terminal(stderr=True)
    announcing = announce_wait.set(terminal.line)
    try:
        return intertx.main(argv, prog_name="intertx", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except IntertxError as error:
        terminal.error(str(error))
        return BAD_INPUT
    except (RunFailure, OSError) as error:
        terminal.error(redact(str(error)))
        return FAILED
    except MemoryError as error:
        terminal.error(f"The driver's Python ran out of memory. {error}")
        return FAILED
    except click.Abort:
        terminal.line("Interrupted.")
        return INTERRUPTED
    finally:
        announce_wait.reset(announcing)
