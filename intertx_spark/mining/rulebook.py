"""Existing rules, made ready to be counted in other data."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.mining.data import Data
from intertx_spark.mining.findings import Legend, Sheet
from intertx_spark.mining.itemsets import Itemsets
from intertx_spark.mining.sides import Known
from intertx_spark.mining.spelling import in_consequent
from intertx_spark.mining.vocabulary import index_of
from intertx_spark.mining.window import Window


@dataclass
class Splits:
    """Rules as rows of ascending codes, padded with -1, and a mask for each side."""

    codes: ndarray
    antecedent: ndarray
    consequent: ndarray

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def rows(self) -> ndarray:
        return np.arange(len(self), dtype=np.int32)

    def take(self, rows: ndarray) -> "Splits":
        return Splits(self.codes[rows], self.antecedent[rows], self.consequent[rows])

    def first_of(self, masks: ndarray) -> ndarray:
        """The code of each mask's earliest item."""
        return self.codes[self.rows, np.log2(masks & -masks).astype(int)]


@dataclass
class Rulebook:
    legend: Legend
    sheets: list[Sheet]
    window: Window
    items: pa.Array

    @staticmethod
    def of(legend: Legend, sheets: list[Sheet], window: Window) -> "Rulebook":
        """The items in the most rules come last, so that rare ones are the anchors."""
        uses = np.zeros(len(legend.item) + 1)
        for sheet in sheets:
            uses += np.bincount(sheet.entries.ravel(), minlength=len(uses))
        encoded = legend.item.dictionary_encode()
        order = np.argsort(np.bincount(encoded.indices.to_numpy(), uses[:-1]), kind="stable")
        return Rulebook(legend, sheets, window, encoded.dictionary.take(order))

    def known(self, data: Data) -> Known:
        return Known(Itemsets.none(data), self.window.grammar(len(self.items)), self.window.slots)

    def splits(self, sheet: Sheet) -> Splits:
        code = self.window.slot_of(self.legend.low, self.legend.high) * len(self.items) + index_of(
            self.legend.item, self.items
        )
        padding = np.iinfo(np.int32).max // 2
        marked = np.sort(np.append(code, padding).astype(np.int32)[sheet.entries] * 2 + in_consequent(sheet), axis=1)
        real, bits = marked >> 1 != padding, 1 << np.arange(marked.shape[1])
        consequent = (marked & 1) @ bits
        return Splits(np.where(real, marked >> 1, -1), real @ bits - consequent, consequent)

    def joined(self, sheets: list[Sheet]) -> Sheet:
        width, padding = max(sheet.entries.shape[1] for sheet in sheets), len(self.legend.item)
        entries = [
            np.pad(s.entries, ((0, 0), (0, width - s.entries.shape[1])), constant_values=padding) for s in sheets
        ]
        columns = {name: np.concatenate([sheet.columns[name] for sheet in sheets]) for name in sheets[0].columns}
        return Sheet(np.vstack(entries), columns, np.concatenate([np.asarray(sheet.consequent) for sheet in sheets]))

    def best(self, scores: list[ndarray], count: int) -> tuple["Rulebook", ndarray]:
        """The rules with the highest scores, in one sheet, and their places among all."""
        chosen = np.sort(np.argsort(-np.concatenate(scores), kind="stable")[:count])
        starts = np.cumsum([0, *map(len, self.sheets)])
        parts = [
            sheet.take(chosen[(chosen >= a) & (chosen < b)] - a)
            for sheet, a, b in zip(self.sheets, starts, starts[1:], strict=False)
        ]
        return replace(self, sheets=[self.joined(parts)]), chosen
