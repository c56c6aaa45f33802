"""CSV files whose rows are whole baskets: what they may leave out, and the signs that the options do not fit them."""

import re
from collections import defaultdict

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.formats.csv.layout import CsvLayout, Row, with_unnamed
from intertx_spark.readers.roles import folded


def _positions(layout: CsvLayout, columns: tuple[str, ...]) -> list[int]:
    wanted = set(map(folded, columns))
    return [at for at, name in enumerate(with_unnamed(layout.names)) if folded(name) in wanted]


def fewest_fields(layout: CsvLayout, options: Options) -> int:
    """A row may stop early if all that it lacks is some of several columns of items."""
    positions, width = _positions(layout, options.items), len(layout.names)
    while len(positions) > 1 and width - 1 in positions:
        width -= 1
    return width


def blank_rows_count(options: Options) -> bool:
    """Whether a row of bare separators is an empty basket."""
    return bool(options.flags or len(options.items) > 1) and not (options.dimensions or options.basket)


def check_item_columns(rows: list[Row], layout: CsvLayout, options: Options, file: object) -> None:
    """`rows` are the file's first."""
    positions = _positions(layout, options.items)
    cells = {row[at] for row in rows for at in positions if at < len(row)} - {""}
    if len(positions) > 1 and not options.columns:
        names = [layout.names[at] for at in positions]
        cells.update(*layout.above[:-1])  # short baskets pass for titles
        counting = names in ([str(at + first) for at in range(len(names))] for first in (0, 1))
        if not counting and (name := next((name for name in names if name in cells), None)):
            raise IntertxError(
                f"{file} seems to have no header: {name!r} would be both a column and an item. Read it with "
                "--format baskets and no items. If it does have a header, repeat its names in columns."
            )
    if len(options.items) > 1 or options.item_separator or options.makes_items or options.dimensions:
        return
    # With one item in each transaction there can be no rule, so lists in the cells are surely meant to be split.
    ids = [row[at] for at in _positions(layout, (options.basket or "",)) for row in rows]
    alone = not options.basket or (ids and len(set(ids)) == len(ids))
    if alone and (mark := next((mark for mark in ",;|" if _are_lists(cells, mark)), None)):
        raise IntertxError(
            f"items column {options.items[0]!r} of {file} has lists, such as "
            f"{min(cell for cell in cells if mark in cell)[:200]!r}. Split them with --item-separator '{mark}', "
            "or keep them whole with categories in place of items."
        )


def _are_lists(cells: set[str], mark: str) -> bool:
    """Whether many cells have several parts, and a part moves about as those of a name like 'Tea, green' do not."""
    if 3 * sum(mark in cell for cell in cells) < len(cells):
        return False
    places = defaultdict(set)
    for cell in cells:
        for at, part in enumerate(re.sub(r"[][{}'\"]", "", cell).split(mark)):
            places[part.strip()].add(at == 0)
    return any(len(found) > 1 for found in places.values())
