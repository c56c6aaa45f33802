"""A run's itemsets and rules as integers, which is all that the driver keeps of them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

TEST_COUNTS = ("test_freq", "test_antecedent_freq")
TEST_SHARES = (
    "prediction_rate",
    "test_base_rate",
    "test_lift",
    "test_baseline",
    "persistence_rate",
    "p_value",
    "q_value",
)


@dataclass
class ItemDictionary:
    """The extended items that encoded batches refer to, in the order in which a table lists them."""

    item: pa.Array
    low: ndarray  # offsets from the anchor, time first
    high: ndarray
    ranged: bool
    label: pa.Array | None = None


@dataclass
class EncodedBatch:
    """Some itemsets or rules. A row of `entries` indexes the dictionary, and is padded with its length."""

    entries: ndarray
    columns: dict[str, ndarray]
    consequent: ndarray | None = None  # for rules: a mask of the row's entries that are in the consequent

    def __len__(self) -> int:
        return len(self.entries)

    def take(self, rows: ndarray | slice) -> "EncodedBatch":
        consequent = None if self.consequent is None else self.consequent[rows]
        columns = {name: values[rows] for name, values in self.columns.items()}
        return EncodedBatch(self.entries[rows], columns, consequent)

    def split(self, rows: int) -> list["EncodedBatch"]:
        return [self.take(slice(start, start + rows)) for start in range(0, len(self), rows)]

    def with_columns(self, columns: dict[str, ndarray]) -> "EncodedBatch":
        return replace(self, columns={**self.columns, **columns})


@dataclass
class MiningResult:
    """The two tables, encoded, and the summary of the run."""

    dictionary: ItemDictionary
    itemsets: list[EncodedBatch] = field(default_factory=list)
    rules: list[EncodedBatch] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    best_confidence: float = -1.0  # among all rules tried, to explain an empty result
    rule_count: int = 0  # rules made, even if rules=False leaves them out


class ItemEncoder:
    """Turns the search's codes into indexes of a dictionary of just the codes in use."""

    def __init__(self, codes: ndarray, items: pa.Array, low: ndarray, high: ndarray, ranged: bool) -> None:
        slot, item = np.divmod(np.flatnonzero(np.bincount(codes)), max(len(items), 1))
        keys = {f"offset_{axis}": offset for axis, offset in enumerate(low[slot].T)} | {"item": items.take(item)}
        order = pa.table(keys | {"at": np.arange(len(slot))}).sort_by([(name, "ascending") for name in keys])
        slot, item = slot[order["at"].to_numpy()], item[order["at"].to_numpy()]
        self.dictionary = ItemDictionary(items.take(item), low[slot], high[slot], ranged)
        self._entry = np.full(len(low) * len(items) + 1, len(slot), np.min_scalar_type(len(slot)))
        self._entry[slot * len(items) + item] = np.arange(len(slot))

    def entries(self, codes: ndarray) -> ndarray:
        return self._entry[codes]
