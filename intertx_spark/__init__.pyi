# Written by scripts/write_options_page.py, so that editors and type checkers see every option.

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal

import pandas
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.api import model as _model
from intertx_spark.errors import IntertxError as IntertxError
from intertx_spark.errors import RunFailure as RunFailure
from intertx_spark.version import __version__ as __version__

class Model(_model.Model):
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

    def select(  # type: ignore[override]
        self,
        *,
        antecedent: str | int | Iterable[str | int] | None = None,
        consequent: str | int | Iterable[str | int] | None = None,
        require: str | int | Iterable[str | int] | None = None,
        min_support: float | str | None = None,
        min_confidence: float | str | None = None,
        min_lift: float | str | None = None,
        min_lead: float | str | None = None,
        max_lead: float | str | None = None,
        max_q: float | str | None = None,
    ) -> Model:
        """The model with only the rules that pass these filters, which are those of `intertx show`.

        Returns
        -------
        Model
            It predicts, evaluates and saves just those rules. Its `itemsets` are the same.

        Examples
        --------
        >>> [row.rule for row in model.select(consequent="sun").rules.collect()]
        ['rain@0 => sun@1']

        Other Parameters
        ----------------
        antecedent : str | int | Iterable[str | int]
            Every item of the antecedent must match one of these.
        consequent : str | int | Iterable[str | int]
            Every item of the consequent must match one of these.
        require : str | int | Iterable[str | int]
            Each of these must match an item of the antecedent.
        min_support : float | str
            The least support.
        min_confidence : float | str
            The least confidence.
        min_lift : float | str
            The least lift.
        min_lead : float | str
            The least lead. 1 keeps only forecasts.
        max_lead : float | str
            The largest lead.
        max_q : float | str
            The largest q-value. 0.05 keeps the certified rules.
        """

    def evaluated(  # type: ignore[override]
        self,
        source: Any = None,
        *,
        progress: Callable[[str], None] | None = None,
        format: str | None = None,
        table: str | None = None,
        reader_options: Mapping[str, object] | str | Sequence[str] | None = None,
        delimiter: str | None = None,
        encoding: str | None = 'UTF-8',
        columns: str | Iterable[str] | None = None,
        time_format: str | None = None,
        where: str | None = None,
        execution: Literal['auto', 'driver', 'cluster'] | None = 'auto',
        scratch: str | None = None,
        shuffle_steps: int | None = None,
        cycle: str | float | Iterable[str | float] | None = None,
        max_tested: int | None = 1000,
    ) -> Model:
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

        Other Parameters
        ----------------
        format : str
            csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names
            tell.
        table : str
            A catalog table to read instead of files.
        reader_options : Mapping[str, object] | str | Sequence[str]
            Options for Spark's reader of that format.
        delimiter : str
            What separates the fields of csv or baskets. By default it is detected from the first lines.
        encoding : str
            How text files are encoded.
        columns : str | Iterable[str]
            The columns' names, for a CSV file with no header.
        time_format : str
            How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern:
            'dd/MM/yyyy HH:mm'.
        where : str
            Keep only the rows that meet this.
        execution : Literal['auto', 'driver', 'cluster']
            Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.
        scratch : str
            For a Spark Connect server that refuses to persist data: where it may write intermediate files.
        shuffle_steps : int
            A baseline goes by the consequent's rate within this many steps either side. By default 256, but
            at most 28 days and at least five windows.
        cycle : str | float | Iterable[str | float]
            The cycles that baselines allow for, or none. By default the day, week and year; for a time that
            is a number, those found in the data.
        max_tested : int
            How many of the best rules get a baseline and a test, and how many of the two-item rules.
        """

    def evaluate(  # type: ignore[override]
        self,
        source: Any = None,
        *,
        format: str | None = None,
        table: str | None = None,
        reader_options: Mapping[str, object] | str | Sequence[str] | None = None,
        delimiter: str | None = None,
        encoding: str | None = 'UTF-8',
        columns: str | Iterable[str] | None = None,
        time_format: str | None = None,
        where: str | None = None,
        execution: Literal['auto', 'driver', 'cluster'] | None = 'auto',
        scratch: str | None = None,
        shuffle_steps: int | None = None,
        cycle: str | float | Iterable[str | float] | None = None,
        max_tested: int | None = 1000,
    ) -> DataFrame:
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

        Other Parameters
        ----------------
        format : str
            csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names
            tell.
        table : str
            A catalog table to read instead of files.
        reader_options : Mapping[str, object] | str | Sequence[str]
            Options for Spark's reader of that format.
        delimiter : str
            What separates the fields of csv or baskets. By default it is detected from the first lines.
        encoding : str
            How text files are encoded.
        columns : str | Iterable[str]
            The columns' names, for a CSV file with no header.
        time_format : str
            How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern:
            'dd/MM/yyyy HH:mm'.
        where : str
            Keep only the rows that meet this.
        execution : Literal['auto', 'driver', 'cluster']
            Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.
        scratch : str
            For a Spark Connect server that refuses to persist data: where it may write intermediate files.
        shuffle_steps : int
            A baseline goes by the consequent's rate within this many steps either side. By default 256, but
            at most 28 days and at least five windows.
        cycle : str | float | Iterable[str | float]
            The cycles that baselines allow for, or none. By default the day, week and year; for a time that
            is a number, those found in the data.
        max_tested : int
            How many of the best rules get a baseline and a test, and how many of the two-item rules.
        """

    def predict(  # type: ignore[override]
        self,
        source: Any = None,
        *,
        as_of: str | float | date | None = None,
        top: int | None = None,
        every_step: bool = False,
        partition_column: str | None = None,
        format: str | None = None,
        table: str | None = None,
        reader_options: Mapping[str, object] | str | Sequence[str] | None = None,
        delimiter: str | None = None,
        encoding: str | None = 'UTF-8',
        columns: str | Iterable[str] | None = None,
        time_format: str | None = None,
        where: str | None = None,
        execution: Literal['auto', 'driver', 'cluster'] | None = 'auto',
        scratch: str | None = None,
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

        Other Parameters
        ----------------
        format : str
            csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names
            tell.
        table : str
            A catalog table to read instead of files.
        reader_options : Mapping[str, object] | str | Sequence[str]
            Options for Spark's reader of that format.
        delimiter : str
            What separates the fields of csv or baskets. By default it is detected from the first lines.
        encoding : str
            How text files are encoded.
        columns : str | Iterable[str]
            The columns' names, for a CSV file with no header.
        time_format : str
            How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern:
            'dd/MM/yyyy HH:mm'.
        where : str
            Keep only the rows that meet this.
        execution : Literal['auto', 'driver', 'cluster']
            Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.
        scratch : str
            For a Spark Connect server that refuses to persist data: where it may write intermediate files.
        """

    def explain(  # type: ignore[override]
        self,
        rule: str,
        source: Any = None,
        *,
        format: str | None = None,
        table: str | None = None,
        reader_options: Mapping[str, object] | str | Sequence[str] | None = None,
        delimiter: str | None = None,
        encoding: str | None = 'UTF-8',
        columns: str | Iterable[str] | None = None,
        time_format: str | None = None,
        where: str | None = None,
        execution: Literal['auto', 'driver', 'cluster'] | None = 'auto',
        scratch: str | None = None,
    ) -> DataFrame:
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

        Other Parameters
        ----------------
        format : str
            csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names
            tell.
        table : str
            A catalog table to read instead of files.
        reader_options : Mapping[str, object] | str | Sequence[str]
            Options for Spark's reader of that format.
        delimiter : str
            What separates the fields of csv or baskets. By default it is detected from the first lines.
        encoding : str
            How text files are encoded.
        columns : str | Iterable[str]
            The columns' names, for a CSV file with no header.
        time_format : str
            How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern:
            'dd/MM/yyyy HH:mm'.
        where : str
            Keep only the rows that meet this.
        execution : Literal['auto', 'driver', 'cluster']
            Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.
        scratch : str
            For a Spark Connect server that refuses to persist data: where it may write intermediate files.
        """

def compare(
    old: Model | str | PathLike[str],
    new: Model | str | PathLike[str],
    spark: SparkSession | None = None,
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

def inspect(
    source: Any = None,
    *,
    spark: SparkSession | None = None,
    progress: Callable[[str], None] | None = None,
    format: str | None = None,
    table: str | None = None,
    reader_options: Mapping[str, object] | str | Sequence[str] | None = None,
    delimiter: str | None = None,
    encoding: str | None = 'UTF-8',
    columns: str | Iterable[str] | None = None,
    time_format: str | None = None,
    items: str | Iterable[str] | None = None,
    item_separator: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    time: str | None = None,
    step: str | float | None = None,
    timezone: str | None = 'UTC',
    space: Mapping[str, float] | str | Sequence[str] | None = None,
    series: str | Iterable[str] | None = None,
    basket: str | None = None,
    holes: Literal['empty', 'skip'] | None = 'empty',
    until: str | float | date | None = 'own',
    where: str | None = None,
    derive: Mapping[str, str] | str | Sequence[str] | None = None,
    label: str | None = None,
    max_basket_size: int | None = None,
    categories: str | Iterable[str] | None = None,
    flags: str | Iterable[str] | None = None,
    bins: Mapping[str, Mapping[str, Any] | Iterable[float] | str] | str | Sequence[str] | None = None,
    changes: Mapping[str, float | str] | str | Sequence[str] | None = None,
    flat: bool | None = False,
    aggregate: Mapping[str, str] | str | Sequence[str] | None = None,
    by: str | None = None,
    maxspan: int | Sequence[int] | None = 0,
    within: str | int | Sequence[str | int] | None = None,
    region: str | None = None,
    min_support: float | str | None = None,
    min_count: int | None = None,
    max_length: int | None = None,
    itemsets: Literal['all', 'closed', 'maximal'] | None = 'all',
    algorithm: Literal['auto', 'e-apriori', 'eh-apriori', 'ea-apriori', 'pwm'] | None = 'auto',
    execution: Literal['auto', 'driver', 'cluster'] | None = 'auto',
    scratch: str | None = None,
    hash_buckets: int | None = 8388608,
    max_itemsets: int | None = 20000000,
    rules: bool | None = True,
    min_confidence: float | str | None = 0.5,
    min_lift: float | str | None = None,
    max_consequent: int | None = 1,
    min_lead: int | Literal['any'] | None = 0,
    max_lead: int | Literal['any'] | None = 'any',
    edges: Literal['all', 'complete'] | None = 'all',
    repeats: bool | None = True,
    antecedent: str | int | Iterable[str | int] | None = None,
    consequent: str | int | Iterable[str | int] | None = None,
    require: str | int | Iterable[str | int] | None = None,
    min_improvement: float | str | None = None,
    top_k: int | None = None,
    max_rules: int | None = 20000000,
    period: str | float | None = None,
    weights: Iterable[float] | Mapping[Any, float] | str | DataFrame | pandas.DataFrame | None = None,
    half_life: float | str | None = None,
    weight: str | None = None,
    as_of: str | float | date | None = None,
    lookback: int | None = None,
    partition_column: str | None = None,
    hierarchy: str | PathLike[str] | Mapping[Any, Any] | Sequence[tuple[Any, Any]] | DataFrame | pandas.DataFrame | None = None,
    hierarchy_columns: str | Iterable[str] | None = None,
    level: int | None = None,
    under: str | int | Iterable[str | int] | None = None,
    holdout_from: str | float | date | None = None,
    shuffle_steps: int | None = None,
    cycle: str | float | Iterable[str | float] | None = None,
    max_tested: int | None = 1000,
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

    Other Parameters
    ----------------
    format : str
        csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names
        tell.
    table : str
        A catalog table to read instead of files.
    reader_options : Mapping[str, object] | str | Sequence[str]
        Options for Spark's reader of that format.
    delimiter : str
        What separates the fields of csv or baskets. By default it is detected from the first lines.
    encoding : str
        How text files are encoded.
    columns : str | Iterable[str]
        The columns' names, for a CSV file with no header.
    time_format : str
        How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern:
        'dd/MM/yyyy HH:mm'.
    items : str | Iterable[str]
        The columns of items: one in a cell, or an array. Several pool their values, and * is a
        wildcard.
    item_separator : str
        Splits each cell of items, as a comma does 'tea, jam'.
    missing : str | float | Iterable[str | float]
        Values that mean null in the columns that make items, such as ? or 999.9.
    time : str
        The column of times, dates or step numbers.
    step : str | float
        The length of one time step, such as 5min. By default 1 for numbers and 1d for dates. Timestamps
        need one.
    timezone : str
        The zone in which times that carry a zone are read.
    space : Mapping[str, float] | str | Sequence[str]
        Columns of coordinates, each with the size of a grid cell: lat:0.5.
    series : str | Iterable[str]
        Columns that tell independent histories apart, such as customers. No rule crosses two series.
    basket : str
        The column of transaction ids.
    holes : Literal['empty', 'skip']
        Whether a step with no rows is an empty transaction, or is skipped, as a market's closed days
        are.
    until : str | float | date
        Where each series ends: at its own last row, at the data's end, or at a time. Use end for
        customers and devices, whose silence is an observation.
    where : str
        Keep only the rows that meet this.
    derive : Mapping[str, str] | str | Sequence[str]
        New columns as Spark SQL expressions. They are computed in order, before any other option
        applies.
    label : str
        A column of display names for the items, used in rule text.
    max_basket_size : int
        Leave out baskets with more items than this.
    categories : str | Iterable[str]
        Columns whose values become items column=value. In this group of options, * in a name is a
        wildcard.
    flags : str | Iterable[str]
        Columns of booleans or quantities; true, or above 0, becomes the column's name.
    bins : Mapping[str, Mapping[str, Any] | Iterable[float] | str] | str | Sequence[str]
        Columns to cut at edges or into quantiles: wind=8,15 or wind=8,15:calm,breeze,strong or wind=q4.
    changes : Mapping[str, float | str] | str | Sequence[str]
        Columns that give column=up or column=down when they move by more than a share or an amount.
    flat : bool
        With changes, let a smaller move give column=flat.
    aggregate : Mapping[str, str] | str | Sequence[str]
        How a transaction's rows give one value: rain:sum. By default mean for bins, and last for
        changes.
    by : str
        A column whose value is put before these items: with by=ticker, close=up becomes AAPL.close=up.
    maxspan : int | Sequence[int]
        The largest gap between two items, in steps: one number, or one for each dimension with time
        first.
    within : str | int | Sequence[str | int]
        Ranges of gaps in place of maxspan's exact ones: with 1..60, an item counts anywhere in the next
        60 steps.
    region : str
        A Spark SQL condition that an itemset's offsets must meet. It names them by their columns: x >
        y.
    min_support : float | str
        The least share of all transactions at which an itemset must hold.
    min_count : int
        In place of min_support: the least number of transactions.
    max_length : int
        The most items in an itemset.
    itemsets : Literal['all', 'closed', 'maximal']
        Which frequent itemsets the itemsets table lists. It does not change the rules.
    algorithm : Literal['auto', 'e-apriori', 'eh-apriori', 'ea-apriori', 'pwm']
        The search method. It changes the speed, never the tables.
    execution : Literal['auto', 'driver', 'cluster']
        Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.
    scratch : str
        For a Spark Connect server that refuses to persist data: where it may write intermediate files.
    hash_buckets : int
        The number of buckets that eh-apriori hashes pairs into.
    max_itemsets : int
        Stop when there are more itemsets than this.
    rules : bool
        Make rules, or stop after the itemsets.
    min_confidence : float | str
        How often the consequent must hold when the antecedent does.
    min_lift : float | str
        The least lift, which is a rule's confidence over how often its consequent holds anyway.
    max_consequent : int
        The most items in a consequent; 0 is no limit.
    min_lead : int | Literal['any']
        The least gap from the antecedent's last item to the consequent's first. 1 keeps only forecasts.
    max_lead : int | Literal['any']
        The largest gap from the antecedent to the consequent.
    edges : Literal['all', 'complete']
        Count a rule at every step (all), or only where its whole window lies inside the data
        (complete).
    repeats : bool
        Keep rules whose consequent names an item of their antecedent.
    antecedent : str | int | Iterable[str | int]
        Every item of the antecedent must match one of these.
    consequent : str | int | Iterable[str | int]
        Every item of the consequent must match one of these.
    require : str | int | Iterable[str | int]
        Each of these must match an item of the antecedent.
    min_improvement : float | str
        Keep a rule only if its confidence beats the base rate, and every simpler rule's, by more than
        this.
    top_k : int
        Keep only this many rules, those with the highest support. With it, min_support may be left out.
    max_rules : int
        Stop when there are more rules than this.
    period : str | float
        The length of the periods that weights apply to.
    weights : Iterable[float] | Mapping[Any, float] | str | DataFrame | pandas.DataFrame
        A weight for each period: oldest first, or by the period's start.
    half_life : float | str
        In place of weights: the number of periods over which a weight halves.
    weight : str
        The column of each transaction's own weight.
    as_of : str | float | date
        Use only the periods that had ended by this time.
    lookback : int
        Use only the latest periods, this many.
    partition_column : str
        A date column by which the files are partitioned, so that as_of and lookback skip whole files.
    hierarchy : str | PathLike[str] | Mapping[Any, Any] | Sequence[tuple[Any, Any]] | DataFrame | pandas.DataFrame
        A file, table or mapping that gives each child its parent.
    hierarchy_columns : str | Iterable[str]
        Reads the hierarchy as a product list with these columns, leaf first: product, category,
        department.
    level : int
        Mine only the nodes at this depth (1 is the top), and the leaves that are less deep.
    under : str | int | Iterable[str | int]
        Mine only what lies below these nodes.
    holdout_from : str | float | date
        Learn from the rows before this time, and test on the rest.
    shuffle_steps : int
        A baseline goes by the consequent's rate within this many steps either side. By default 256, but
        at most 28 days and at least five windows.
    cycle : str | float | Iterable[str | float]
        The cycles that baselines allow for, or none. By default the day, week and year; for a time that
        is a number, those found in the data.
    max_tested : int
        How many of the best rules get a baseline and a test, and how many of the two-item rules.
    """

def load(
    path: str | PathLike[str],
    spark: SparkSession | None = None,
) -> Model:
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

def mine(
    source: Any = None,
    *,
    spark: SparkSession | None = None,
    progress: Callable[[str], None] | None = None,
    format: str | None = None,
    table: str | None = None,
    reader_options: Mapping[str, object] | str | Sequence[str] | None = None,
    delimiter: str | None = None,
    encoding: str | None = 'UTF-8',
    columns: str | Iterable[str] | None = None,
    time_format: str | None = None,
    items: str | Iterable[str] | None = None,
    item_separator: str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    time: str | None = None,
    step: str | float | None = None,
    timezone: str | None = 'UTC',
    space: Mapping[str, float] | str | Sequence[str] | None = None,
    series: str | Iterable[str] | None = None,
    basket: str | None = None,
    holes: Literal['empty', 'skip'] | None = 'empty',
    until: str | float | date | None = 'own',
    where: str | None = None,
    derive: Mapping[str, str] | str | Sequence[str] | None = None,
    label: str | None = None,
    max_basket_size: int | None = None,
    categories: str | Iterable[str] | None = None,
    flags: str | Iterable[str] | None = None,
    bins: Mapping[str, Mapping[str, Any] | Iterable[float] | str] | str | Sequence[str] | None = None,
    changes: Mapping[str, float | str] | str | Sequence[str] | None = None,
    flat: bool | None = False,
    aggregate: Mapping[str, str] | str | Sequence[str] | None = None,
    by: str | None = None,
    maxspan: int | Sequence[int] | None = 0,
    within: str | int | Sequence[str | int] | None = None,
    region: str | None = None,
    min_support: float | str | None = None,
    min_count: int | None = None,
    max_length: int | None = None,
    itemsets: Literal['all', 'closed', 'maximal'] | None = 'all',
    algorithm: Literal['auto', 'e-apriori', 'eh-apriori', 'ea-apriori', 'pwm'] | None = 'auto',
    execution: Literal['auto', 'driver', 'cluster'] | None = 'auto',
    scratch: str | None = None,
    hash_buckets: int | None = 8388608,
    max_itemsets: int | None = 20000000,
    rules: bool | None = True,
    min_confidence: float | str | None = 0.5,
    min_lift: float | str | None = None,
    max_consequent: int | None = 1,
    min_lead: int | Literal['any'] | None = 0,
    max_lead: int | Literal['any'] | None = 'any',
    edges: Literal['all', 'complete'] | None = 'all',
    repeats: bool | None = True,
    antecedent: str | int | Iterable[str | int] | None = None,
    consequent: str | int | Iterable[str | int] | None = None,
    require: str | int | Iterable[str | int] | None = None,
    min_improvement: float | str | None = None,
    top_k: int | None = None,
    max_rules: int | None = 20000000,
    period: str | float | None = None,
    weights: Iterable[float] | Mapping[Any, float] | str | DataFrame | pandas.DataFrame | None = None,
    half_life: float | str | None = None,
    weight: str | None = None,
    as_of: str | float | date | None = None,
    lookback: int | None = None,
    partition_column: str | None = None,
    hierarchy: str | PathLike[str] | Mapping[Any, Any] | Sequence[tuple[Any, Any]] | DataFrame | pandas.DataFrame | None = None,
    hierarchy_columns: str | Iterable[str] | None = None,
    level: int | None = None,
    under: str | int | Iterable[str | int] | None = None,
    holdout_from: str | float | date | None = None,
    shuffle_steps: int | None = None,
    cycle: str | float | Iterable[str | float] | None = None,
    max_tested: int | None = 1000,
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

    Other Parameters
    ----------------
    format : str
        csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names
        tell.
    table : str
        A catalog table to read instead of files.
    reader_options : Mapping[str, object] | str | Sequence[str]
        Options for Spark's reader of that format.
    delimiter : str
        What separates the fields of csv or baskets. By default it is detected from the first lines.
    encoding : str
        How text files are encoded.
    columns : str | Iterable[str]
        The columns' names, for a CSV file with no header.
    time_format : str
        How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern:
        'dd/MM/yyyy HH:mm'.
    items : str | Iterable[str]
        The columns of items: one in a cell, or an array. Several pool their values, and * is a
        wildcard.
    item_separator : str
        Splits each cell of items, as a comma does 'tea, jam'.
    missing : str | float | Iterable[str | float]
        Values that mean null in the columns that make items, such as ? or 999.9.
    time : str
        The column of times, dates or step numbers.
    step : str | float
        The length of one time step, such as 5min. By default 1 for numbers and 1d for dates. Timestamps
        need one.
    timezone : str
        The zone in which times that carry a zone are read.
    space : Mapping[str, float] | str | Sequence[str]
        Columns of coordinates, each with the size of a grid cell: lat:0.5.
    series : str | Iterable[str]
        Columns that tell independent histories apart, such as customers. No rule crosses two series.
    basket : str
        The column of transaction ids.
    holes : Literal['empty', 'skip']
        Whether a step with no rows is an empty transaction, or is skipped, as a market's closed days
        are.
    until : str | float | date
        Where each series ends: at its own last row, at the data's end, or at a time. Use end for
        customers and devices, whose silence is an observation.
    where : str
        Keep only the rows that meet this.
    derive : Mapping[str, str] | str | Sequence[str]
        New columns as Spark SQL expressions. They are computed in order, before any other option
        applies.
    label : str
        A column of display names for the items, used in rule text.
    max_basket_size : int
        Leave out baskets with more items than this.
    categories : str | Iterable[str]
        Columns whose values become items column=value. In this group of options, * in a name is a
        wildcard.
    flags : str | Iterable[str]
        Columns of booleans or quantities; true, or above 0, becomes the column's name.
    bins : Mapping[str, Mapping[str, Any] | Iterable[float] | str] | str | Sequence[str]
        Columns to cut at edges or into quantiles: wind=8,15 or wind=8,15:calm,breeze,strong or wind=q4.
    changes : Mapping[str, float | str] | str | Sequence[str]
        Columns that give column=up or column=down when they move by more than a share or an amount.
    flat : bool
        With changes, let a smaller move give column=flat.
    aggregate : Mapping[str, str] | str | Sequence[str]
        How a transaction's rows give one value: rain:sum. By default mean for bins, and last for
        changes.
    by : str
        A column whose value is put before these items: with by=ticker, close=up becomes AAPL.close=up.
    maxspan : int | Sequence[int]
        The largest gap between two items, in steps: one number, or one for each dimension with time
        first.
    within : str | int | Sequence[str | int]
        Ranges of gaps in place of maxspan's exact ones: with 1..60, an item counts anywhere in the next
        60 steps.
    region : str
        A Spark SQL condition that an itemset's offsets must meet. It names them by their columns: x >
        y.
    min_support : float | str
        The least share of all transactions at which an itemset must hold.
    min_count : int
        In place of min_support: the least number of transactions.
    max_length : int
        The most items in an itemset.
    itemsets : Literal['all', 'closed', 'maximal']
        Which frequent itemsets the itemsets table lists. It does not change the rules.
    algorithm : Literal['auto', 'e-apriori', 'eh-apriori', 'ea-apriori', 'pwm']
        The search method. It changes the speed, never the tables.
    execution : Literal['auto', 'driver', 'cluster']
        Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.
    scratch : str
        For a Spark Connect server that refuses to persist data: where it may write intermediate files.
    hash_buckets : int
        The number of buckets that eh-apriori hashes pairs into.
    max_itemsets : int
        Stop when there are more itemsets than this.
    rules : bool
        Make rules, or stop after the itemsets.
    min_confidence : float | str
        How often the consequent must hold when the antecedent does.
    min_lift : float | str
        The least lift, which is a rule's confidence over how often its consequent holds anyway.
    max_consequent : int
        The most items in a consequent; 0 is no limit.
    min_lead : int | Literal['any']
        The least gap from the antecedent's last item to the consequent's first. 1 keeps only forecasts.
    max_lead : int | Literal['any']
        The largest gap from the antecedent to the consequent.
    edges : Literal['all', 'complete']
        Count a rule at every step (all), or only where its whole window lies inside the data
        (complete).
    repeats : bool
        Keep rules whose consequent names an item of their antecedent.
    antecedent : str | int | Iterable[str | int]
        Every item of the antecedent must match one of these.
    consequent : str | int | Iterable[str | int]
        Every item of the consequent must match one of these.
    require : str | int | Iterable[str | int]
        Each of these must match an item of the antecedent.
    min_improvement : float | str
        Keep a rule only if its confidence beats the base rate, and every simpler rule's, by more than
        this.
    top_k : int
        Keep only this many rules, those with the highest support. With it, min_support may be left out.
    max_rules : int
        Stop when there are more rules than this.
    period : str | float
        The length of the periods that weights apply to.
    weights : Iterable[float] | Mapping[Any, float] | str | DataFrame | pandas.DataFrame
        A weight for each period: oldest first, or by the period's start.
    half_life : float | str
        In place of weights: the number of periods over which a weight halves.
    weight : str
        The column of each transaction's own weight.
    as_of : str | float | date
        Use only the periods that had ended by this time.
    lookback : int
        Use only the latest periods, this many.
    partition_column : str
        A date column by which the files are partitioned, so that as_of and lookback skip whole files.
    hierarchy : str | PathLike[str] | Mapping[Any, Any] | Sequence[tuple[Any, Any]] | DataFrame | pandas.DataFrame
        A file, table or mapping that gives each child its parent.
    hierarchy_columns : str | Iterable[str]
        Reads the hierarchy as a product list with these columns, leaf first: product, category,
        department.
    level : int
        Mine only the nodes at this depth (1 is the top), and the leaves that are less deep.
    under : str | int | Iterable[str | int]
        Mine only what lies below these nodes.
    holdout_from : str | float | date
        Learn from the rows before this time, and test on the rest.
    shuffle_steps : int
        A baseline goes by the consequent's rate within this many steps either side. By default 256, but
        at most 28 days and at least five windows.
    cycle : str | float | Iterable[str | float]
        The cycles that baselines allow for, or none. By default the day, week and year; for a time that
        is a number, those found in the data.
    max_tested : int
        How many of the best rules get a baseline and a test, and how many of the two-item rules.
    """
