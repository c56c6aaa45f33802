"""Itemsets as a trie, and candidate generation (apriori-gen) under constraints.

Node 0 is the empty itemset and its children are the anchors, the items at offset 0. Siblings are adjacent and ascend
by code, and a parent comes before its children. Codes ascend along a path too, with one exception: where templates
demand that an itemset hold one of certain items (the KEY items), the first of those comes second.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.item_lists import lower_bound, sort_range
from intertx_spark.kernels.jit import helper, kernel

ABSENT, UNKNOWN = -1, -2
KEY, CONSEQUENT_ONLY = 1, 2


class Trie(NamedTuple):
    parent: ndarray
    code: ndarray
    first_child: ndarray
    children: ndarray
    depth: ndarray


class CandidateConstraints(NamedTuple):
    """Which extended items may form an itemset. A slot is one offset, or range of offsets, of the window."""

    items: int
    place: ndarray  # by slot: its offset as one number, so that offsets can be subtracted
    slot_at: ndarray  # by offset as in `place`, with 0 in the middle: its slot, or -1
    near: ndarray  # indexed likewise: whether two slots that far apart fit in one itemset
    related: ndarray  # sorted `a * items + b`, a < b, for each item and ancestor
    role: ndarray  # by code: KEY and CONSEQUENT_ONLY flags; empty without templates
    most_consequents: int
    shiftable: bool  # whether every shifted subset of a frequent itemset is in the trie
    origin_in_range: bool  # whether slot 1 is a range that includes offset 0, so that slot 0 implies it


@kernel
def link(parent: ndarray, code: ndarray) -> Trie:
    """Build a trie from each node's parent and code."""
    first_child, children = np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32)
    depth = np.zeros(len(parent), np.int8)
    for node in range(1, len(parent)):
        above = parent[node]
        if children[above] == 0:
            first_child[above] = node
        children[above] += 1
        depth[node] = depth[above] + 1
    return Trie(parent, code, first_child, children, depth)


@helper
def has_role(constraints: CandidateConstraints, code: int, role: int) -> bool:
    return len(constraints.role) > 0 and constraints.role[code] & role != 0


@helper
def compatible(constraints: CandidateConstraints, a: int, b: int) -> bool:
    """Whether two extended items may be in one itemset."""
    if constraints.origin_in_range and min(a, b) < constraints.items and abs(a - b) == constraints.items:
        return False
    if len(constraints.related) == 0 and len(constraints.near) == 0:
        return True
    slot_a, slot_b = a // constraints.items, b // constraints.items
    if slot_a != slot_b:
        apart = constraints.place[slot_b] - constraints.place[slot_a]
        return len(constraints.near) == 0 or constraints.near[(len(constraints.near) >> 1) + apart]
    pair = min(a, b) % constraints.items * constraints.items + max(a, b) % constraints.items
    at = lower_bound(constraints.related, 0, len(constraints.related), pair)
    return at == len(constraints.related) or constraints.related[at] != pair


@helper
def may_join(constraints: CandidateConstraints, own: int, sibling: int, needs_key: bool, consequents: int) -> bool:
    """Whether the itemset that ends in `own`, with that many consequent-only items, may gain its sibling's item."""
    if needs_key:
        if not has_role(constraints, own, KEY) or (sibling <= own and has_role(constraints, sibling, KEY)):
            return False
    elif sibling <= own:
        return False
    if consequents + has_role(constraints, sibling, CONSEQUENT_ONLY) > constraints.most_consequents:
        return False
    return compatible(constraints, own, sibling)


@helper
def _child(trie: Trie, node: int, code: int) -> int:
    end = trie.first_child[node] + trie.children[node]
    at = lower_bound(trie.code, trie.first_child[node], end, code)
    return at if at < end and trie.code[at] == code else ABSENT


