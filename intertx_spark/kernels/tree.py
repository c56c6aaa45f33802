"""Itemsets as a prefix tree, and the grammar that says which itemsets may be formed.

Node 0 is the empty itemset and its children are the anchors. Siblings are adjacent and ascend by code, and a
parent comes before its children. A path ascends too, except that under a template the first key item comes second.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.cells import lower_bound, sort_range
from intertx_spark.kernels.jit import helper, kernel

ABSENT, UNKNOWN = -1, -2
KEY, CONSEQUENT_ONLY = 1, 2


class Tree(NamedTuple):
    parent: ndarray
    code: ndarray
    first_child: ndarray
    children: ndarray
    depth: ndarray


class Grammar(NamedTuple):
    items: int
    place: ndarray  # by slot: a number such that the difference of two tells the offset between them
    slot_at: ndarray  # by difference of places, from the middle: the slot at that offset from the origin, or -1
    near: ndarray  # likewise: whether two slots that far apart fit in one itemset
    related: ndarray  # sorted `a * items + b`, a < b, for each item and ancestor
    role: ndarray  # by code: KEY and CONSEQUENT_ONLY flags; empty without templates
    most_consequents: int
    shiftable: bool  # whether every shifted subset of a frequent itemset is in the tree
    origin_in_range: bool  # whether slot 1 is a range that takes in the origin, so that it holds wherever slot 0 does


@kernel
def link(parent: ndarray, code: ndarray) -> Tree:
    first_child, children = np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32)
    depth = np.zeros(len(parent), np.int8)
    for node in range(1, len(parent)):
        above = parent[node]
        if children[above] == 0:
            first_child[above] = node
        children[above] += 1
        depth[node] = depth[above] + 1
    return Tree(parent, code, first_child, children, depth)


@helper
def has_role(grammar: Grammar, code: int, role: int) -> bool:
    return len(grammar.role) > 0 and grammar.role[code] & role != 0


@helper
def compatible(grammar: Grammar, a: int, b: int) -> bool:
    """Whether two extended items may stand in one itemset."""
    if grammar.origin_in_range and min(a, b) < grammar.items and abs(a - b) == grammar.items:
        return False
    if len(grammar.related) == 0 and len(grammar.near) == 0:
        return True
    slot_a, slot_b = a // grammar.items, b // grammar.items
    if slot_a != slot_b:
        apart = grammar.place[slot_b] - grammar.place[slot_a]
        return len(grammar.near) == 0 or grammar.near[(len(grammar.near) >> 1) + apart]
    pair = min(a, b) % grammar.items * grammar.items + max(a, b) % grammar.items
    at = lower_bound(grammar.related, 0, len(grammar.related), pair)
    return at == len(grammar.related) or grammar.related[at] != pair


@helper
def may_join(grammar: Grammar, own: int, sibling: int, needs_key: bool, consequents: int) -> bool:
    """Whether the itemset that ends in `own`, with that many consequent-only items, may gain its sibling's item."""
    if needs_key:
        if not has_role(grammar, own, KEY) or (sibling <= own and has_role(grammar, sibling, KEY)):
            return False
    elif sibling <= own:
        return False
    if consequents + has_role(grammar, sibling, CONSEQUENT_ONLY) > grammar.most_consequents:
        return False
    return compatible(grammar, own, sibling)


@helper
def _child(tree: Tree, node: int, code: int) -> int:
    end = tree.first_child[node] + tree.children[node]
    at = lower_bound(tree.code, tree.first_child[node], end, code)
    return at if at < end and tree.code[at] == code else ABSENT


@helper
def find(tree: Tree, grammar: Grammar, codes: ndarray, size: int) -> int:
    """The node with these ascending codes; ABSENT; or UNKNOWN, if the search left it out for lack of a key item."""
    second = 1
    if size > 2 and len(grammar.role) and not has_role(grammar, codes[0], KEY):
        while not has_role(grammar, codes[second], KEY):
            second += 1
            if second == size:
                return UNKNOWN
    node = 0
    for step in range(size):
        at = step if step == 0 or step > second else (second if step == 1 else step - 1)
        node = _child(tree, node, codes[at])
        if node < 0:
            break
    return node


@helper
def reanchor(grammar: Grammar, codes: ndarray, size: int) -> None:
    """Shift ascending codes so that the first is at the origin."""
    origin = grammar.place[codes[0] // grammar.items] - (len(grammar.slot_at) >> 1)
    for at in range(size):
        slot = codes[at] // grammar.items
        codes[at] += (grammar.slot_at[grammar.place[slot] - origin] - slot) * grammar.items


@helper
def _path(tree: Tree, node: int, codes: ndarray) -> None:
    for at in range(tree.depth[node] - 1, -1, -1):
        codes[at] = tree.code[node]
        node = tree.parent[node]


@kernel
def spell_nodes(tree: Tree, nodes: ndarray, width: int) -> ndarray:
    """A row of ascending codes for each node, padded with -1."""
    rows = np.full((len(nodes), width), -1, np.int32)
    for at in range(len(nodes)):
        _path(tree, nodes[at], rows[at])
        sort_range(rows[at], 0, tree.depth[nodes[at]])
    return rows


@helper
def _subsets_present(tree: Tree, grammar: Grammar, path: ndarray, size: int, subset: ndarray) -> bool:
    """Apriori's prune step. The subsets without one of the last two items were joined, so they are present."""
    for dropped in range(size - 2):
        for at in range(size - 1):
            subset[at] = path[at + (at >= dropped)]
        sort_range(subset, 0, size - 1)
        if subset[0] >= grammar.items:
            if not grammar.shiftable:
                continue
            reanchor(grammar, subset, size - 1)
        if find(tree, grammar, subset, size - 1) == ABSENT:
            return False
    return True


@kernel
def join(tree: Tree, grammar: Grammar, nodes: ndarray, enough: int, widest: int) -> tuple[int, ndarray, ndarray]:
    """Candidates one item longer than `nodes`, until there are `enough`. No node has over `widest` siblings.

    Returns how many nodes were extended, and the candidates' parents and last codes.
    """
    out_parent, out_code = np.empty(enough + widest, np.int32), np.empty(enough + widest, np.int32)
    path, subset = np.empty(128, np.int32), np.empty(128, np.int32)
    done = size = 0
    while done < len(nodes) and size < enough:
        node = nodes[done]
        depth, above = tree.depth[node], tree.parent[node]
        _path(tree, node, path)
        needs_key = depth == 2 and len(grammar.role) > 0 and not has_role(grammar, path[0], KEY)
        consequents = 0
        for at in range(depth):
            consequents += has_role(grammar, path[at], CONSEQUENT_ONLY)
        first = tree.first_child[above]
        for sibling in range(first if needs_key else node + 1, first + tree.children[above]):
            path[depth] = tree.code[sibling]
            if may_join(grammar, tree.code[node], path[depth], needs_key, consequents) and _subsets_present(
                tree, grammar, path, depth + 1, subset
            ):
                out_parent[size], out_code[size] = node, path[depth]
                size += 1
        done += 1
    return done, out_parent[:size], out_code[:size]


@kernel
def find_rows(tree: Tree, grammar: Grammar, rows: ndarray) -> ndarray:
    """`find` for each row of a matrix with no padding."""
    nodes = np.empty(len(rows), np.int32)
    for row in range(len(rows)):
        nodes[row] = find(tree, grammar, rows[row], rows.shape[1])
    return nodes
