"""`intertx report`."""

from functools import partial

import click

from intertx_spark.cli.runtime.session import session_for
from intertx_spark.cli.terminal import Terminal
from intertx_spark.fs.paths import location


@click.command(no_args_is_help=True)
@click.argument("folder", metavar="DIR")
@click.option("--output", "-o", metavar="FILE", help="Where to write it. Default: DIR/report.html.")
@click.option("--overwrite", is_flag=True, help="Replace a file other than the result's own report.")
def report(folder: str, output: str | None, overwrite: bool) -> None:
    """Write the HTML report of a saved result again."""
    from intertx_spark.report import REPORT, render
    from intertx_spark.report.replacing import is_report_of, replace_report
    from intertx_spark.storage.folders import open_result
    from intertx_spark.storage.single_files import check_file, replacing

    with session_for("intertx report", folder, output) as spark:
        saved = open_result(folder, spark)
        file = saved.location / REPORT if output is None else location(output, spark)
        own = is_report_of(saved, file)
        check_file(file, saved, overwrite or own)
        labels = saved.whole("labels") if "labels" in saved.tables else None
        content = render(saved.summary, partial(saved.pages, "rules"), labels)
        if own:
            replace_report(saved, content, overwrite)
        else:
            with replacing(file) as stream:
                stream.write(content)
        Terminal().line(str(file), label="Report ")
