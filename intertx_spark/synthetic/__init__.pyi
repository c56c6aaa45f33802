# Written by scripts/write_options_page.py, so that editors and type checkers see every option.

from pyspark.sql import DataFrame, SparkSession

from intertx_spark.synthetic.recipe import Recipe as Recipe

def generate(
    spark: SparkSession,
    *,
    partitions: int | None = None,
    transactions: int | None = 100000,
    mean_size: float | str | None = 5,
    max_size: int | None = None,
    patterns: int | None = 1000,
    mean_pattern_size: float | str | None = 3,
    max_pattern_size: int | None = None,
    items: int | None = 1000,
    maxspan: int | None = 3,
    correlation: float | str | None = 0.5,
    corruption: float | str | None = 0.5,
    corruption_variance: float | str | None = 0.1,
    seed: int | None = 0,
) -> DataFrame:
    """Synthetic transactions with lagged patterns planted in them. The defaults give the paper's T5-I3-W3-N1000-D100K.

    Parameters
    ----------
    spark : SparkSession
    partitions : int, optional
        The number of Spark partitions, which does not change the rows. By default every core gets a task, and no
        task has more than about two million rows.

    Returns
    -------
    DataFrame
        One row for each step, with the columns `t` (bigint, from 0) and `items` (array<int>, ascending, from 1).

    Examples
    --------
    >>> from intertx_spark.synthetic import generate
    >>> generate(spark, transactions=1_000_000, mean_size=10, seed=7)
    DataFrame[t: bigint, items: array<int>]

    Other Parameters
    ----------------
    transactions : int
        |D|, the number of transactions: one for each step.
    mean_size : float | str
        |T|, the mean size of a transaction.
    max_size : int
        |MT|, the largest transaction. By default |T| + 3.
    patterns : int
        |L|, the number of planted patterns.
    mean_pattern_size : float | str
        |I|, the mean size of a pattern.
    max_pattern_size : int
        |MI|, the largest pattern. By default 2|I| + 1.
    items : int
        N, the number of items.
    maxspan : int
        W, the largest gap between two items of a pattern.
    correlation : float | str
        The mean share of a pattern that is taken from the one before.
    corruption : float | str
        The mean chance that a pattern loses one more item each time it is used.
    corruption_variance : float | str
        The variance of that chance among patterns.
    seed : int
        The same seed and parameters give the same rows.
    """
