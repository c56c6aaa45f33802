"""Items as integer codes, and the hierarchy above them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import RunFailure
from intertx_spark.items.normal_form import normal_texts
from intertx_spark.kernels.item_lists import as_sets, gather
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.fragments import Fragment
from intertx_spark.mining.database.hashing import SOURCE_CHANGED, too_many_items
from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.transactions import Transactions

_PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"


def index_of(values: pa.Array, among: pa.Array) -> ndarray:
    """Each value's index in `among`, or -1. An integer matches its text."""
    if values.type != among.type:
        values, among = values.cast(pa.string()), among.cast(pa.string())
    return np.array(pc.index_in(values, value_set=among).fill_null(-1).to_numpy(), np.int32)


def integers_if_plain(texts: pa.Array) -> pa.Array:
    """Integers, if that loses nothing: `007` is not 7."""
    plain = pa.types.is_string(texts.type) and pc.all(pc.match_substring_regex(texts, _PLAIN_INTEGER)).as_py()
    return texts.cast(pa.int64()) if plain else texts


@dataclass
class Vocabulary:
    """The items of the data (`raw`), and those that are mined. A rare item has a low code."""

    raw: pa.Array
    items: pa.Array
    most: ndarray  # by code: no more transactions than this hold the item
    related: ndarray  # rows of an item's and an ancestor's codes
    image: tuple[ndarray, ndarray] | None = None  # the codes that each raw item stands for, if not just its own

    @staticmethod
    def of(counts: pa.Table, hierarchy: Hierarchy | None = None, only: pa.Array | None = None) -> "Vocabulary":
        """From the items' counts. To apply existing rules, `only` gives their items in the order of their codes."""
        if len(counts) > limits.DISTINCT_ITEMS:
            raise too_many_items()
        counts = counts.sort_by([("count", "ascending"), ("item", "ascending")])
        raw, most = counts["item"].combine_chunks(), counts["count"].to_numpy()
        related: ndarray = np.empty((0, 2), np.int64)
        if hierarchy is None and only is None:
            return Vocabulary(raw, raw, most, related)
        items, owner, node = raw, np.arange(len(raw)), np.arange(len(raw))
        if hierarchy is not None:
            items, owner, node, related = hierarchy.expand(raw)
        most = np.bincount(node, most[owner], len(items)).astype(np.int64)
        if only is None:
            order = np.argsort(most, kind="stable")[np.count_nonzero(most == 0) :]
            only, most = items.take(order), most[order]
        # A model in format 1 may write an item as the data did, and in several ways. Each holds where the item does.
        node_of = index_of(normal_texts(only) if pa.types.is_string(only.type) else only, items)
        mined = np.argsort(node_of, kind="stable")[np.count_nonzero(node_of < 0) :].astype(np.int32)
        ends, codes = gather(offsets(np.bincount(node_of[mined], minlength=len(items))), mined, node)
        image = ends[offsets(np.bincount(owner, minlength=len(raw)))], codes
        code = np.full(len(items), -1, np.int32)
        code[node_of[mined]] = mined
        related = code[related]
        return Vocabulary(raw, only, most, related[(related >= 0).all(axis=1)], image)

    def recode(self, fragment: Fragment) -> Transactions:
        """The fragment's transactions, with its own item numbers replaced by indexes into `raw`."""
        codes = index_of(fragment.items, self.raw)
        if (codes < 0).any():  # a partition's digest is checked only at its end, and no kernel may see these before
            raise RunFailure(SOURCE_CHANGED)
        return replace(fragment.transactions, items=codes[fragment.transactions.items])

    def expand(self, transactions: Transactions) -> Transactions:
        """Replaces each item of the data by the mined items that it stands for, such as its ancestors."""
        if self.image is None:
            return transactions
        ends, items = gather(*self.image, transactions.items.astype(np.int64))
        ptr, items = as_sets(ends[transactions.ptr], items, len(self.items))
        return replace(transactions, ptr=ptr, items=items)
