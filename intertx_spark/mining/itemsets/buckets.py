"""EH-Apriori's hash table (Lu, Feng and Han 2000, Function 4.1)."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.pairs import PairHash
from intertx_spark.mining.arrays import offsets


@dataclass(frozen=True)
class Buckets:
    """Each slot, or offset, has `per_slot` buckets, and each bucket takes `pairs_in_one` consecutive pairs."""

    items: int
    slots: int
    per_slot: int
    pairs_in_one: int

    @staticmethod
    def sized(buckets: int, items: int, slots: int) -> "Buckets":
        """At most `buckets` buckets, but at least one for each slot."""
        pairs_in_one = -(-(items**2) // max(buckets // slots, 1))
        per_slot = -(-(items**2) // pairs_in_one)
        return Buckets(items, slots, per_slot, pairs_in_one)

    def __len__(self) -> int:
        return self.slots * self.per_slot

    def hash_function(self) -> PairHash:
        bucket, remainder = np.divmod(np.arange(self.items), self.pairs_in_one)
        by_code = np.add.outer(np.arange(self.slots) * self.per_slot, bucket).ravel()
        return PairHash(self.items, self.pairs_in_one, by_code, np.tile(remainder, self.slots))

    def candidates(self, l1: ndarray, frequent: ndarray) -> int:
        """The size of C2, without listing it: the pairs of the extended items in `l1` that fall in `frequent`
        buckets.
        """
        l1, total = l1.reshape(self.slots, self.items), 0
        is_anchor = np.append(l1[0], False)
        for slot, of_slot in enumerate(frequent[: len(self)].reshape(self.slots, self.per_slot)):
            before_item = offsets(l1[slot])
            # At the origin, an anchor pairs only with the items after it.
            skipped = np.append(before_item[1:], 0) if slot == 0 else np.zeros(self.items + 1, np.int64)
            before_anchor = offsets(is_anchor * (before_item[-1] - skipped))
            starts = np.flatnonzero(of_slot) * self.pairs_in_one
            anchor, item = np.divmod(np.minimum([starts, starts + self.pairs_in_one], self.items**2), self.items)
            rank = before_anchor[anchor] + is_anchor[anchor] * np.maximum(before_item[item] - skipped[anchor], 0)
            total += int((rank[1] - rank[0]).sum())
        return total
