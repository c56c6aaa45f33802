"""Items as integer codes, and the hierarchy above them."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.cells import as_sets, gather
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.cells import Cells
from intertx_spark.mining.fragments import Fragment
from intertx_spark.mining.hierarchy import Hierarchy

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
        """From the census. `only` gives the mined items and their order, when rules exist already."""
        if len(counts) > limits.DISTINCT_ITEMS:
            raise IntertxError(
                f"items has {len(counts):,} distinct values, and the limit is {limits.DISTINCT_ITEMS:,}. "
                "Check that the column holds items and not ids, or thin it with where."
            )
        counts = counts.sort_by([("count", "ascending"), ("item", "ascending")])
        raw, most = counts["item"].combine_chunks(), counts["count"].to_numpy()
        related = np.empty((0, 2), np.int64)
        if hierarchy is None and only is None:
            return Vocabulary(raw, raw, most, related)
        items, owner, node = raw, np.arange(len(raw)), np.arange(len(raw))
        if hierarchy is not None:
            items, owner, node, related = hierarchy.expand(raw)
        most = np.bincount(node, most[owner], len(items)).astype(np.int64)
        if only is None:
            order = np.argsort(most, kind="stable")[np.count_nonzero(most == 0) :]
            only, most = items.take(order), most[order]
        code = index_of(items, only)
        related = code[related]
        kept = code[node] >= 0
        image = offsets(np.bincount(owner[kept], minlength=len(raw))), code[node[kept]]
        return Vocabulary(raw, only, most, related[(related >= 0).all(axis=1)], image)

    def recode(self, fragment: Fragment) -> Cells:
        return replace(fragment.cells, items=index_of(fragment.items, self.raw)[fragment.cells.items])

    def expand(self, cells: Cells) -> Cells:
        """Cells of raw items as cells of mined items."""
        if self.image is None:
            return cells
        ends, items = gather(*self.image, cells.items.astype(np.int64))
        ptr, items = as_sets(ends[cells.ptr], items, len(self.items))
        return replace(cells, ptr=ptr, items=items)
