"""EH-Apriori's hash table."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.pairs import PairLists, add_to_buckets, hash_pairs
from intertx_spark.mining.arrays import offsets


@dataclass
class Buckets:
    items: int
    slots: int
    per_slot: int
    pairs_in_one: int
    frequent: ndarray

    @staticmethod
    def sized(buckets: int, items: int, slots: int) -> "Buckets":
        """At most `buckets` buckets, but one for each slot at least. All are taken as frequent until counted."""
        pairs_in_one = -(-(items**2) // max(buckets // slots, 1))
        per_slot = -(-(items**2) // pairs_in_one)
        return Buckets(items, slots, per_slot, pairs_in_one, np.broadcast_to(True, slots * per_slot))

    def __len__(self) -> int:
        return self.slots * self.per_slot

    def __getstate__(self) -> dict:
        return {**vars(self), "frequent": np.packbits(self.frequent)}

    def __setstate__(self, state: dict) -> None:
        vars(self).update(state)
        self.frequent = np.unpackbits(state["frequent"], count=len(self)).view(bool)

    def _of(self, lists: PairLists) -> ndarray:
        bucket = np.empty(len(lists.codes), np.int64)
        hash_pairs(lists, self.items, self.per_slot, self.pairs_in_one, bucket)
        return bucket

    def add(self, lists: PairLists, table: ndarray) -> None:
        add_to_buckets(table, self._of(lists), lists.weighted_count)

    def filter(self, lists: PairLists) -> PairLists:
        kept = self.frequent[self._of(lists)]
        size = np.diff(offsets(kept)[offsets(lists.size)]).astype(np.int32)
        return lists._replace(size=size, codes=lists.codes[kept], weighted_count=lists.weighted_count[kept])

    def candidates(self, large: ndarray) -> int:
        """|C2|: the pairs of the extended items marked in `large` that fall in frequent buckets."""
        large, total = large.reshape(self.slots, self.items), 0
        is_anchor = np.append(large[0], False)
        for slot, frequent in enumerate(self.frequent.reshape(self.slots, self.per_slot)):
            before_item = offsets(large[slot])
            # At the origin, an anchor pairs only with the items after it.
            skipped = np.append(before_item[1:], 0) if slot == 0 else np.zeros(self.items + 1, np.int64)
            before_anchor = offsets(is_anchor * (before_item[-1] - skipped))
            starts = np.flatnonzero(frequent) * self.pairs_in_one
            anchor, item = np.divmod(np.minimum([starts, starts + self.pairs_in_one], self.items**2), self.items)
            rank = before_anchor[anchor] + is_anchor[anchor] * np.maximum(before_item[item] - skipped[anchor], 0)
            total += int((rank[1] - rank[0]).sum())
        return total