@helper
def find(trie: Trie, constraints: CandidateConstraints, codes: ndarray, size: int) -> int:
    """The node with these ascending codes; ABSENT; or UNKNOWN, if the search left it out for lack of a key item."""
    second = 1
    if size > 2 and len(constraints.role) and not has_role(constraints, codes[0], KEY):
        while not has_role(constraints, codes[second], KEY):
            second += 1
            if second == size:
                return UNKNOWN
    node = 0
    for step in range(size):
        at = step if step == 0 or step > second else (second if step == 1 else step - 1)
        node = _child(trie, node, codes[at])
        if node < 0:
            break
    return node


@helper
def reanchor(constraints: CandidateConstraints, codes: ndarray, size: int) -> None:
    """Shift ascending codes so that the first is at the origin."""
    origin = constraints.place[codes[0] // constraints.items] - (len(constraints.slot_at) >> 1)
    for at in range(size):
        slot = codes[at] // constraints.items
        codes[at] += (constraints.slot_at[constraints.place[slot] - origin] - slot) * constraints.items


@helper
def _path(trie: Trie, node: int, codes: ndarray) -> None:
    for at in range(trie.depth[node] - 1, -1, -1):
        codes[at] = trie.code[node]
        node = trie.parent[node]


@kernel
def decode_nodes(trie: Trie, nodes: ndarray, width: int) -> ndarray:
    """A row of ascending codes for each node, padded with -1."""
    rows = np.full((len(nodes), width), -1, np.int32)
    for at in range(len(nodes)):
        _path(trie, nodes[at], rows[at])
        sort_range(rows[at], 0, trie.depth[nodes[at]])
    return rows


@helper
def _subsets_present(trie: Trie, constraints: CandidateConstraints, path: ndarray, size: int, subset: ndarray) -> bool:
    """Apriori's prune step. The subsets without one of the last two items were joined, so they are present."""
    for dropped in range(size - 2):
        for at in range(size - 1):
            subset[at] = path[at + (at >= dropped)]
        sort_range(subset, 0, size - 1)
        if subset[0] >= constraints.items:
            if not constraints.shiftable:
                continue
            reanchor(constraints, subset, size - 1)
        if find(trie, constraints, subset, size - 1) == ABSENT:
            return False
    return True


@kernel
def join(
    trie: Trie, constraints: CandidateConstraints, nodes: ndarray, enough: int, widest: int
) -> tuple[int, ndarray, ndarray]:
    """Candidates one item longer than `nodes`, until there are `enough`. No node has over `widest` siblings.

    Returns how many nodes were extended, and the candidates' parents and last codes.
    """
    out_parent, out_code = np.empty(enough + widest, np.int32), np.empty(enough + widest, np.int32)
    path, subset = np.empty(128, np.int32), np.empty(128, np.int32)
    done = size = 0
    while done < len(nodes) and size < enough:
        node = nodes[done]
        depth, above = trie.depth[node], trie.parent[node]
        _path(trie, node, path)
        needs_key = depth == 2 and len(constraints.role) > 0 and not has_role(constraints, path[0], KEY)
        consequents = 0
        for at in range(depth):
            consequents += has_role(constraints, path[at], CONSEQUENT_ONLY)
        first = trie.first_child[above]
        for sibling in range(first if needs_key else node + 1, first + trie.children[above]):
            path[depth] = trie.code[sibling]
            if may_join(constraints, trie.code[node], path[depth], needs_key, consequents) and _subsets_present(
                trie, constraints, path, depth + 1, subset
            ):
                out_parent[size], out_code[size] = node, path[depth]
                size += 1
        done += 1
    return done, out_parent[:size], out_code[:size]


@kernel
def find_rows(trie: Trie, constraints: CandidateConstraints, rows: ndarray) -> ndarray:
    """`find` for each row of a matrix, which may be padded with -1."""
    nodes = np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        size = rows.shape[1]
        while size and rows[row, size - 1] < 0:
            size -= 1
        nodes[row] = find(trie, constraints, rows[row], size)
    return nodes
