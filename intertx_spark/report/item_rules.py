"""Each item's best and most frequent rules, so that a report's cap on rules leaves out no item."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.mining.apply.scores import SCORE_COLUMNS, rank_keys
from intertx_spark.model.ranking import places_in_group
from intertx_spark.report.rows import page_bytes
from intertx_spark.storage.saved import Page, sides

MOST_PER_ITEM = 25
_MOST_HELD = 200_000  # places in all the lists, beyond the first of each
_BATCH_ROWS = 1 << 17
_SIDES = ("antecedent", "consequent")
_LISTS = 6  # for each item: on either side, its best longer rules, and its best and most frequent two-item rules
_ENTRY = np.dtype([("list", np.int64), ("value", np.float64), ("tie", np.int64), ("row", np.int64)])


@dataclass(frozen=True)
class ItemRules:
    rules: pa.Table
    depth: int  # how many of each list are all there


def item_rules(pages: Iterable[Page], most_bytes: int) -> ItemRules:
    """The first rules of every item's lists. The lists are shortened alike to fit in `most_bytes` of the page."""
    lists = _Lists()
    for page in pages:
        columns = page.numbers([*SCORE_COLUMNS, "freq"])
        freq, key = columns.pop("freq"), rank_keys(**columns)
        for start in range(0, len(page), _BATCH_ROWS):
            rows = np.arange(start, min(start + _BATCH_ROWS, len(page)))
            lists.offer(page, rows, key[rows], freq[rows])
    lists.trim()
    if not lists.tables:
        return ItemRules(pa.table({}), lists.depth)
    (rules,), (entries,) = lists.tables, lists.entries
    place = np.full(len(rules), lists.depth)
    np.minimum.at(place, entries["row"], places_in_group(entries["list"]))
    order = pc.sort_indices(
        pa.table({"place": place, "freq": rules["freq"], "rule": rules["rule"]}),
        [("place", "ascending"), ("freq", "descending"), ("rule", "ascending")],
    ).to_numpy()
    fitting = int(np.searchsorted(np.cumsum(page_bytes(rules)[order]), most_bytes))
    depth = lists.depth if fitting == len(order) else int(place[order[fitting]])
    return ItemRules(rules.take(order[:fitting]), depth)


class _Lists:
    def __init__(self) -> None:
        self.depth = MOST_PER_ITEM
        self.codes: dict[str | int, int] = {}
        self.tables: list[pa.Table] = []
        self.entries: list[np.ndarray] = []  # `row` counts through all of `tables`
        self.floor = np.empty(0)  # the last value of each list that was full at the last trim

    def offer(self, page: Page, rows: np.ndarray, key: np.ndarray, freq: np.ndarray) -> None:
        rule, first_list, tie = self._items(page, rows)
        paired = np.bincount(rule)[rule] == 2
        owner = np.concatenate([rule, rule[paired]])
        number = np.concatenate([first_list + paired, first_list[paired] + 2])
        value = np.concatenate([key[rule], freq[rule[paired]]])
        self.floor = np.pad(self.floor, (0, _LISTS * len(self.codes) - len(self.floor)), constant_values=-np.inf)
        hopeful = value >= self.floor[number]
        if not hopeful.any():
            return
        fresh, row = np.unique(owner[hopeful], return_inverse=True)
        fields = [number[hopeful], value[hopeful], tie[owner[hopeful]], sum(map(len, self.tables)) + row]
        self.entries.append(np.asarray(np.rec.fromarrays(fields, dtype=_ENTRY)))
        self.tables.append(page.take(rows[fresh]))
        # A trim sorts all the entries, so small pages share one.
        if sum(map(len, self.entries)) > 2 * len(self.entries[0]) or len(self.entries[-1]) > _BATCH_ROWS:
            self.trim()

    def trim(self) -> None:
        """Leaves one table and one array of entries, by list and then best first."""
        if not self.tables:
            return
        pool = np.concatenate(self.entries)
        pool = pool[np.lexsort([pool["tie"], -pool["value"], pool["list"]])]
        # An item at two offsets of one side brings its rule twice.
        pool = pool[(np.diff(pool["row"], prepend=-1) != 0) | (np.diff(pool["list"], prepend=-1) != 0)]
        place = places_in_group(pool["list"])
        crowded = np.flatnonzero(np.cumsum(np.bincount(place)) > _MOST_HELD)
        self.depth = max(1, int(crowded.min(initial=self.depth)))
        last, pool = pool[place == self.depth - 1], pool[place < self.depth]
        self.floor[last["list"]] = last["value"]
        kept, pool["row"] = np.unique(pool["row"], return_inverse=True)
        self.tables, self.entries = [pa.concat_tables(self.tables, promote_options="permissive").take(kept)], [pool]

    def _items(self, page: Page, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each item of each rule, the rule and the first of the item's three lists on that side. Then a hash of
        each rule, which breaks ties so that the order of the pages does not matter."""
        rules, lists, tie = [], [], np.zeros(len(rows), np.int64)
        for side, name in enumerate(_SIDES):
            column = sides(page, name, rows)
            items, *offsets = column.flatten().flatten()
            encoded = items.dictionary_encode()
            names, at = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
            codes = np.array([self.codes.setdefault(item, len(self.codes)) for item in names])
            hashes = np.array([zlib.crc32(f"{side}{item}".encode()) for item in names], np.int64)[at]
            for offset in offsets:
                hashes = (hashes + offset.to_numpy()) * 1_000_000_007
                hashes ^= hashes >> 29
            sizes = pc.list_value_length(column).to_numpy()
            tie += np.add.reduceat(hashes, np.cumsum(sizes) - sizes)
            rules.append(np.repeat(np.arange(len(rows)), sizes))
            lists.append(_LISTS * codes[at] + 3 * side)
        return np.concatenate(rules), np.concatenate(lists), tie
