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
from intertx_spark.storage.saved import Page, RulePage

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
    if lists.rules is None:
        return ItemRules(pa.table({}), lists.depth)
    place = np.full(len(lists.rules), lists.depth)
    np.minimum.at(place, lists.entries["row"], places_in_group(lists.entries["list"]))
    order = pc.sort_indices(
        pa.table({"place": place, "freq": lists.rules["freq"], "rule": lists.rules["rule"]}),
        [("place", "ascending"), ("freq", "descending"), ("rule", "ascending")],
    ).to_numpy()
    fitting = int(np.searchsorted(np.cumsum(page_bytes(lists.rules)[order]), most_bytes))
    depth = lists.depth if fitting == len(order) else int(place[order[fitting]])
    return ItemRules(lists.rules.take(order[:fitting]), depth)


class _Lists:
    def __init__(self) -> None:
        self.depth = MOST_PER_ITEM
        self.codes: dict[str | int, int] = {}
        self.entries = np.empty(0, _ENTRY)  # by list, then best first; `row` is a row of `rules`
        self.rules: pa.Table | None = None

    def offer(self, page: Page, rows: np.ndarray, key: np.ndarray, freq: np.ndarray) -> None:
        rule, first_list, tie = self._items(page, rows)
        paired = np.bincount(rule)[rule] == 2
        owner = np.concatenate([rule, rule[paired]])
        number = np.concatenate([first_list + paired, first_list[paired] + 2])
        value = np.concatenate([key[rule], freq[rule[paired]]])
        floor = np.full(_LISTS * len(self.codes), -np.inf)
        last = self.entries[places_in_group(self.entries["list"]) == self.depth - 1]
        floor[last["list"]] = last["value"]
        hopeful, held = value >= floor[number], 0 if self.rules is None else len(self.rules)
        owner = owner[hopeful]
        newcomers = np.rec.fromarrays([number[hopeful], value[hopeful], tie[owner], held + owner], dtype=_ENTRY)
        pool = np.concatenate([self.entries, newcomers])
        pool = pool[np.lexsort([pool["tie"], -pool["value"], pool["list"]])]
        # An item at two offsets of one side brings its rule twice.
        pool = pool[(np.diff(pool["row"], prepend=-1) != 0) | (np.diff(pool["list"], prepend=-1) != 0)]
        place = places_in_group(pool["list"])
        crowded = np.flatnonzero(np.cumsum(np.bincount(place)) > _MOST_HELD)
        self.depth = max(1, int(crowded.min(initial=self.depth)))
        self.entries = pool[place < self.depth]
        kept, self.entries["row"] = np.unique(self.entries["row"], return_inverse=True)
        tables = [] if self.rules is None else [self.rules.take(kept[kept < held])]
        if len(fresh := kept[kept >= held] - held):
            tables.append(page.take(rows[fresh]))
        self.rules = pa.concat_tables(tables, promote_options="permissive")

    def _items(self, page: Page, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each item of each rule, the rule and the first of the item's three lists on that side. Then a hash of
        each rule, which breaks ties so that the order of the pages does not matter."""
        rules, lists, tie = [], [], np.zeros(len(rows), np.int64)
        for side, name in enumerate(_SIDES):
            column = page.sides(name, rows) if isinstance(page, RulePage) else page.take(rows)[name]
            column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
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
