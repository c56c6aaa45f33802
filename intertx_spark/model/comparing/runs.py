"""One of the two runs that are compared, with its rules as integers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray
from pandas.util import hash_array

from intertx_spark.items.normal_form import normal_texts
from intertx_spark.mining.decode import rule_sides
from intertx_spark.mining.result import EncodedBatch
from intertx_spark.model.measures import measure
from intertx_spark.model.reloading import encoded_rules
from intertx_spark.model.table_sources import EncodedTable, SavedTable
from intertx_spark.options import Options


@dataclass
class Run:
    summary: dict[str, Any]
    tables: Mapping[str, EncodedTable | SavedTable]
    learned: Mapping[str, pa.Table]

    @cached_property
    def options(self) -> Options:
        return Options.of_run(self.summary)

    @cached_property
    def rules(self) -> EncodedTable:
        if isinstance(table := self.tables["rules"], EncodedTable):
            return table
        return encoded_rules(table.pages(), table.schema(), self.summary, self.learned.get("labels"))

    @property
    def transactions(self) -> int:
        return self.summary["transactions"]

    def column(self, name: str) -> ndarray:
        """A figure of every rule."""
        return np.concatenate([np.zeros(0), *(measure(batch.columns, name) for batch in self.rules.batches)])

    def slices(self) -> Iterator[tuple[EncodedBatch, slice]]:
        """Each batch, and where its rules lie among all."""
        start = 0
        for batch in self.rules.batches:
            yield batch, slice(start, start := start + len(batch))

    def names(self, renamed: Mapping[str, str]) -> pa.Array:
        """The item of each dictionary entry as text. `renamed` gives the other run's names for some."""
        texts = normal_texts(self.rules.form.dictionary.item.cast(pa.string()))
        return pa.array([renamed.get(text, text) for text in texts.to_pylist()], pa.string()) if renamed else texts

    def keys(self, renamed: Mapping[str, str]) -> ndarray:
        """A 64-bit hash of each rule's items and offsets. Its text would not do, as display names change."""
        dictionary, items = self.rules.form.dictionary, hashed(self.names(renamed))
        keys = np.zeros(sum(map(len, self.rules.batches)), np.uint64)
        for batch, rows in self.slices():
            for side in rule_sides(dictionary, batch):
                entries = items[side.entry]
                for offset in (*side.low, *side.high):
                    entries = hash_array(entries + offset.astype(np.uint64))
                keys[rows] = hash_array(keys[rows] + np.add.reduceat(entries, side.ptr.to_numpy()[:-1]))
        return keys


def hashed(names: pa.Array) -> ndarray:
    return hash_array(names.to_numpy(zero_copy_only=False))
