"""A product list, with a column for each level, as rows of child and parent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import pyarrow as pa

from intertx_spark.errors import IntertxError
from intertx_spark.items.normal_form import normal_text

Group = tuple[str, ...]  # a node above the products: its own cell, then those above it. A blank cell is "".


def _cells(row: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(normal_text(cell or "") for cell in row)


def _groups(above: tuple[str, ...]) -> list[Group]:
    return [above[at:] for at, cell in enumerate(above) if cell]


def _distinct_names(groups: Iterable[Group], products: set[str], columns: Sequence[str]) -> dict[Group, str]:
    """Each group's shortest name that is its own: OTHER, OTHER (aisle), OTHER (aisle in DAIRY) and so on."""

    def qualified(group: Group, detail: int) -> str:
        above = " in ".join([columns[-len(group)], *filter(None, group[1:detail])])
        return normal_text(f"{group[0]} ({above})") if detail else group[0]

    names: dict[Group, str] = {}
    taken, waiting, detail = set(products), sorted(groups), 0
    while waiting:
        # Paths can read alike to their ends, if their blank cells differ. Those are numbered.
        numbered = detail > len(columns)
        tried = [
            qualified(group, detail) + (f" #{at + detail}" if numbered else "") for at, group in enumerate(waiting)
        ]
        uses = Counter(tried)
        names |= {g: name for g, name in zip(waiting, tried, strict=True) if uses[name] == 1 and name not in taken}
        taken.update(tried)
        waiting, detail = [group for group in waiting if group not in names], detail + 1
    return names


def check_leaf_first(rows: Iterable[Sequence[str | None]], columns: Sequence[str]) -> None:
    """Refuses a list whose last level divides its first. A few names may repeat, as they do in real lists."""
    pairs = {pair for pair in map(_cells, {(row[0], row[len(columns) - 1]) for row in rows}) if all(pair)}
    first, last = (len({pair[at] for pair in pairs}) for at in (0, 1))
    if first < last and len(pairs) <= 1.1 * last:
        raise IntertxError(
            f"hierarchy_columns seems to start at the top: the {last:,} values of {columns[-1]!r} divide the {first:,} "
            f"of {columns[0]!r}. Give the leaf first: {', '.join(reversed(columns))}. If the order is meant, give "
            "hierarchy as rows of child and parent."
        )


def product_links(rows: Iterable[Sequence[str | None]], columns: Sequence[str]) -> pa.Table:
    """`child`, `parent`, and the child's plain `name`. A product keeps its text, by which the data refers to it."""
    listed = [cells for cells in dict.fromkeys(map(_cells, rows)) if cells[0]]
    chains = {above: _groups(above) for above in dict.fromkeys(cells[1:] for cells in listed)}
    groups = {group for chain in chains.values() for group in chain}
    names = _distinct_names(groups, {cells[0] for cells in listed}, columns)
    links = [(cells[0], names[chain[0]] if (chain := chains[cells[1:]]) else None, cells[0]) for cells in listed]
    parents = {child: parent for chain in chains.values() for child, parent in pairwise(chain)}
    links += [(name, names[parents[group]] if group in parents else None, group[0]) for group, name in names.items()]
    sides = [pa.array([link[at] for link in links], pa.string()) for at in range(3)]
    return pa.table(sides, ["child", "parent", "name"])


def product_labels(pairs: Iterable[Sequence[str | None]]) -> pa.Table:
    """`item` and `label`, from rows of the two. The commonest name wins, and of equally common ones the first."""
    counts = Counter(pair for pair in map(_cells, pairs) if all(pair))
    labels: dict[str, str] = {}
    for item, label in sorted(counts, key=lambda pair: (-counts[pair], pair)):
        labels.setdefault(item, label)
    return pa.table([pa.array(list(side), pa.string()) for side in (labels, labels.values())], ["item", "label"])
