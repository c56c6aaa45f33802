"""The rules most worth a look: those whose confidence is surely furthest above the base rate."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.storage.saved import Page, RulePage, SavedPage

SCORE_COLUMNS = ("confidence", "antecedent_freq", "consequent_support")
_Z_95 = 1.959963984540054
_BATCH_ROWS = 1 << 17
_FIRST_BATCH_ROWS = 256
_CONTENDER = pa.schema({"score": pa.float64(), "key": pa.string(), "page": pa.int64(), "row": pa.int64()})
_SETTLED = -1  # the page of a contender whose columns have been fetched


def scores(confidence: np.ndarray, antecedent_freq: np.ndarray, consequent_support: np.ndarray) -> np.ndarray:
    """Wilson's 95% lower bound of the confidence, minus the base rate. A rule with a null figure scores -inf."""
    hits = confidence * antecedent_freq
    spread = _Z_95 * np.sqrt(np.maximum(hits * (1 - confidence), 0) + _Z_95**2 / 4)
    score = (hits + _Z_95**2 / 2 - spread) / (antecedent_freq + _Z_95**2) - consequent_support
    return np.where(np.isnan(score), -np.inf, score)


def best_rules(pages: Iterable[Page], count: int, per_consequent: int | None = 3) -> pa.Table:
    """The `count` best rules with their `score`, best first, and at most `per_consequent` for one set of items.

    Ties go to the shorter antecedent and then by text, so neither the order nor the size of the pages matters.
    With no page at all, `score` is the only column.
    """
    shortlist = _Shortlist(max(count, 0), per_consequent)
    for number, page in enumerate(pages):
        shortlist.offer(number, page)
    return shortlist.settle()


class _Shortlist:
    """Follows the contenders by score and consequent alone, since whole rows are slow to fetch."""

    def __init__(self, count: int, cap: int | None) -> None:
        self.count, self.cap = count, cap
        self.contenders = _CONTENDER.empty_table()
        self.pages: dict[int, Page] = {}  # those with contenders yet to be fetched
        self.settled: pa.Table | None = None
        self.floor = -np.inf if count else np.inf  # the score of the last place, once the list is full
        self.capped = self.contenders  # the last place of each consequent that has all it may

    def offer(self, number: int, page: Page) -> None:
        score = scores(**page.numbers(SCORE_COLUMNS))
        for batch in self._batches(page, score):
            rows = batch[score[batch] >= self.floor]
            if len(rows):
                columns = [score[rows], self._keys(page, rows), np.full(len(rows), number), rows]
                self.pages[number] = page
                self._admit(pa.table(columns, schema=_CONTENDER))
            # Only whole rows can break ties, so many of them must be settled to bound the memory.
            if len(self.contenders) > self.count + _BATCH_ROWS:
                self.settle()
        if self.pages and not isinstance(page, SavedPage):
            self.settle()  # such a page holds its rows, and so cannot be kept
        if self.settled is None and not self.pages:
            self.settled = _fetch(page, self.contenders.slice(0, 0))  # an empty answer has the columns too

    def settle(self) -> pa.Table:
        """Fetches the contenders, and keeps exactly the best rules so far."""
        fetched = [] if self.settled is None else [self.settled]
        for number, page in self.pages.items():
            fetched.append(_fetch(page, self.contenders.filter(pc.field("page") == number)))
        if not fetched:
            return self.contenders.select(["score"])
        rules = pa.concat_tables(fetched, promote_options="permissive")
        length = pc.list_value_length(rules["antecedent"])
        ties = pa.table({"score": rules["score"], "length": length, "rule": rules["rule"]})
        order = pc.sort_indices(ties, [("score", "descending"), ("length", "ascending"), ("rule", "ascending")])
        keys = _item_sets(rules["consequent"]).take(order)
        chosen = np.flatnonzero(_places(keys)[0] < (self.count if self.cap is None else self.cap))[: self.count]
        self.settled, self.pages = rules.take(order.take(chosen)), {}
        nowhere = np.full(len(chosen), _SETTLED)
        self.contenders = pa.table([self.settled["score"], keys.take(chosen), nowhere, nowhere], schema=_CONTENDER)
        return self.settled

    def _batches(self, page: Page, score: np.ndarray) -> Iterator[np.ndarray]:
        rows = np.flatnonzero(score >= self.floor)
        first = self.count + _FIRST_BATCH_ROWS
        if isinstance(page, SavedPage):
            yield rows  # a row group is decoded whole, however few rows are wanted
            return
        if len(rows) > first:
            # The best few usually raise the floor above all the others.
            rows = rows[np.argpartition(-score[rows], first)]
        yield from np.split(rows, range(first, len(rows), _BATCH_ROWS))

    def _keys(self, page: Page, rows: np.ndarray) -> pa.Array:
        if self.cap is None:
            return pa.repeat("", len(rows))
        return _item_sets(page.consequents(rows) if isinstance(page, RulePage) else page.take(rows)["consequent"])

    def _admit(self, newcomers: pa.Table) -> None:
        """Keeps every rule that could be among the best, however the ties fall."""
        bars = self.capped["score"].take(pc.index_in(newcomers["key"], self.capped["key"].combine_chunks()))
        newcomers = newcomers.filter(pc.greater_equal(newcomers["score"], bars.fill_null(-np.inf)))
        pool = pa.concat_tables([self.contenders, newcomers]).sort_by([("score", "descending")])
        score = pool["score"].to_numpy()
        cap = self.count if self.cap is None else self.cap
        place, group = _places(pool["key"].combine_chunks())
        last = np.flatnonzero(place == cap - 1)
        bar = np.full(len(pool), -np.inf)
        bar[group[last]] = score[last]
        if len(allowed := score[place < cap]) >= self.count:
            self.floor = allowed[self.count - 1]
        self.capped = pool.take(last[score[last] >= self.floor])
        self.contenders = pool.filter(score >= np.maximum(bar[group], self.floor))
        self.pages = {n: self.pages[n] for n in pc.unique(self.contenders["page"]).to_pylist() if n != _SETTLED}


def _fetch(page: Page, contenders: pa.Table) -> pa.Table:
    return page.take(contenders["row"].to_numpy()).append_column("score", contenders["score"])


def _places(keys: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """For each key, how many equal ones come before it, and a number that it shares with just those."""
    group = keys.dictionary_encode().indices.to_numpy()
    order = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    place = np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place, group


def _item_sets(sides: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A text for each side, the same for sides that name the same items at any offsets."""
    lists = sides.combine_chunks() if isinstance(sides, pa.ChunkedArray) else sides
    items = lists.flatten().field("item").cast(pa.string())
    if len(items) == len(lists):
        return items
    names = pc.unique(items).sort()
    side = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).to_numpy())
    pairs = np.sort(side * len(names) + pc.index_in(items, names).to_numpy())
    side, name = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(names))
    starts = np.searchsorted(side, np.arange(len(lists) + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, names.take(name)), "\0")
