"""The Python interface: `mine` and `load`."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from os import PathLike
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import to_arrow_type

from intertx_spark import __version__
from intertx_spark.cluster.holdings import Holdings, named_jobs
from intertx_spark.cluster.loading import load as load_rows
from intertx_spark.errors import IntertxError
from intertx_spark.mining.miner import Job, mine_loaded, nothing_found
from intertx_spark.mining.window import Window
from intertx_spark.option_checks import check_threshold
from intertx_spark.options import Options
from intertx_spark.prepare.region import allowed_offsets
from intertx_spark.prepare.rows import prepare
from intertx_spark.prepare.sql import reading_rows
from intertx_spark.results import storage
from intertx_spark.results.model import Model, Sheets
from intertx_spark.results.tables import Form


def _session(source: Any, spark: SparkSession | None) -> SparkSession:
    if type(source).__module__.startswith("pyspark."):
        spark = source.sparkSession
    session = spark or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    if ".connect." in type(session).__module__:
        raise IntertxError("intertx does not run on Spark Connect, which has no RDDs. Use a classic SparkSession.")
    return session


def _recorded(options: Options) -> dict[str, Any]:
    """The options as JSON. A reader's options may hold credentials, so only their names are kept."""
    recorded = {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(options).items()}
    return recorded | {"reader_options": dict.fromkeys(options.reader_options, "***")}


def mine(
    source: Any = None,
    *,
    spark: SparkSession | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Model:
    """Find frequent itemsets and rules. docs/options.md lists the options.

    `source` is a Spark or pandas DataFrame, or one or more paths. It is read once. A null or blank item is no
    item; a null time, place, series or basket is an error. `progress` is called with a line at each stage.
    """
    started, given = time.perf_counter(), Options.parse(options, check=False)
    check_threshold(given)
    spark = _session(source, spark)
    with named_jobs(spark.sparkContext) as name_jobs, Holdings(spark.sparkContext) as holdings:

        def announce(line: str) -> None:
            name_jobs(f"After {line}" if line.startswith("Pass") else line)
            if progress:
                progress(line)

        announce("Reading the input")
        with reading_rows():
            prepared = prepare(spark, source, given)
            window = Window.of(prepared.options)
            if prepared.options.region:
                window = replace(window, region=allowed_offsets(spark, prepared.options))
            job = Job(prepared.options, window, None, prepared.table.text_items)
            loaded = load_rows(prepared.rows(), prepared.clock, len(window), holdings)
            if loaded and loaded.census.faulty:
                raise prepared.explain_fault()
        item_type = to_arrow_type(prepared.item_type)
        findings = mine_loaded(loaded, job, announce) if loaded else nothing_found(job, item_type)
    summary = {
        "format_version": storage.FORMAT_VERSION,
        "intertx_version": __version__,
        "options": _recorded(job.options),
        "input": prepared.table.facts,
        "clock": prepared.clock and prepared.clock.saved(),
        **findings.summary,
        "seconds": round(time.perf_counter() - started, 3),
    }
    form = Form(
        findings.legend, job.options, item_type if pa.types.is_integer(item_type) else findings.legend.item.type
    )
    return Model(spark, summary, Sheets(form, {"itemsets": findings.itemsets, "rules": findings.rules}, {}))


def load(path: str | PathLike[str], spark: SparkSession | None = None) -> Model:
    """Open a saved result. After a replacement that was cut short, it is the old result or the new one, whole."""
    spark = _session(None, spark)
    saved = storage.open_result(str(path), spark)
    return Model(spark, saved.summary, saved)
