"""Every option of a run, declared once. The Python keyword, the TOML key, the flag and their help all come from here.

After a change, run scripts/write_options_page.py, which updates docs/options.md and the stubs that editors read.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from intertx_spark import limits
from intertx_spark.fs.credentials import redact
from intertx_spark.options import values
from intertx_spark.options.parsing import option, parse_options
from intertx_spark.options.values import COLUMN, COLUMNS, SHARE, SWITCH, choice, number, text, whole

READING, TRANSACTIONS, ITEMSETS, RULES, WEIGHTS = "Reading files", "Transactions", "Itemsets", "Rules", "Weights"
MEASUREMENTS, HIERARCHY, HELD_OUT = "Items from measurements", "Hierarchy", "Baselines and held-out data"


# fmt: off
@dataclass(frozen=True)
class Options:
    format: str | None = option(READING, text("a format's name", "NAME"),
        "csv, parquet, orc, json, fimi, baskets, or any other Spark format. By default the file names tell.")
    table: str | None = option(READING, text("a table's name", "NAME"), "A catalog table to read instead of files.")
    reader_options: dict[str, str] = option(READING, values.SETTINGS, "Options for Spark's reader of that format.", {})
    delimiter: str | None = option(READING, text("one character, or tab", "CHAR"),
        "What separates the fields of csv or baskets. By default it is detected from the first lines.")
    encoding: str = option(READING, text("an encoding's name", "NAME"), "How text files are encoded.", "UTF-8")
    columns: tuple[str, ...] = option(READING, COLUMNS, "The columns' names, for a CSV file with no header.", ())
    time_format: str | None = option(READING, text("day-first, month-first or a Spark datetime pattern", "FORMAT"),
        "How times are written: day-first, month-first, epoch-s (or ms, us, ns), or a pattern: 'dd/MM/yyyy HH:mm'.")

    items: tuple[str, ...] = option(TRANSACTIONS, COLUMNS,
        "The columns of items: one in a cell, or an array. Several pool their values, and * is a wildcard.", ())
    item_separator: str | None = option(TRANSACTIONS, text("what separates the items in a cell", "TEXT"),
        "Splits each cell of items, as a comma does 'tea, jam'.")
    missing: tuple[str, ...] = option(TRANSACTIONS, values.texts("values that mean null", "VALUE", "str | float"),
        "Values that mean null in the columns that make items, such as ? or 999.9.", ())
    time: str | None = option(TRANSACTIONS, COLUMN, "The column of times, dates or step numbers.")
    step: str | float | None = option(TRANSACTIONS, values.SPAN,
        "The length of one time step, such as 5min. By default 1 for numbers and 1d for dates. Timestamps need one.")
    timezone: str = option(TRANSACTIONS, values.ZONE, "The zone in which times that carry a zone are read.", "UTC")
    space: dict[str, float] = option(TRANSACTIONS, values.CELL_SIZES,
        "Columns of coordinates, each with the size of a grid cell: lat:0.5.", {})
    series: tuple[str, ...] = option(TRANSACTIONS, COLUMNS,
        "Columns that tell independent histories apart, such as customers. No rule crosses two series.", ())
    basket: str | None = option(TRANSACTIONS, COLUMN, "The column of transaction ids.")
    holes: str = option(TRANSACTIONS, choice("empty", "skip"),
        "Whether a step with no rows is an empty transaction, or is skipped, as a market's closed days are.", "empty")
    until: str = option(TRANSACTIONS, values.UNTIL,
        "Where each series ends: at its own last row, at the data's end, or at a time. Use end for customers and "
        "devices, whose silence is an observation.", "own")
    where: str | None = option(TRANSACTIONS, text("a Spark SQL condition", "SQL"), "Keep only the rows that meet this.")
    derive: dict[str, str] = option(TRANSACTIONS,
        values.mapping(str, "str", values.NAME_FIRST, "names and Spark SQL expressions, as name=SQL", "NAME=SQL"),
        "New columns as Spark SQL expressions. They are computed in order, before any other option applies.", {})
    label: str | None = option(TRANSACTIONS, COLUMN, "A column of display names for the items, used in rule text.")
    max_basket_size: int | None = option(TRANSACTIONS, whole(1), "Leave out baskets with more items than this.")

    categories: tuple[str, ...] = option(MEASUREMENTS, COLUMNS,
        "Columns whose values become items column=value. In this group of options, * in a name is a wildcard.", ())
    flags: tuple[str, ...] = option(MEASUREMENTS, COLUMNS,
        "Columns of booleans or quantities; true, or above 0, becomes the column's name.", ())
    bins: dict[str, dict[str, Any]] = option(MEASUREMENTS, values.BINS,
        "Columns to cut at edges or into quantiles: wind=8,15 or wind=8,15:calm,breeze,strong or wind=q4.", {})
    changes: dict[str, str | float] = option(MEASUREMENTS, values.CHANGES,
        "Columns that give column=up or column=down when they move by more than a share or an amount.", {})
    flat: bool = option(MEASUREMENTS, SWITCH, "With changes, let a smaller move give column=flat.", False)
    aggregate: dict[str, str] = option(MEASUREMENTS, values.AGGREGATES,
        "How a transaction's rows give one value: rain:sum. By default mean for bins, and last for changes.", {})
    by: str | None = option(MEASUREMENTS, COLUMN,
        "A column whose value is put before these items: with by=ticker, close=up becomes AAPL.close=up.")

    maxspan: int | tuple[int, ...] = option(ITEMSETS, values.MAXSPAN,
        "The largest gap between two items, in steps: one number, or one for each dimension with time first.", 0)
    within: tuple[str, ...] = option(ITEMSETS, values.RANGES,
        "Ranges of gaps in place of maxspan's exact ones: with 1..60, an item counts anywhere in the next 60 steps.",
        ())
    region: str | None = option(ITEMSETS, text("a Spark SQL condition", "SQL"),
        "A Spark SQL condition that an itemset's offsets must meet. It names them by their columns: x > y.")
    min_support: float | None = option(ITEMSETS,
        number(lambda share: 0 < share <= 1, "above 0 and at most 1, as 0.01 or 1% is; for a count, use min_count"),
        "The least share of all transactions at which an itemset must hold.")
    min_count: int | None = option(ITEMSETS, whole(1), "In place of min_support: the least number of transactions.")
    max_length: int | None = option(ITEMSETS, whole(1), "The most items in an itemset.")
    itemsets: str = option(ITEMSETS, choice("all", "closed", "maximal"),
        "Which frequent itemsets the itemsets table lists. It does not change the rules.", "all")
    algorithm: str = option(ITEMSETS, choice("auto", "e-apriori", "eh-apriori", "ea-apriori", "pwm"),
        "The search method. It changes the speed, never the tables.", "auto")
    execution: str = option(ITEMSETS, choice("auto", "driver", "cluster"),
        "Where counting runs: on the driver, or as Spark tasks. By default the input's size decides.", "auto")
    scratch: str | None = option(ITEMSETS, text("a folder's path or URI", "DIR"),
        "For a Spark Connect server that refuses to persist data: where it may write intermediate files.")
    hash_buckets: int = option(ITEMSETS, whole(1, limits.HASH_BUCKETS),
        "The number of buckets that eh-apriori hashes pairs into.", 2**23)
    max_itemsets: int = option(ITEMSETS, whole(1, 2**30), "Stop when there are more itemsets than this.", 20_000_000)

    rules: bool = option(RULES, SWITCH, "Make rules, or stop after the itemsets.", True)
    min_confidence: float = option(RULES, SHARE,
        "How often the consequent must hold when the antecedent does.", 0.5)
    min_lift: float | None = option(RULES, number(lambda lift: lift >= 0, "a number from 0 up, such as 1.5"),
        "The least lift, which is a rule's confidence over how often its consequent holds anyway.")
    max_consequent: int = option(RULES, whole(0), "The most items in a consequent; 0 is no limit.", 1)
    min_lead: int | str = option(RULES, values.LEAD,
        "The least gap from the antecedent's last item to the consequent's first. 1 keeps only forecasts.", 0)
    max_lead: int | str = option(RULES, values.LEAD, "The largest gap from the antecedent to the consequent.", "any")
    edges: str = option(RULES, choice("all", "complete"),
        "Count a rule at every step (all), or only where its whole window lies inside the data (complete).", "all")
    repeats: bool = option(RULES, SWITCH, "Keep rules whose consequent names an item of their antecedent.", True)
    antecedent: tuple[str, ...] = option(RULES, values.PATTERNS,
        "Every item of the antecedent must match one of these.", ())
    consequent: tuple[str, ...] = option(RULES, values.PATTERNS,
        "Every item of the consequent must match one of these.", ())
    require: tuple[str, ...] = option(RULES, values.PATTERNS, "Each of these must match an item of the antecedent.", ())
    min_improvement: float | None = option(RULES, number(lambda gain: 0 <= gain < 1, "at least 0 and below 1"),
        "Keep a rule only if its confidence beats the base rate, and every simpler rule's, by more than this.")
    top_k: int | None = option(RULES, whole(1),
        "Keep only this many rules, those with the highest support. With it, min_support may be left out.")
    max_rules: int = option(RULES, whole(1), "Stop when there are more rules than this.", 20_000_000)

    period: str | float | None = option(WEIGHTS, values.SPAN, "The length of the periods that weights apply to.")
    weights: tuple[float, ...] | dict[str, float] | None = option(WEIGHTS, values.WEIGHTS,
        "A weight for each period: oldest first, or by the period's start.")
    half_life: float | None = option(WEIGHTS, number(lambda periods: periods > 0, "a positive number of periods"),
        "In place of weights: the number of periods over which a weight halves.")
    weight: str | None = option(WEIGHTS, COLUMN, "The column of each transaction's own weight.")
    as_of: str | None = option(WEIGHTS, values.TIME, "Use only the periods that had ended by this time.")
    lookback: int | None = option(WEIGHTS, whole(1, limits.PERIODS), "Use only the latest periods, this many.")
    partition_column: str | None = option(WEIGHTS, COLUMN,
        "A date column by which the files are partitioned, so that as_of and lookback skip whole files.")

    hierarchy: Any = option(HIERARCHY, values.HIERARCHY, "A file, table or mapping that gives each child its parent.")
    hierarchy_columns: tuple[str, ...] = option(HIERARCHY, COLUMNS,
        "Reads the hierarchy as a product list with these columns, leaf first: product, category, department.", ())
    level: int | None = option(HIERARCHY, whole(1),
        "Mine only the nodes at this depth (1 is the top), and the leaves that are less deep.")
    under: tuple[str, ...] = option(HIERARCHY, values.texts("nodes of the hierarchy", "NODE"),
        "Mine only what lies below these nodes.", ())

    holdout_from: str | None = option(HELD_OUT, values.TIME,
        "Learn from the rows before this time, and test on the rest.")
    shuffle_steps: int | None = option(HELD_OUT, whole(2, limits.SHUFFLE_STEPS),
        "A baseline goes by the consequent's rate within this many steps either side. By default 256, but at most 28 "
        "days and at least five windows.")
    cycle: tuple[str | float, ...] = option(HELD_OUT, values.CYCLES,
        "The cycles that baselines allow for, or none. By default the day, week and year; for a time that is a number, "
        "those found in the data.", ())
    max_tested: int = option(HELD_OUT, whole(0),
        "How many of the best rules get a baseline and a test, and how many of the two-item rules.", 1000)
    # fmt: on

    @staticmethod
    def parse(given: Mapping[str, Any]) -> "Options":
        """Options from keywords, TOML or flags. Each value is checked alone; options/checks.py checks combinations."""
        return parse_options(Options, given)

    @staticmethod
    def of_run(summary: Mapping[str, Any]) -> "Options":
        """The options that a summary records. If time was a column of dates, `step` defaults to one day."""
        implied = {"step": "1d"} if (summary.get("clock") or {}).get("unit") == "day" else {}
        given = {name: value for name, value in summary["options"].items() if value is not None}
        return Options.parse(implied | given)

    def recorded(self) -> dict[str, Any]:
        """The options as JSON, without credentials. The hierarchy is saved as a table of its own."""
        recorded = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()}
        if self.hierarchy is not None:
            recorded["hierarchy"] = redact(self.hierarchy) if isinstance(self.hierarchy, str) else "hierarchy"
        recorded["scratch"] = self.scratch and redact(self.scratch)
        return recorded | {"reader_options": dict.fromkeys(self.reader_options, "***")}

    @property
    def weighted(self) -> bool:
        return self.weights is not None or self.half_life is not None or self.weight is not None

    @property
    def dimensions(self) -> list[str]:
        """The columns that offsets run along."""
        return [*([self.time] if self.time else []), *self.space]

    @property
    def spans(self) -> tuple[int, ...]:
        """`maxspan` in time, which is 0 without a time column, and then in each dimension of space."""
        given = self.maxspan if isinstance(self.maxspan, tuple) else (self.maxspan,) * len(self.dimensions)
        return given if self.time else (0, *given)

    @property
    def step_duration(self) -> str | None:
        """The step, if it is a length of time. With holes skipped, steps are not evenly spaced."""
        return self.step if isinstance(self.step, str) and self.holes == "empty" else None

    @property
    def lagged(self) -> bool:
        return bool(self.within) or any(values.several(self.maxspan))

    @property
    def makes_items(self) -> bool:
        return bool(self.categories or self.flags or self.bins or self.changes)

    @property
    def has_templates(self) -> bool:
        return bool(self.antecedent or self.consequent or self.require)


GROUP_OF = {declared.name: declared.metadata["group"] for declared in fields(Options)}
# The options that `evaluate` takes. The model fixes the others, so that new data is prepared as its own was.
CHANGEABLE = [name for name, group in GROUP_OF.items() if group in (READING, HELD_OUT) and name != "holdout_from"]
CHANGEABLE += ["where", "execution", "scratch"]
FOR_PREDICT = [name for name in CHANGEABLE if GROUP_OF[name] != HELD_OUT]
