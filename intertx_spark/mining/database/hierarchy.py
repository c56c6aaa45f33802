"""A concept hierarchy: which nodes a transaction gains from each of its items."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.errors import IntertxError, listing, suggestion
from intertx_spark.items.normal_form import normal_text, normal_texts


@dataclass
class Hierarchy:
    """Rows of `child` and `parent`, as text. A node may have several parents; its level is by its longest way up."""

    links: pa.Table
    level: int | None = None
    under: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = normal_texts(pa.concat_arrays([self.links[side].combine_chunks() for side in ("child", "parent")]))
        both = pc.if_else(pc.equal(names, ""), None, names).dictionary_encode()
        self.nodes = both.dictionary
        child, parent = np.split(both.indices.fill_null(-1).to_numpy().astype(np.int64), 2)
        edges = pd.DataFrame({"node": child, "above": parent}).query("node >= 0 and above >= 0").drop_duplicates()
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
                raise IntertxError(f"hierarchy has a cycle through {names}. Remove the row that closes it.")
            depth[ready] = depth.max() + 1
        return depth

    def _mined(self, nodes: pa.Array) -> ndarray:
        """Which nodes `level` and `under` keep. Those past the table's own are top-level leaves."""
        extra = len(nodes) - len(self.nodes)
        depth, is_leaf = np.append(self.depth, np.ones(extra, int)), np.append(self.is_leaf, np.ones(extra, bool))
        kept = np.ones(len(nodes), bool)
        if self.level:
            kept = (depth == self.level) | (is_leaf & (depth < self.level))
        if self.under:
            tops = pc.index_in(pa.array(map(normal_text, self.under)), value_set=self.nodes).to_pylist()
            for name, top in zip(self.under, tops, strict=True):
                if top is None or self.is_leaf[top]:
                    parents = self.nodes.filter(~self.is_leaf).to_pylist()
                    raise IntertxError(
                        f"under has {name!r}, which is no parent in the hierarchy.{suggestion(name, parents)}"
                    )
            kept &= np.isin(np.arange(len(nodes)), self.ancestry[np.isin(self.ancestry[:, 1], tops), 0])
        return kept

    def expand(self, items: pa.Array) -> tuple[pa.Array, ndarray, ndarray, ndarray]:
        """Returns all nodes, two arrays that pair items with their mined nodes, and rows of (node, ancestor)."""
        texts = items.cast(pa.string())
        nodes = pa.concat_arrays([self.nodes, texts.filter(pc.invert(pc.is_in(texts, value_set=self.nodes)))])
        own = pd.DataFrame({"item": np.arange(len(items)), "node": pc.index_in(texts, value_set=nodes).to_numpy()})
        above = own.merge(pd.DataFrame(self.ancestry, columns=["node", "above"]))[["item", "above"]]
        pairs = np.vstack([own.to_numpy(), above.to_numpy()]).astype(np.int64)
        pairs = pairs[self._mined(nodes)[pairs[:, 1]]]
        pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
        return nodes, pairs[:, 0], pairs[:, 1], self.ancestry
