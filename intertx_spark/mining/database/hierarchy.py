"""A concept hierarchy: which nodes a transaction gains from each of its items."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.errors import IntertxError, listing, suggestion
from intertx_spark.items.normal_form import normal_text, normal_texts
from intertx_spark.items.patterns import display_names


@dataclass
class Hierarchy:
    """Rows of `child` and `parent`, as text. A node may have several parents; its level is by its longest way up.

    The rows of a product list also have the child's plain `name`, which several nodes may share.
    """

    links: pa.Table
    level: int | None = None
    under: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = normal_texts(pa.concat_arrays([self.links[side].combine_chunks() for side in ("child", "parent")]))
        both = pc.if_else(pc.equal(names, ""), None, names).dictionary_encode()
        self.nodes = both.dictionary
        child, parent = np.split(both.indices.fill_null(-1).to_numpy().astype(np.int64), 2)
        edges = pd.DataFrame({"node": child, "above": parent}).query("node >= 0 and above >= 0").drop_duplicates()
        self.is_product_list = "name" in self.links.column_names
        self.plain = self.nodes
        if self.is_product_list:
            rows = pc.index_in(self.nodes, value_set=self.links["child"].combine_chunks())
            self.plain = self.links["name"].combine_chunks().take(rows)
        self.depth = self._depths(edges["node"].to_numpy(), edges["above"].to_numpy())
        self.is_leaf = ~np.isin(np.arange(len(self.nodes)), edges["above"])
        generations = [edges]
        while len(generations[-1]):
            further = generations[-1].merge(edges, left_on="above", right_on="node", suffixes=("", "_next"))
            generations.append(further[["node", "above_next"]].set_axis(edges.columns, axis=1).drop_duplicates())
        self.ancestry = pd.concat(generations).drop_duplicates().to_numpy()

    def _depths(self, child: ndarray, parent: ndarray) -> ndarray:
        depth = np.zeros(len(self.nodes), np.int64)
        while not depth.all():
            ready = depth == 0
            ready[child[depth[parent] == 0]] = False
            if not ready.any():
                stuck = depth == 0
                while (smaller := stuck & np.isin(np.arange(len(depth)), parent[stuck[child]])).sum() < stuck.sum():
                    stuck = smaller
                names = listing(map(repr, self.nodes.filter(stuck).to_pylist()), 10)
                raise IntertxError(
                    f"hierarchy has a cycle through {names}. Remove the row that closes it. If it is a product list "
                    "whose levels share names, give its columns in hierarchy_columns, leaf first."
                )
            depth[ready] = depth.max() + 1
        return depth

    def _parent_named(self, name: str) -> int:
        parents = self.nodes.filter(~self.is_leaf).to_pylist()
        for names in self.nodes, self.plain:
            found = np.flatnonzero(pc.equal(names, normal_text(name)).to_numpy(zero_copy_only=False) & ~self.is_leaf)
            if len(found) == 1:
                return int(found[0])
        if len(found):
            choices = listing(map(repr, self.nodes.take(found).to_pylist()))
            raise IntertxError(f"under has {name!r}, which {len(found):,} parents are called. Choose from {choices}.")
        raise IntertxError(f"under has {name!r}, which is no parent in the hierarchy.{suggestion(name, parents)}")

    def _mined(self, extra: int) -> ndarray:
        """Which nodes `level` and `under` keep. The `extra` ones past the table's own are top-level leaves."""
        depth, is_leaf = np.append(self.depth, np.ones(extra, int)), np.append(self.is_leaf, np.ones(extra, bool))
        kept = np.ones(len(depth), bool)
        if self.level:
            kept = (depth == self.level) | (is_leaf & (depth < self.level))
        if self.under:
            tops = [self._parent_named(name) for name in self.under]
            kept &= np.isin(np.arange(len(depth)), self.ancestry[np.isin(self.ancestry[:, 1], tops), 0])
        return kept

    def _item_names(self) -> pa.Array:
        """What a product list's nodes are called as items: plainly, unless another mined node is. Null if not mined."""
        nodes = list(zip(self.nodes.to_pylist(), self.plain.to_pylist(), self._mined(0), strict=True))
        uses = Counter(name for node, plain, mined in nodes if mined for name in {node, plain})
        names = [(plain if uses[plain] == 1 else node) if mined else None for node, plain, mined in nodes]
        return pa.array(names, pa.string())

    def labels_of(self, items: pa.Array, labels: pa.Table) -> pa.Table:
        """The labels of those `items` that are a list's products. One that would clash is followed by its item."""
        texts = items.unique().cast(pa.string())
        products = texts.filter(pc.invert(pc.is_in(texts, self._item_names().filter(~self.is_leaf))))
        labels = labels.filter(pc.is_in(labels["item"], products))
        shown = display_names(texts, labels).value_counts()
        repeated = shown.field("values").filter(pc.greater(shown.field("counts"), 1))
        qualified = pc.binary_join_element_wise(labels["label"], " (", labels["item"], ")", "")
        return labels.set_column(
            1, "label", pc.if_else(pc.is_in(labels["label"], repeated), qualified, labels["label"])
        )

    def expand(self, items: pa.Array) -> tuple[pa.Array, ndarray, ndarray, ndarray]:
        """Returns all nodes, two arrays that pair items with their mined nodes, and rows of (node, ancestor)."""
        texts = items.cast(pa.string())
        # In a product list, an item of the data is never the category that happens to share its name.
        known = pc.if_else(self.is_leaf, self.nodes, None) if self.is_product_list else self.nodes
        unlisted = texts.filter(pc.invert(pc.is_in(texts, value_set=known)))
        nodes = pa.concat_arrays([known, unlisted])
        own = pd.DataFrame({"item": np.arange(len(items)), "node": pc.index_in(texts, value_set=nodes).to_numpy()})
        above = own.merge(pd.DataFrame(self.ancestry, columns=["node", "above"]))[["item", "above"]]
        pairs = np.vstack([own.to_numpy(), above.to_numpy()]).astype(np.int64)
        pairs = pairs[self._mined(len(unlisted))[pairs[:, 1]]]
        pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
        if self.is_product_list:
            names, marked = self._item_names(), pc.binary_join_element_wise(unlisted, "(unlisted)", " ")
            nodes = pa.concat_arrays([names, pc.if_else(pc.is_in(unlisted, names), marked, unlisted)])
        return nodes, pairs[:, 0], pairs[:, 1], self.ancestry
