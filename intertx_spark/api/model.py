"""`Model`, which `mine` and `load` return."""

import warnings
import weakref
from contextlib import AbstractContextManager
from datetime import date
from functools import partial
from os import PathLike
from threading import Thread
from typing import Any, Self

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.cluster.backends import resources_of
from intertx_spark.cluster.frames import frame_of
from intertx_spark.cluster.resources import Announce, SparkResources
from intertx_spark.fs.local import LocalLocation
from intertx_spark.fs.paths import location
from intertx_spark.mining.itemsets.params import Progress
from intertx_spark.model.applying import Applier
from intertx_spark.model.explaining import explain
from intertx_spark.model.flat_rules import FLAT_SCHEMA, flat_batch
from intertx_spark.model.output_table import OutputTable, run_date
from intertx_spark.model.ranking import best_rules
from intertx_spark.model.selecting import selected
from intertx_spark.model.table_sources import EncodedTable, SavedTable, links_frame
from intertx_spark.options.declarations import CHANGEABLE, FOR_PREDICT, Options
from intertx_spark.options.filters import Filters
from intertx_spark.options.signatures import takes_options
from intertx_spark.report import REPORT, notebook_summary, render
from intertx_spark.sessions import is_connect
from intertx_spark.storage import folders
from intertx_spark.storage.saved import SavedResult

Tables = dict[str, EncodedTable | SavedTable]
_MOST_WRITERS = 8  # each writing thread holds one decoded batch in memory


def _free_in_background(resources: SparkResources) -> None:
    """Frees a garbage-collected model's cached data. Spark frees its broadcasts, which DataFrames may still use.

    It needs its own thread: collection can happen in the middle of a call to the JVM, on that thread's connection.
    """
    Thread(target=resources.stored.close, daemon=True).start()


