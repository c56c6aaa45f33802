"""The rules most worth a look: those whose confidence, at its lower bound, is furthest above the base rate."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.storage.saved import Page, RulePage, SavedPage

SCORE_COLUMNS = ("confidence", "antecedent_freq", "consequent_support")
_Z_95 = 1.959963984540054
_BATCH_ROWS = 1 << 17
_FIRST_BATCH_ROWS = 256
_CANDIDATE = pa.schema({"score": pa.float64(), "key": pa.string(), "page": pa.int64(), "row": pa.int64()})
_FETCHED = -1  # the page of a candidate whose columns have been fetched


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
    top = _TopRules(max(count, 0), per_consequent)
    for number, page in enumerate(pages):
        top.offer(number, page)
    return top.fetch_best()


class _TopRules:
    """The best rules so far. Whole rows are slow to fetch, so candidates are tracked by score and consequent."""

    def __init__(self, count: int, cap: int | None) -> None:
        self.count, self.cap = count, cap
        self.candidates = _CANDIDATE.empty_table()
        self.pages: dict[int, Page] = {}  # those with candidates yet to be fetched
        self.best: pa.Table | None = None
        self.floor = -np.inf if count else np.inf  # the score of the last place, once the list is full
        self.capped = self.candidates  # the worst candidate of each consequent that has reached the cap

    def offer(self, number: int, page: Page) -> None:
        score = scores(**page.numbers(SCORE_COLUMNS))
        for batch in self._batches(page, score):
            rows = batch[score[batch] >= self.floor]
            if len(rows):
                columns = [score[rows], self._keys(page, rows), np.full(len(rows), number), rows]
                self.pages[number] = page
                self._admit(pa.table(columns, schema=_CANDIDATE))
            # Only whole rows can break ties, so many of them must be fetched to bound the memory.
            if len(self.candidates) > self.count + _BATCH_ROWS:
                self.fetch_best()
        if self.pages and not isinstance(page, SavedPage):
            self.fetch_best()  # such a page holds its rows, and so cannot be kept
        if self.best is None and not self.pages:
            self.best = _fetch(page, self.candidates.slice(0, 0))  # an empty answer has the columns too

    def fetch_best(self) -> pa.Table:
        """Fetches the candidates, and keeps exactly the best rules so far."""
        fetched = [] if self.best is None else [self.best]
        for number, page in self.pages.items():
            fetched.append(_fetch(page, self.candidates.filter(pc.field("page") == number)))
        if not fetched:
            return self.candidates.select(["score"])
        rules = pa.concat_tables(fetched, promote_options="permissive")
        length = pc.list_value_length(rules["antecedent"])
        ties = pa.table({"score": rules["score"], "length": length, "rule": rules["rule"]})
        order = pc.sort_indices(ties, [("score", "descending"), ("length", "ascending"), ("rule", "ascending")])
        keys = _item_sets(rules["consequent"]).take(order)
        chosen = np.flatnonzero(_places(keys)[0] < (self.count if self.cap is None else self.cap))[: self.count]
        self.best, self.pages = rules.take(order.take(chosen)), {}
        nowhere = np.full(len(chosen), _FETCHED)
        self.candidates = pa.table([self.best["score"], keys.take(chosen), nowhere, nowhere], schema=_CANDIDATE)
        return self.best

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
        pool = pa.concat_tables([self.candidates, newcomers]).sort_by([("score", "descending")])
        score = pool["score"].to_numpy()
        cap = self.count if self.cap is None else self.cap
        place, group = _places(pool["key"].combine_chunks())
        last = np.flatnonzero(place == cap - 1)
        bar = np.full(len(pool), -np.inf)
        bar[group[last]] = score[last]
        if len(allowed := score[place < cap]) >= self.count:
            self.floor = allowed[self.count - 1]
        self.capped = pool.take(last[score[last] >= self.floor])
        self.candidates = pool.filter(score >= np.maximum(bar[group], self.floor))
        self.pages = {n: self.pages[n] for n in pc.unique(self.candidates["page"]).to_pylist() if n != _FETCHED}


def _fetch(page: Page, candidates: pa.Table) -> pa.Table:
    return page.take(candidates["row"].to_numpy()).append_column("score", candidates["score"])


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
