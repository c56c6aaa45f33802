"""Filters and sorts rules, a page at a time and without Spark."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.errors import IntertxError, listing
from intertx_spark.items.patterns import Pattern, display_names
from intertx_spark.mining.apply.scores import SCORE_COLUMNS, rank_keys, scores
from intertx_spark.options.filters import Filters
from intertx_spark.storage.saved import Page, sides

SCORE = "score"
BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Query:
    filters: Filters = field(default_factory=Filters)
    sort: str = SCORE
    ascending: bool = False
    limit: int | None = None


@dataclass(frozen=True)
class TablePage:
    """An Arrow table with the interface of a page."""

    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    def numbers(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        return {name: self.table[name].to_numpy() for name in names}

    def take(self, row_indexes: np.ndarray) -> pa.Table:
        return self.table.take(row_indexes)


@dataclass(frozen=True)
class _FilteredPage:
    page: Page
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        return {name: values[self.rows] for name, values in self.page.numbers(names).items()}

    def take(self, row_indexes: np.ndarray) -> pa.Table:
        return self.page.take(self.rows[row_indexes])


def filtered(pages: Iterable[Page], filters: Filters, labels: pa.Table | None) -> Iterator[Page]:
    """Each page, with only the rules that pass."""
    return (_FilteredPage(page, matching_rows(page, filters, labels)) for page in pages)


class Selection:
    """The rules that a query asks for. It holds a few numbers for each, and whole rows only a page at a time."""

    def __init__(self, pages: Iterable[Page], labels: pa.Table | None, query: Query) -> None:
        self._pages = list(pages)
        self.schema = _scored(self._pages[0], np.arange(0)).schema
        check_columns(self.schema, [query.sort, *query.filters.least, *query.filters.most])
        self.matched = 0
        self._rows, keys = [], []
        for page in self._pages:
            rows = matching_rows(page, query.filters, labels)
            self.matched += len(rows)
            key = _sort_keys(page, query.sort)[rows] * (1 if query.ascending else -1)
            best = np.argsort(key, kind="stable")[: query.limit]  # nulls go last either way
            self._rows.append(rows[best])
            keys.append(key[best])
        page_numbers = np.repeat(np.arange(len(keys), dtype=np.int32), [len(key) for key in keys])
        self._page_at = page_numbers[np.argsort(np.concatenate(keys), kind="stable")[: query.limit]]

    def __len__(self) -> int:
        return len(self._page_at)

    def batches(self) -> Iterator[pa.Table]:
        """The rules in order, with their `score`."""
        with tempfile.TemporaryDirectory(prefix="intertx-", ignore_cleanup_errors=True) as scratch:
            runs = {}
            for number, count in enumerate(np.bincount(self._page_at)):
                if count:
                    run = _scored(self._pages[number], self._rows[number][:count]).cast(self.schema)
                    runs[number] = _memory_mapped(run, Path(scratch, str(number))) if len(self) > BATCH_ROWS else run
            for start in range(0, len(self), BATCH_ROWS):
                sources, heads = self._page_at[start : start + BATCH_ROWS], []
                for number, count in zip(*np.unique(sources, return_counts=True), strict=True):
                    heads.append(runs[number].slice(0, count))
                    runs[number] = runs[number].slice(count)
                yield pa.concat_tables(heads).take(np.argsort(np.argsort(sources, kind="stable")))


def check_columns(schema: pa.Schema, names: Iterable[str]) -> None:
    numeric = [each.name for each in schema if pa.types.is_primitive(each.type)]
    for name in names:
        if name not in numeric:
            untested = "" if "q_value" in numeric else " Held-out figures come from intertx evaluate."
            raise IntertxError(
                f"The rules have no numeric column {name!r}. They have {listing(numeric, len(numeric))}.{untested}"
            )


def matching_rows(page: Page, filters: Filters, labels: pa.Table | None) -> np.ndarray:
    """The rows of the page whose rules pass the filters."""
    kept = np.ones(len(page), bool)
    for name, bound in filters.least.items():
        kept &= page.numbers([name])[name] >= bound
    for name, bound in filters.most.items():
        kept &= page.numbers([name])[name] <= bound
    rows = np.flatnonzero(kept)
    for name, patterns, required in (
        ("consequent", filters.consequent, ()),
        ("antecedent", filters.antecedent, filters.require),
    ):
        if len(rows) and (patterns or required):
            lists, kept = sides(page, name, rows), np.ones(len(rows), bool)
            if patterns:
                kept &= _matches(lists, patterns, labels) == pc.list_value_length(lists).to_numpy()
            for pattern in required:
                kept &= _matches(lists, (pattern,), labels) > 0
            rows = rows[kept]
    return rows


def _matches(lists: pa.Array, patterns: tuple[str, ...], labels: pa.Table | None) -> np.ndarray:
    """How many items of each side match one of the patterns, by their own text or their display name."""
    items = lists.flatten()
    coded = items.field("item").cast(pa.string()).dictionary_encode()
    shown = display_names(coded.dictionary, labels)
    low = items.field("lag").to_numpy()
    high = items.field("lag_end").to_numpy() if items.type.get_field_index("lag_end") >= 0 else low
    found = np.zeros(len(items), bool)
    for pattern in map(Pattern, patterns):
        named = pattern.matches_names(coded.dictionary) | pattern.matches_names(shown)
        found |= named[coded.indices.to_numpy()] & pattern.matches_lags(low, high)
    return np.bincount(pc.list_parent_indices(lists).to_numpy()[found], minlength=len(lists))


def _sort_keys(page: Page, name: str) -> np.ndarray:
    return rank_keys(**page.numbers(SCORE_COLUMNS)) if name == SCORE else page.numbers([name])[name]


def _scored(page: Page, rows: np.ndarray) -> pa.Table:
    return page.take(rows).append_column(SCORE, pa.array(scores(**page.numbers(SCORE_COLUMNS))[rows], pa.float64()))


def _memory_mapped(table: pa.Table, file: Path) -> pa.Table:
    """The same table, written to disk so that it takes no memory."""
    with pa.ipc.new_file(str(file), table.schema) as writer:
        writer.write_table(table)
    return pa.ipc.open_file(pa.memory_map(str(file))).read_all()
