"""Existing rules, made ready to be counted in other data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.mining.arrays import offsets, sort_key
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.vocabulary import index_of
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.decode import in_consequent
from intertx_spark.mining.itemsets.trie import Itemsets
from intertx_spark.mining.result import EncodedBatch, ItemDictionary
from intertx_spark.mining.rules.supports import SupportIndex


@dataclass
class Splits:
    """Rules as rows of ascending codes, padded with -1, and a mask for each side."""

    codes: ndarray
    antecedent: ndarray
    consequent: ndarray

    @staticmethod
    def following_themselves(later: ndarray, items: int) -> "Splits":
        """For each code, the rule that its item at the origin brings it."""
        ones = np.ones(len(later), np.int64)
        return Splits(np.stack([later % items, later], axis=1).astype(np.int32), ones, 2 * ones)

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
class RuleSet:
    dictionary: ItemDictionary
    batches: list[EncodedBatch]
    window: Window
    items: pa.Array

    @staticmethod
    def of(dictionary: ItemDictionary, batches: list[EncodedBatch], window: Window) -> "RuleSet":
        """The items in the most rules come last, so that rare ones are the anchors."""
        uses = np.zeros(len(dictionary.item) + 1)
        for batch in batches:
            uses += np.bincount(batch.entries.ravel(), minlength=len(uses))
        encoded = dictionary.item.dictionary_encode()
        order = np.argsort(np.bincount(encoded.indices.to_numpy(), uses[:-1]), kind="stable")
        return RuleSet(dictionary, batches, window, encoded.dictionary.take(order))

    def supports(self, database: TransactionDatabase) -> SupportIndex:
        return SupportIndex(Itemsets.none(database), self.window.constraints(len(self.items)), self.window.slots)

    def splits(self, batch: EncodedBatch) -> Splits:
        code = self.window.slot_of(self.dictionary.low, self.dictionary.high) * len(self.items) + index_of(
            self.dictionary.item, self.items
        )
        padding = np.iinfo(np.int32).max // 2
        marked = np.sort(np.append(code, padding).astype(np.int32)[batch.entries] * 2 + in_consequent(batch), axis=1)
        real, bits = marked >> 1 != padding, 1 << np.arange(marked.shape[1])
        consequent = (marked & 1) @ bits
        return Splits(np.where(real, marked >> 1, -1), real @ bits - consequent, consequent)

    def joined(self, batches: list[EncodedBatch]) -> EncodedBatch:
        width, padding = max(batch.entries.shape[1] for batch in batches), len(self.dictionary.item)
        entries = [
            np.pad(s.entries, ((0, 0), (0, width - s.entries.shape[1])), constant_values=padding) for s in batches
        ]
        columns = {name: np.concatenate([batch.columns[name] for batch in batches]) for name in batches[0].columns}
        return EncodedBatch(
            np.vstack(entries), columns, np.concatenate([np.asarray(batch.consequent) for batch in batches])
        )

    def column(self, name: str) -> ndarray:
        return np.concatenate([batch.columns[name] for batch in self.batches])

    def sizes(self) -> ndarray:
        """Each rule's number of items."""
        return np.concatenate(
            [(batch.entries < len(self.dictionary.item)).sum(axis=1, dtype=np.int8) for batch in self.batches]
        )

    def _by_batch(self, places: ndarray) -> Iterator[tuple[EncodedBatch, slice, ndarray]]:
        """Each batch, the part of the ascending `places` that lies in it, and those as its rows."""
        starts = offsets(np.array([*map(len, self.batches)]))
        for batch, start, ends in zip(self.batches, starts, pairwise(np.searchsorted(places, starts)), strict=False):
            yield batch, slice(*ends), places[slice(*ends)] - start

    def take(self, places: ndarray) -> "RuleSet":
        """The rules at these ascending places, in one batch."""
        return replace(self, batches=[self.joined([batch.take(rows) for batch, _, rows in self._by_batch(places)])])

    def with_columns(self, columns: dict[str, ndarray], places: ndarray) -> list[EncodedBatch]:
        """The batches with columns that have these values at the ascending places, and are null elsewhere."""
        batches = []
        for batch, part, rows in self._by_batch(places):
            filled = {name: np.broadcast_to(np.nan, len(batch)) for name in columns}
            for name, values in columns.items() if len(rows) else ():
                filled[name] = filled[name].copy()
                filled[name][rows] = values[part]
            batches.append(batch.with_columns(filled))
        return batches

    def top(self, keys: ndarray, among: ndarray, count: int) -> ndarray:
        """The places of the `count` rules with the largest keys, of those marked. Ties go by length, then by items."""
        places = np.flatnonzero(among)
        if not 0 < count < len(places):
            return places[: max(count, 0)]
        least = np.partition(keys[places], -count)[-count]
        above, tied = places[keys[places] > least], places[keys[places] == least]
        [batch], padding = self.take(tied).batches, len(self.dictionary.item)
        sides = [
            np.sort(np.where(in_consequent(batch) == side, batch.entries, padding), axis=1) for side in (False, True)
        ]
        order = np.argsort(sort_key([(batch.entries < padding).sum(axis=1), *np.hstack(sides).T.astype(np.int64)]))
        return np.union1d(above, tied[order[: count - len(above)]])

    def top_and_top_pairs(self, keys: ndarray, count: int) -> ndarray:
        """The places of the `count` rules with the largest keys, and of as many two-item rules."""
        return np.union1d(*(self.top(keys, among, count) for among in (np.ones(len(keys), bool), self.sizes() == 2)))
