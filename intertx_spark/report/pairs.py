"""The rules between two single items, reduced to the strongest pairs and their rules at each lag."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.mining.apply.scores import SCORE_COLUMNS, rank_keys
from intertx_spark.model.tables import EncodedPage
from intertx_spark.options import Options
from intertx_spark.report.rows import Listing, Row
from intertx_spark.report.wording import timed
from intertx_spark.storage.saved import Page

MOST_ROWS = 24
MOST_HELD = 50_000  # rules kept while the pages go by
MOST_DRAWN = 2000
_BATCH_ROWS = 1 << 17


@dataclass
class PairRules:
    rules: list[Row] = field(default_factory=list)  # best first; one for each pair and lag
    total: int = 0  # of two-item rules in the result


def strongest_pairs(pages: Iterable[Page], options: Options, listing: Listing) -> PairRules:
    held, total = None, 0
    for batch in _pair_rules(pages):
        total += len(batch)
        pool = batch if held is None else pa.concat_tables([held, batch], promote_options="permissive")
        held = pool.take(pc.sort_indices(pool, [("key", "descending"), ("rule", "ascending")])[:MOST_HELD])
    if held is None:
        return PairRules()
    first, second = (pc.list_flatten(held[side]).combine_chunks() for side in ("antecedent", "consequent"))
    earlier, later = _codes(first.field("item")), _codes(second.field("item"))
    pair = earlier.astype(np.int64) * len(held) + later
    # Whole rows and columns of the map are kept, so that a blank means that there is no rule.
    rows = np.flatnonzero(_leading(pair) if timed(options) else _leading(earlier) & _leading(later))
    # With space, a pair has several rules at one lag, and the best stands for them.
    ends = [name for name in ("lag", "lag_end") if first.type.get_field_index(name) >= 0]
    cells = np.column_stack([pair, *(side.field(end).to_numpy() for side in (first, second) for end in ends)])
    return PairRules(listing.add(held.take(rows[_first_places(cells[rows])[:MOST_DRAWN]])), total)


def _pair_rules(pages: Iterable[Page]) -> Iterator[pa.Table]:
    for page in pages:
        rows = np.arange(len(page))
        if isinstance(page, EncodedPage):
            # Decoding is the slow part, and an encoded batch tells the rules' sizes without it.
            rows = np.flatnonzero(np.count_nonzero(page.batch.entries < len(page.form.dictionary.item), axis=1) == 2)
        for start in range(0, len(rows), _BATCH_ROWS):
            rules = page.take(rows[start : start + _BATCH_ROWS])
            size = pc.add(pc.list_value_length(rules["antecedent"]), pc.list_value_length(rules["consequent"]))
            if len(rules := rules.filter(pc.equal(size, 2))):
                key = rank_keys(*(rules[name].to_numpy() for name in SCORE_COLUMNS))
                yield rules.append_column("key", pa.array(key))


def _codes(items: pa.Array) -> np.ndarray:
    return items.dictionary_encode().indices.to_numpy()


def _leading(keys: np.ndarray) -> np.ndarray:
    return np.isin(keys, keys[_first_places(keys)[:MOST_ROWS]])


def _first_places(keys: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(keys, axis=0, return_index=True)[1])
