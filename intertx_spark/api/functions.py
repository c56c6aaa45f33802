"""The Python interface: `mine`, `inspect` and `load`."""

import time
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import to_arrow_type

from intertx_spark import __version__
from intertx_spark.api.model import Model
from intertx_spark.cluster import loading
from intertx_spark.cluster.resources import SparkResources, named_jobs
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.jit import never_compiled
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.inspection import inspect_loaded
from intertx_spark.mining.itemsets.params import Progress
from intertx_spark.mining.miner import MiningSpec, mine_loaded, nothing_found
from intertx_spark.mining.result import MiningResult
from intertx_spark.model.applying import Applier
from intertx_spark.model.table_sources import EncodedTable, SavedTable
from intertx_spark.model.tables import TableDecoder, labelled
from intertx_spark.options import Options
from intertx_spark.options.checks import check_threshold
from intertx_spark.prepare.labels import check_label, commonest_labels
from intertx_spark.prepare.region import allowed_offsets
from intertx_spark.prepare.rows import PreparedInput, prepare
from intertx_spark.readers.hierarchy_table import read_links
from intertx_spark.storage import folders

_TABLES = ("itemsets", "rules")


def _session(source: Any, spark: SparkSession | None) -> SparkSession:
    if type(source).__module__.startswith("pyspark.pandas"):
        raise IntertxError("The input is a pandas-on-Spark DataFrame. Pass its to_spark().")
    if type(source).__module__.startswith("pyspark.sql"):
        spark = getattr(source, "sparkSession", spark)
    session = spark or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    if ".connect." in type(session).__module__:
        raise IntertxError("intertx does not run on Spark Connect, which has no RDDs. Use a classic SparkSession.")
    return session


def _job(spark: SparkSession, prepared: PreparedInput) -> MiningSpec:
    options = prepared.options
    window, hierarchy = Window.of(options), None
    if options.region:
        window = replace(window, region=allowed_offsets(spark, options))
    if options.hierarchy is not None:
        hierarchy = Hierarchy(read_links(spark, options.hierarchy), options.level, options.under)
    if options.label:
        check_label(prepared)
    # A hierarchy is text, so integer items pass through text and come back if their ancestors are integers too.
    through_text = hierarchy is not None and pa.types.is_integer(to_arrow_type(prepared.row_items.item_type))
    return MiningSpec(options, window, hierarchy, prepared.table.text_items or through_text)


def _find(spark: SparkSession, prepared: PreparedInput, job: MiningSpec, progress: Progress) -> MiningResult:
    with SparkResources(spark.sparkContext) as resources:
        loaded = loading.load(prepared, len(job.window), resources)
        return (
            mine_loaded(loaded, job, progress)
            if loaded
            else nothing_found(job, to_arrow_type(prepared.row_items.item_type))
        )


def mine(
    source: Any = None,
    *,
    spark: SparkSession | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Model:
    """Find frequent itemsets and rules. docs/options.md lists the options.

    `source` is a Spark or pandas DataFrame, or one or more paths. A null or blank item is no item; a null time,
    place, series or basket is an error. `progress` is called with a line at each stage.
    """
    started, given = time.perf_counter(), Options.parse(options, check=False)
    check_threshold(given)
    spark = _session(source, spark)
    with named_jobs(spark.sparkContext, progress) as announce:
        announce("Reading the input" + never_compiled() * ". This first run also compiles the kernels")
        prepared = prepare(spark, source, given)
        job = _job(spark, prepared)
        result = _find(spark, prepared, job, announce)
        learned = {"hierarchy": job.hierarchy.links} if job.hierarchy else {}
        if job.options.label:
            learned["labels"] = commonest_labels(prepared, result.dictionary.item)
        summary = {
            "format_version": folders.FORMAT_VERSION,
            "intertx_version": __version__,
            "options": job.options.recorded(),
            **prepared.learned(),
            **result.summary,
        }
        item_type = to_arrow_type(prepared.row_items.item_type)
        if job.hierarchy or not pa.types.is_integer(item_type):
            item_type = result.dictionary.item.type
        form = TableDecoder(labelled(result.dictionary, learned.get("labels")), job.options, item_type)
        tables: dict[str, EncodedTable | SavedTable] = {
            name: EncodedTable(name, form, getattr(result, name)) for name in _TABLES
        }
        if prepared.held_out:
            announce("Reading the held-out data")
            applier = Applier(spark, summary, tables["rules"], learned)
            tables["rules"], summary = applier.evaluate_prepared(prepared.held_out, announce, check_overlap=False)
    return Model(spark, summary | {"seconds": round(time.perf_counter() - started, 3)}, tables, learned)


def inspect(
    source: Any = None,
    *,
    spark: SparkSession | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """How `mine` would understand the input, and how many items and pairs some thresholds would make frequent."""
    given, spark = Options.parse(options, check=False), _session(source, spark)
    with named_jobs(spark.sparkContext, progress) as announce, SparkResources(spark.sparkContext) as resources:
        announce("Reading the input")
        prepared = prepare(spark, source, given)
        job = _job(spark, prepared)
        facts = inspect_loaded(loading.load(prepared, len(job.window), resources), job, announce)
    return prepared.learned() | facts


def load(path: str | PathLike[str], spark: SparkSession | None = None) -> Model:
    """Open a saved result. After a replacement that was cut short, it is the old result or the new one, whole."""
    spark = _session(None, spark)
    saved = folders.open_result(str(path), spark)
    learned = {name: saved.whole(name) for name in saved.tables if name not in _TABLES}
    return Model(spark, saved.summary, {name: SavedTable(name, saved) for name in _TABLES}, learned)