class Model:
    """Frequent itemsets and rules, as `mine` and `load` return them. A model never reads its input again.

    At the end of a `with` block, it calls `unpersist`.

    Attributes
    ----------
    rules, itemsets : DataFrame
        The two tables.
    summary : dict
        The run's `options`, counts such as `transactions` and `rules`, its `passes`, and `notes` on the data. It is
        saved as summary.json.

    Examples
    --------
    The examples of the methods use this `log` and this `model`.

    >>> import pandas as pd
    >>> import intertx_spark as itx
    >>> log = pd.DataFrame({"day": range(9), "sky": ["cloud", "rain", "sun"] * 3})
    >>> model = itx.mine(log, time="day", items="sky", maxspan=1, min_count=3)
    >>> model
    <intertx model: 2 rules and 5 itemsets from 9 transactions>
    """

    def __init__(
        self, spark: SparkSession, summary: dict[str, Any], tables: Tables, learned: dict[str, pa.Table]
    ) -> None:
        """Use `mine` or `load` to get a model. `learned` holds the hierarchy and the items' labels, if any."""
        self.summary = summary
        self._spark, self._tables, self._learned = spark, tables, learned
        self._resources = resources_of(spark)
        self._frames: dict[str, DataFrame] = {}
        weakref.finalize(self, _free_in_background, self._resources).atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    @property
    def itemsets(self) -> DataFrame:
        """The frequent itemsets.

        Columns
        -------
        items : array<struct<item, lag: int>>
            Each item with its lag in steps. A `space` column adds the field `d_<column>`. With `within`, each
            offset is followed by `<its name>_end`.
        freq : bigint
            The number of transactions (time steps, cells or baskets) at which the itemset holds.
        support : double
            Their share of all transactions or, with weights, of the total weight.
        unweighted_support : double
            Only with weights: their plain share.

        Examples
        --------
        >>> model.itemsets.where("size(items) = 2").orderBy("items").select("items", "freq").first()
        Row(items=[Row(item='cloud', lag=0), Row(item='rain', lag=1)], freq=3)
        """
        return self._frame("itemsets")

    @property
    def rules(self) -> DataFrame:
        """The rules X => Y.

        Columns
        -------
        rule : string
            The rule as text. `a@0 => b@2` means that b comes two steps after a.
        antecedent, consequent : array<struct<item, lag: int>>
            X and Y, in the form of `items` in `itemsets`.
        lead : int
            The steps from X's last item to Y's first. Above 0, the rule is a forecast.
        freq, antecedent_freq : bigint
            The number of transactions at which X and Y hold, and at which X holds.
        support, antecedent_support : double
            The same as shares of all transactions or, with weights, of the total weight.
        confidence : double
            How often Y holds when X does.
        consequent_support : double
            The base rate: how often Y holds, whether or not X did.
        lift : double
            confidence / consequent_support. It is 1 if X and Y are independent.
        leverage : double
            support - antecedent_support * consequent_support.
        conviction : double
            (1 - consequent_support) / (1 - confidence). It is infinite at confidence 1.
        baseline : double
            How often Y usually holds in the circumstances in which X did: the same series and time of day, say, or
            baskets of that size. It is null for all but the best rules (see `max_tested`).
        unweighted_support : double
            Only with weights: the support without them.

        With `holdout_from`, the columns of `evaluate` follow.

        Examples
        --------
        >>> model.rules.orderBy("rule").select("rule", "lead", "freq", "confidence").first()
        Row(rule='cloud@0 => rain@1', lead=1, freq=3, confidence=1.0)
        """
        return self._frame("rules")

    @property
    def links(self) -> DataFrame:
        """Which item leads to which: a row for each ordered pair of different items that a two-item rule joins.

        Rules with no `baseline` are left out.

        Columns
        -------
        source, target
            The items of X and of Y.
        rule : string
            Of the pair's rules, the one with the most extra hits. Its other columns of `rules` follow.
        extra_hits : double
            `freq`, less the number that the baseline expects.

        Examples
        --------
        >>> model.links.orderBy("source").select("source", "target", "rule").first()
        Row(source='cloud', target='rain', rule='cloud@0 => rain@1')
        """
        labels = self._learned.get("labels")
        return links_frame(self._resources, self._tables["rules"], self.summary, labels)

    def _frame(self, table: str) -> DataFrame:
        if table not in self._frames:
            self._frames[table] = self._tables[table].frame(self._resources)
        return self._frames[table]

    def _running(
        self, resources: SparkResources, options: dict[str, Any], progress: Progress | None = None
    ) -> AbstractContextManager[Announce]:
        scratch = Options.parse({"scratch": options.get("scratch")}).scratch
        return resources.running(progress, scratch or self.summary["options"].get("scratch"))

    def _applier(self) -> Applier:
        return Applier(self._spark, self.summary, self._tables["rules"], self._learned)

    def best_rules(self, count: int = 12) -> pa.Table:
        """The rules that most surely beat their baseline, best first.

        They are ranked by the Wilson lower bound of their confidence, minus the greater of `baseline` and
        `consequent_support`. Rules with no baseline come last. Rules that differ only in their offsets are listed once.
        At most three share a consequent, unless the model was mined with the option `consequent`.

        Parameters
        ----------
        count : int
            The most rules to return.

        Returns
        -------
        pyarrow.Table
            The columns of `rules`, and `score`.

        Examples
        --------
        >>> model.best_rules(1)["rule"].to_pylist()
        ['cloud@0 => rain@1']
        """
        fixed = Options.of_run(self.summary).consequent
        return best_rules(self._tables["rules"].pages(), count, None if fixed else 3)

    @takes_options(Filters)
    def select(self, **filters: Any) -> "Model":
        """The model with only the rules that pass these filters, which are those of `intertx show`.

        Returns
        -------
        Model
            It predicts, evaluates and saves just those rules. Its `itemsets` are the same.

        Examples
        --------
        >>> [row.rule for row in model.select(consequent="sun").rules.collect()]
        ['rain@0 => sun@1']
        """
        rules, summary = selected(self._tables["rules"], self.summary, self._learned.get("labels"), filters)
        return Model(self._spark, summary, {**self._tables, "rules": rules}, self._learned)

    @takes_options(Options, CHANGEABLE)
    def evaluated(self, source: Any = None, *, progress: Progress | None = None, **options: Any) -> "Model":
        """Like `evaluate`, but returns a model, which can be saved.

        Parameters
        ----------
        source : Spark DataFrame, pandas DataFrame, path or list of paths
            The test data, with the columns of the training data. It is prepared in the same way.
        progress : callable, optional
            Called with a line of text at each stage.

        Returns
        -------
        Model
            Its `rules` have the columns of `evaluate`, and `summary["evaluation"]` describes the test.
            Its `scorecard` has the precision and recall of the forecasts as a set, beside those of persistence.

        Examples
        --------
        >>> model.evaluated(log.assign(day=log.day + 9)).summary["evaluation"]["transactions"]
        9
        """
        with resources_of(self._spark) as resources, self._running(resources, options, progress) as announce:
            rules, summary = self._applier().evaluate(source, options, announce)
        return Model(self._spark, summary, {**self._tables, "rules": rules}, self._learned)

    @takes_options(Options, CHANGEABLE)
    def evaluate(self, source: Any = None, **options: Any) -> DataFrame:
        """Test the rules on other data, and certify those that beat their baseline there.

        Parameters
        ----------
        source : Spark DataFrame, pandas DataFrame, path or list of paths
            The test data, with the columns of the training data. It is prepared in the same way.
            There is a warning if it overlaps the training data.

        Returns
        -------
        DataFrame
            The columns of `rules`, and those below. A figure that is undefined or was not tested is null.

        Columns
        -------
        test_freq, test_antecedent_freq : bigint
            `freq` and `antecedent_freq` in the test data.
        prediction_rate : double
            Their ratio, which is the confidence in the test data.
        test_base_rate, test_lift, test_baseline : double
            `consequent_support`, `lift` and `baseline` in the test data.
        persistence_rate : double
            The naive forecast to compare with: how often Y's first item follows itself at the rule's lead.
        p_value, q_value : double
            Whether the rule beats `test_baseline`. `q_value` allows for the number of rules tested, and at 0.05 or less
            it certifies the rule. Both are null if the data is too short to tell.

        Examples
        --------
        >>> later = pd.DataFrame({"day": range(9, 13), "sky": ["cloud", "rain", "cloud", "sun"]})
        >>> model.evaluate(later).orderBy("rule").select("rule", "prediction_rate").first()
        Row(rule='cloud@0 => rain@1', prediction_rate=0.5)
        """
        tested = self.evaluated(source, **options)
        if overlap := tested.summary["evaluation"]["overlap"]:
            warnings.warn(overlap, stacklevel=2)
        self._resources.callback(tested.unpersist)
        return tested.rules

    @takes_options(Options, FOR_PREDICT)
    def predict(
        self,
        source: Any = None,
        *,
        as_of: str | float | date | None = None,
        top: int | None = None,
        every_step: bool = False,
        partition_column: str | None = None,
        **options: Any,
    ) -> DataFrame:
        """What the rules expect from now on, which is from the data's last step. For baskets, the items to suggest.

        All series share that clock, so a silent series' old forecasts have expired. Each has its own only with
        `holes="skip"`, or if time is a number and all series start at the same one.

        Parameters
        ----------
        source : Spark DataFrame, pandas DataFrame, path or list of paths
            The data to predict from, with the columns of the training data. It is prepared in the same way.
        as_of : str, number, date or datetime, optional
            Predict as at this time. Now is the last step that had ended by then, and later rows are left out.
        top : int, optional
            Keep this many items for each series or basket, the most confident, each with its best row.
            With `every_step`, this many for each target.
        every_step : bool
            List what the rules expected at every step, and whether it came true.
        partition_column : str, optional
            A date column by which the files are partitioned, so that only the history that the rules need is read.
            The default is the model's, if the data has that column.

        Returns
        -------
        DataFrame
            A row for each series, target and item, with the most confident rule. It is computed each time it is used.

        Columns
        -------
        the `series` or `basket` columns
            As in the data.
        the `time` and `space` columns
            Where the item is expected. With `within`, `<column>_end` is the end of the range.
        known_at, steps_ahead
            Only with lags: the time of the antecedent's last item, and the target's distance from now.
        item, rule, confidence, lift
            What is expected, and the rule that says so.
        came_true : boolean
            With `every_step`, whether the item was there. It is null if its time is still to come.

        Examples
        --------
        >>> today = pd.DataFrame({"day": [20], "sky": ["cloud"]})
        >>> model.predict(today).select("day", "item", "confidence").collect()
        [Row(day=21, item='rain', confidence=1.0)]
        """
        options |= {"as_of": as_of, "partition_column": partition_column}
        forecasts, notes = self._predict(source, options, every_step, top)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return forecasts

    def _predict(
        self, source: Any, options: dict[str, Any], every_step: bool, top: int | None
    ) -> tuple[DataFrame, list[str]]:
        """The predictions, and notes on the data."""
        applier = self._applier()
        with self._running(self._resources, options) as announce:
            announce("Predicting")
            forecasts = applier.predict(source, options, every_step, top, self._resources)
        return self._resources.needed_by(forecasts, self), applier.said

    @takes_options(Options, FOR_PREDICT)
    def explain(self, rule: str, source: Any = None, **options: Any) -> DataFrame:
        """When and where one rule held and failed.

        Parameters
        ----------
        rule : str
            The rule's text, as in the column `rule`.
        source : Spark DataFrame, pandas DataFrame, path or list of paths
            The data to look in, with the columns of the training data. It is prepared in the same way.

        Returns
        -------
        DataFrame
            A row for each reference point at which X held. In the training data they number `antecedent_freq`, and
            those that `held` number `freq`.

        Columns
        -------
        the `series` or `basket` columns
            As in the data. If each row is a basket, its `items`.
        the `time` and `space` columns
            Where the reference point starts.
        held : boolean
            Whether Y held too.
        gap : bigint
            Only with ranges in time: the steps to the first Y.

        Examples
        --------
        >>> [tuple(row) for row in model.explain("cloud@0 => rain@1", log[:7]).orderBy("day").collect()]
        [(0, True), (3, True), (6, False)]
        """
        with self._running(self._resources, options) as announce:
            announce("Explaining the rule")
            rows = explain(self._applier(), rule, source, options, self._resources)
        return self._resources.needed_by(rows, self)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the tables as Parquet, with summary.json and report.html, to a folder that `load` can open.

        Parameters
        ----------
        path : str or path
            The folder, on the local disk or on any file system that Spark can reach.
        overwrite : bool
            Replace an earlier result there, once the new one is complete. Other files are never replaced.

        Examples
        --------
        >>> model.save("sky-rules", overwrite=True)
        >>> len(pd.read_parquet("sky-rules/rules"))
        2
        """
        with self._resources.running() as announce:
            announce("Saving the result")
            # A Connect client's own disk is out of the executors' reach.
            cores = self._resources.driver_cores or is_connect(self._spark)
            is_local = isinstance(location(str(path), self._spark), LocalLocation)
            threads = min(int(cores), _MOST_WRITERS) if is_local else 0
            on_driver = {name: table.for_the_driver(threads) for name, table in self._tables.items()}
            tables = {name: self._frame(name) if table is None else table for name, table in on_driver.items()}
            saved = folders.save(str(path), self._spark, tables | self._learned, self.summary, overwrite, self._report)
        self.summary = saved.summary
        for name, table in self._tables.items():
            if isinstance(table, SavedTable):
                # The files that the table came from may just have been replaced.
                self._tables[name] = SavedTable(name, saved)
                self._frames.pop(name, None)

    def save_table(self, name: str) -> date:
        """Write the rules to a catalog table for BI tools, as flat rows with text sides and the run's date.

        It replaces that date's rows, even if there are no rules, and leaves those of other dates.

        Parameters
        ----------
        name : str
            The table, such as `analytics.rules`. If there is none, it is made in Spark's default format.

        Returns
        -------
        datetime.date
            The rows' `run_date`: the day of `as_of`, or else today in `timezone`.

        Examples
        --------
        >>> day = model.save_table("sky_rules")
        >>> model.rules.sparkSession.table("sky_rules").select("antecedent", "consequent").orderBy("rule").first()
        Row(antecedent='cloud@0', consequent='rain@1')
        """
        table, day = OutputTable.named(self._spark, name), run_date(self.summary)
        rules, _ = selected(self._tables["rules"], self.summary, self._learned.get("labels"), {})
        with resources_of(self._spark) as resources, resources.running() as announce:
            announce("Writing the table")
            flat = frame_of(resources, rules.batches, partial(flat_batch, rules.form), FLAT_SCHEMA)
            table.replace(day, flat, is_empty=not rules.batches)
        return day

    def _report(self, staged: SavedResult) -> dict[str, bytes]:
        return {REPORT: render(staged.summary, self._tables["rules"].pages, self._learned.get("labels"))}

    def unpersist(self) -> None:
        """Free what the model holds on the cluster.

        DataFrames taken from the model earlier may stop working. The model stays usable, so take them again.

        Examples
        --------
        >>> model.unpersist()
        >>> model.rules.count()
        2
        """
        self._resources.close()
        self._frames = {}

    def _repr_html_(self) -> str:
        return notebook_summary(self.summary, self.best_rules(8), self._learned.get("labels"))

    def __repr__(self) -> str:
        counts = (f"{self.summary[name]:,} {name}" for name in ("rules", "itemsets", "transactions"))
        return "<intertx model: {} and {} from {}>".format(*counts)
