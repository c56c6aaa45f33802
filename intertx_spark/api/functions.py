"""The Python interface: `mine`, `inspect`, `load` and `compare`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_type

from intertx_spark.api.model import Model, Tables
from intertx_spark.cache import never_compiled
from intertx_spark.cluster import loading
from intertx_spark.cluster.backends import resources_of
from intertx_spark.cluster.frames import frame_of
from intertx_spark.cluster.resources import SparkResources
from intertx_spark.errors import IntertxError
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.inspection import inspect_loaded
from intertx_spark.mining.itemsets.params import Progress
from intertx_spark.mining.miner import MiningSpec, mine_loaded, nothing_found
from intertx_spark.model.applying import Applier
from intertx_spark.model.comparing.comparison import Comparison
from intertx_spark.model.comparing.runs import Run
from intertx_spark.model.table_sources import EncodedTable, saved_tables
from intertx_spark.model.tables import TableDecoder, labelled
from intertx_spark.options import Options
from intertx_spark.options.checks import check_threshold
from intertx_spark.options.signatures import takes_options
from intertx_spark.prepare.labels import check_label, commonest_labels, parsed_once
from intertx_spark.prepare.merged_files import merged_files_notes
from intertx_spark.prepare.region import allowed_offsets
from intertx_spark.prepare.rows import PreparedInput, as_dates, prepare
from intertx_spark.prepare.time_column import day_in_where
from intertx_spark.readers.hierarchy_table import read_hierarchy
from intertx_spark.storage.folders import MODEL_TABLES, open_result
from intertx_spark.storage.manifest import FORMAT_VERSION
from intertx_spark.version import __version__


def _session(source: Any, spark: SparkSession | None) -> SparkSession:
    if type(source).__module__.startswith("pyspark.pandas"):
        raise IntertxError("The input is a pandas-on-Spark DataFrame. Pass its to_spark().")
    if type(source).__module__.startswith("pyspark.sql"):
        spark = getattr(source, "sparkSession", spark)
    return spark or SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def _spec(spark: SparkSession, prepared: PreparedInput, links: pa.Table | None) -> MiningSpec:
    options = prepared.options
    window, hierarchy = Window.of(options), None
    if options.region:
        window = replace(window, region=allowed_offsets(spark, options))
    if links is not None:
        hierarchy = Hierarchy(links, options.level, options.under)
    if options.label:
        check_label(prepared)
    # A hierarchy holds text, so integer items are mined as text. They become integers again if all ancestors are.
    through_text = hierarchy is not None and pa.types.is_integer(to_arrow_type(prepared.row_items.item_type))
    text_items, in_where = prepared.table.text_items or through_text, partial(day_in_where, prepared.table.facts)
    return MiningSpec(options, window, hierarchy, text_items, day_in_where=in_where)


def _load(
    resources: SparkResources, source: Any, given: Options
) -> tuple[PreparedInput, MiningSpec, LoadedInput | None, pa.Table | None]:
    """Also returns the labels of a product list. If it has them, the input needs no such column."""
    spark = resources.spark
    links, labels = read_hierarchy(spark, given)
    prepared = prepare(spark, source, given if labels is None else replace(given, label=None), dates_later=True)
    spec = _spec(spark, prepared, links)
    if prepared.options.label and prepared.table.facts["format"] in ("csv", "json"):
        prepared = parsed_once(prepared, resources.keep)
    loaded = loading.load(prepared, len(spec.window), resources)
    if loaded and (dated := as_dates(prepared, loaded.input_stats)):
        prepared, spec, loaded = dated, _spec(spark, dated, links), loading.load(dated, len(spec.window), resources)
    spec = spec if labels is None else replace(spec, options=replace(spec.options, label=given.label))
    return prepared, spec, loaded, labels


def _learned_tables(
    prepared: PreparedInput, spec: MiningSpec, items: pa.Array, labels: pa.Table | None
) -> dict[str, pa.Table]:
    learned = {"hierarchy": spec.hierarchy.links} if spec.hierarchy else {}
    if spec.options.label:
        learned["labels"] = commonest_labels(prepared, items) if labels is None else labels
        if spec.hierarchy and spec.hierarchy.is_product_list:
            learned["labels"] = spec.hierarchy.labels_of(items, learned["labels"])
    return learned


def _with_notes_on_readings(
    facts: dict[str, Any], prepared: PreparedInput, on_readings: Sequence[str]
) -> dict[str, Any]:
    if not facts["rows"]:
        return facts
    options = prepared.options
    notes = [*on_readings, *merged_files_notes(prepared.table.frame, options)]
    return facts | {"notes": [*notes, *facts["notes"]]}


@takes_options(Options)
def mine(
    source: Any = None, *, spark: SparkSession | None = None, progress: Progress | None = None, **options: Any
) -> Model:
    """Find frequent itemsets and the rules that they make.

    Say where the items are (`items`, or `categories`, `flags`, `bins` or `changes`), and give one of `min_support`,
    `min_count` and `top_k`. For rules across time, add `time` and `maxspan`. An option that is None has its default.

    Parameters
    ----------
    source : Spark DataFrame, pandas DataFrame, path or list of paths
        The rows. Leave it out if the option `table` names them.
    spark : SparkSession, optional
        By default the source's session, or the active one.
    progress : callable, optional
        Called with a line of text at each stage.

    Returns
    -------
    Model
        Its `rules` and `itemsets` are Spark DataFrames.

    Raises
    ------
    IntertxError
        If an option or the input is not valid. A null time, place, series or basket is an error. A null or blank
        item is not: it is left out.

    Examples
    --------
    >>> import pandas as pd
    >>> import intertx_spark as itx
    >>> log = pd.DataFrame({"day": range(9), "sky": ["cloud", "rain", "sun"] * 3})
    >>> model = itx.mine(log, time="day", items="sky", maxspan=1, min_count=3)
    >>> model.rules.select("rule", "confidence", "lift").orderBy("rule").show()
    +-----------------+----------+----+
    |             rule|confidence|lift|
    +-----------------+----------+----+
    |cloud@0 => rain@1|       1.0| 3.0|
    |  rain@0 => sun@1|       1.0| 3.0|
    +-----------------+----------+----+
    """
    started, given = time.perf_counter(), Options.parse(options)
    check_threshold(given)
    spark = _session(source, spark)
    with resources_of(spark) as resources, resources.running(progress, given.scratch) as announce:
        note = ". This first run also compiles the kernels" if never_compiled() else ""
        announce(f"Reading the input{note}")
        with resources_of(spark) as training:
            prepared, spec, loaded, labels = _load(training, source, given)
            item_type = to_arrow_type(prepared.row_items.item_type)
            result = mine_loaded(loaded, spec, announce) if loaded else nothing_found(spec, item_type)
            notes = loaded.notes if loaded else ()
            learned = _learned_tables(prepared, spec, result.dictionary.item, labels)
            del loaded
        summary = {
            "format_version": FORMAT_VERSION,
            "intertx_version": __version__,
            "options": spec.options.recorded(),
            **prepared.learned(),
            **_with_notes_on_readings(result.summary, prepared, notes),
        }
        if spec.hierarchy or not pa.types.is_integer(item_type):
            item_type = result.dictionary.item.type
        decoder = TableDecoder(labelled(result.dictionary, learned.get("labels")), spec.options, item_type)
        tables: Tables = {name: EncodedTable(name, decoder, getattr(result, name)) for name in MODEL_TABLES}
        if prepared.held_out:
            announce("Reading the held-out data")
            applier = Applier(spark, summary, tables["rules"], learned)
            tables["rules"], summary = applier.evaluate_prepared(prepared.held_out, announce, check_overlap=False)
    return Model(spark, summary | {"seconds": round(time.perf_counter() - started, 3)}, tables, learned)


@takes_options(Options)
def inspect(
    source: Any = None, *, spark: SparkSession | None = None, progress: Progress | None = None, **options: Any
) -> dict[str, Any]:
    """Show how `mine` would read the input, and how many items and pairs some thresholds would make frequent.

    It takes the options of `mine`, and needs no threshold.

    Parameters
    ----------
    source : Spark DataFrame, pandas DataFrame, path or list of paths
        The rows. Leave it out if the option `table` names them.
    spark : SparkSession, optional
        By default the source's session, or the active one.
    progress : callable, optional
        Called with a line of text at each stage.

    Returns
    -------
    dict
        `input` says how the columns were read. `rows`, `transactions`, `empty_transactions` and `items` are counts.
        `examples` has the first transactions, `commonest` the most frequent items, and `notes` remarks on the data.
        Each entry of `thresholds` has a `min_support`, the equal `min_count`, and the frequent `items` and `pairs`.

    Examples
    --------
    >>> import pandas as pd
    >>> import intertx_spark as itx
    >>> log = pd.DataFrame({"day": range(9), "sky": ["cloud", "rain", "sun"] * 3})
    >>> facts = itx.inspect(log, time="day", items="sky", maxspan=1)
    >>> facts["transactions"], facts["thresholds"][0]
    (9, {'min_support': 0.2, 'min_count': 2, 'items': 3, 'pairs': 3})
    """
    given, spark = Options.parse(options), _session(source, spark)
    with resources_of(spark) as resources, resources.running(progress, given.scratch) as announce:
        announce("Reading the input")
        prepared, spec, loaded, _ = _load(resources, source, given)
        facts = inspect_loaded(loaded, spec, announce)
        return prepared.learned() | _with_notes_on_readings(facts, prepared, loaded.notes if loaded else ())


def load(path: str | PathLike[str], spark: SparkSession | None = None) -> Model:
    """Open a model that `Model.save` or `intertx mine` wrote.

    If a save to that folder was interrupted, this gives the complete old model or the complete new one.

    Parameters
    ----------
    path : str or path
        The folder, on the local disk or on any file system that Spark can reach.
    spark : SparkSession, optional
        By default the active session.

    Returns
    -------
    Model

    Examples
    --------
    With the `model` of the example in `Model`:

    >>> model.save("sky-rules", overwrite=True)
    >>> itx.load("sky-rules").rules.count()
    2
    """
    spark = _session(None, spark)
    saved = open_result(str(path), spark)
    return Model(spark, saved.summary, *saved_tables(saved))


def compare(
    old: Model | str | PathLike[str], new: Model | str | PathLike[str], spark: SparkSession | None = None
) -> DataFrame:
    """Say which rules changed between two runs by more than sampling noise explains.

    Parameters
    ----------
    old, new : Model, str or path
        Each is a model, or the folder of a saved one.
    spark : SparkSession, optional
        By default a model's session, or the active one.

    Returns
    -------
    DataFrame
        A row for each rule of either run.

    Columns
    -------
    rule, antecedent, consequent, lead
        As in `Model.rules`, from the new run if it has the rule.
    change : string
        `stronger` or `weaker` if the confidence clearly moved. `new` or `gone` if one run lacks the rule, and in the
        other it is clearly above all the thresholds of the first. Otherwise `steady`.
    z : double
        The change in standard errors, negative for a fall. It is null if one run did not look for the rule.
    old_freq, new_freq, old_antecedent_freq, new_antecedent_freq : bigint
        Each run's counts, or null if it lacks the rule.
    old_support, new_support, old_confidence, new_confidence, old_lift, new_lift : double
        Likewise.
    old_consequent_support, new_consequent_support, old_baseline, new_baseline : double
        Likewise.

    Raises
    ------
    IntertxError
        If items or steps mean different things in the two runs.

    Examples
    --------
    >>> import pandas as pd
    >>> import intertx_spark as itx
    >>> def mined(cycle):
    ...     log = pd.DataFrame({"day": range(900), "sky": cycle * 300})
    ...     return itx.mine(log, time="day", items="sky", maxspan=1, min_count=10, antecedent="cloud")
    >>> changes = itx.compare(mined(["cloud", "rain", "sun"]), mined(["cloud", "snow", "sun"]))
    >>> changes.select("rule", "change").orderBy("rule").collect()
    [Row(rule='cloud@0 => rain@1', change='gone'), Row(rule='cloud@0 => snow@1', change='new')]
    """
    for name, given in ("old", old), ("new", new):
        if not isinstance(given, Model | str | PathLike):
            raise IntertxError(f"{name} must be a model or the folder of a saved one, but is a {type(given).__name__}.")
    spark = _session(None, spark or next((each._spark for each in (new, old) if isinstance(each, Model)), None))
    models = [each if isinstance(each, Model) else load(each, spark) for each in (old, new)]
    comparison = Comparison(*(Run(model.summary, model._tables, model._learned) for model in models))
    decoder = comparison.decoder
    return frame_of(resources_of(spark), comparison.rows(), decoder, decoder.schema)
