"""The rules most worth a look: those whose confidence, at its lower bound, is furthest above their baseline."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.mining.apply.scores import SCORE_COLUMNS, rank_keys, scores
from intertx_spark.storage.saved import Page, SavedPage, sides

_BATCH_ROWS = 1 << 17
_FIRST_BATCH_ROWS = 256
_CANDIDATE = pa.schema(
    {"key": pa.float64(), "consequent": pa.string(), "antecedent": pa.string(), "page": pa.int64(), "row": pa.int64()}
)
_FETCHED = -1  # the page of a candidate whose columns have been fetched


def best_rules(pages: Iterable[Page], count: int, per_consequent: int | None = 3, every_lag: bool = False) -> pa.Table:
    """The `count` best rules with their `score`, best first, and at most `per_consequent` for one set of items.

    Of the rules with the same items on each side, only the best is listed, unless `every_lag` is set.
    Ties go to the shorter antecedent and then by text, so neither the order nor the size of the pages matters.
    With no page at all, `score` is the only column.
    """
    top = _TopRules(max(count, 0), per_consequent, every_lag)
    for number, page in enumerate(pages):
        top.offer(number, page)
    top.fetch_best()
    if top.best is None:
        return pa.table({"score": pa.array([], pa.float64())})
    score = scores(*(top.best[name].to_numpy() for name in SCORE_COLUMNS))
    return top.best.drop_columns("key").append_column("score", pa.array(score, pa.float64()))


class _TopRules:
    """The best rules so far. Whole rows are slow to fetch, so candidates are tracked by rank key and items."""

    def __init__(self, count: int, cap: int | None, every_lag: bool) -> None:
        self.count, self.cap, self.every_lag = count, count if cap is None else cap, every_lag
        self.by_consequent = cap is not None
        self.candidates = _CANDIDATE.empty_table()
        self.pages: dict[int, Page] = {}  # those with candidates yet to be fetched
        self.best: pa.Table | None = None
        self.floor = -np.inf if count else np.inf  # the key of the last place, once the list is full
        self.capped = self.candidates  # the worst candidate of each consequent that has reached the cap

    def offer(self, number: int, page: Page) -> None:
        key = rank_keys(**page.numbers(SCORE_COLUMNS))
        for batch in self._batches(page, key):
            rows = batch[key[batch] >= self.floor]
            consequents = _items(page, "consequent", rows, self.by_consequent or not self.every_lag)
            bars = self.capped["key"].take(pc.index_in(consequents, self.capped["consequent"].combine_chunks()))
            hopeful = key[rows] >= bars.fill_null(-np.inf).to_numpy()
            if len(rows := rows[hopeful]):
                items = consequents.filter(hopeful), _items(page, "antecedent", rows, not self.every_lag)
                self.pages[number] = page
                self._admit(pa.table([key[rows], *items, np.full(len(rows), number), rows], schema=_CANDIDATE))
            # Only whole rows can break ties, so many of them must be fetched to bound the memory.
            if len(self.candidates) > self.count + _BATCH_ROWS:
                self.fetch_best()
        if self.pages and not isinstance(page, SavedPage):
            self.fetch_best()  # such a page holds its rows, and so cannot be kept
        if self.best is None and not self.pages:
            self.best = _fetch(page, self.candidates.slice(0, 0))  # an empty answer has the columns too

    def fetch_best(self) -> None:
        """Fetches the candidates, and keeps exactly the best rules so far."""
        fetched = [] if self.best is None else [self.best]
        for number, page in self.pages.items():
            fetched.append(_fetch(page, self.candidates.filter(pc.field("page") == number)))
        if not fetched:
            return
        rules = pa.concat_tables(fetched, promote_options="permissive")
        length = pc.list_value_length(rules["antecedent"])
        ties = pa.table({"key": rules["key"], "length": length, "rule": rules["rule"]})
        order = pc.sort_indices(ties, [("key", "descending"), ("length", "ascending"), ("rule", "ascending")])
        nowhere = np.full(len(rules), _FETCHED)
        items = _item_sets(rules["consequent"]), _item_sets(rules["antecedent"])
        pool = pa.table([rules["key"], *items, nowhere, nowhere], schema=_CANDIDATE).take(order)
        distinct = np.flatnonzero(self._leaders(pool) == np.arange(len(pool)))
        chosen = distinct[places_in_group(self._groups(pool)[distinct]) < self.cap][: self.count]
        self.best, self.candidates, self.pages = rules.take(order.take(chosen)), pool.take(chosen), {}

    def _batches(self, page: Page, key: np.ndarray) -> Iterator[np.ndarray]:
        rows = np.flatnonzero(key >= self.floor)
        first = self.count + _FIRST_BATCH_ROWS
        if isinstance(page, SavedPage):
            yield rows  # a row group is decoded whole, however few rows are wanted
            return
        if len(rows) > first:
            # The best few usually raise the floor above all the others.
            rows = rows[np.argpartition(-key[rows], first)]
        yield from np.split(rows, range(first, len(rows), _BATCH_ROWS))

    def _groups(self, pool: pa.Table) -> np.ndarray:
        """A number that the candidates under one cap share."""
        return _codes(pool["consequent"]) if self.by_consequent else np.zeros(len(pool), np.int64)

    def _leaders(self, pool: pa.Table) -> np.ndarray:
        """For each candidate, the row of the first that it may not be listed with. That may be its own."""
        if self.every_lag:
            return np.arange(len(pool))
        pairs = _codes(pool["consequent"]) * len(pool) + _codes(pool["antecedent"])
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        return first[pair]

    def _admit(self, newcomers: pa.Table) -> None:
        """Keeps every rule that could be among the best, however the ties fall."""
        pool = pa.concat_tables([self.candidates, newcomers]).sort_by([("key", "descending")])
        key, group, leader = pool["key"].to_numpy(), self._groups(pool), self._leaders(pool)
        distinct = np.flatnonzero(leader == np.arange(len(pool)))
        place = places_in_group(group[distinct])
        last = distinct[place == self.cap - 1]
        bar = np.full(len(pool), -np.inf)
        bar[group[last]] = key[last]
        if len(allowed := key[distinct[place < self.cap]]) >= self.count:
            self.floor = allowed[self.count - 1]
        self.capped = pool.take(last[key[last] >= self.floor])
        self.candidates = pool.filter(key >= np.maximum(np.maximum(bar[group], key[leader]), self.floor))
        self.pages = {n: self.pages[n] for n in pc.unique(self.candidates["page"]).to_pylist() if n != _FETCHED}


def _fetch(page: Page, candidates: pa.Table) -> pa.Table:
    return page.take(candidates["row"].to_numpy()).append_column("key", candidates["key"])


def _items(page: Page, side: str, rows: np.ndarray, needed: bool) -> pa.Array:
    if not (needed and len(rows)):
        return pa.repeat("", len(rows))
    return _item_sets(sides(page, side, rows))


def _codes(texts: pa.ChunkedArray) -> np.ndarray:
    return texts.combine_chunks().dictionary_encode().indices.to_numpy().astype(np.int64)


def places_in_group(group: np.ndarray) -> np.ndarray:
    """For each number, how many equal ones come before it."""
    order = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    place = np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place


def _item_sets(lists: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A text for each side, the same for sides that name the same items at any offsets."""
    lists = lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists
    items = lists.flatten().field("item").cast(pa.string())
    if len(items) == len(lists):
        return items
    names = pc.unique(items).sort()
    side = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).to_numpy())
    pairs = np.sort(side * len(names) + pc.index_in(items, names).to_numpy())
    side, name = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(names))
    starts = np.searchsorted(side, np.arange(len(lists) + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, names.take(name)), "\0")
