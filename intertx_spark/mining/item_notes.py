"""Notes on items that suggest that the input was not read as it was meant."""

from collections.abc import Iterator

import pyarrow as pa

from intertx_spark.errors import listing
from intertx_spark.mining.database.build import PreparedDatabase
from intertx_spark.options import Options

_COMMONEST = 1000  # the items that are looked at
_LIST_SEPARATORS = ",;|"


def about_items(prepared: PreparedDatabase, options: Options) -> Iterator[str]:
    vocabulary = prepared.vocabulary
    if not (pa.types.is_string(vocabulary.items.type) or pa.types.is_large_string(vocabulary.items.type)):
        return
    counts = dict(zip(vocabulary.items[-_COMMONEST:].to_pylist(), vocabulary.most[-_COMMONEST:], strict=True))
    # A column of ids that starts at 0 is off in one row.
    least = max(prepared.stats.total - 1, 4)
    if not (options.dimensions or options.basket) and (
        always := [name for name in options.flags if counts.get(name, 0) >= least]
    ):
        yield (
            f"flags takes {listing(always)} for an item, and nearly every row has it, so it adds rules that say "
            "nothing. If it is a column of ids, name it with basket."
        )
    if options.items and not (options.item_separator or options.makes_items):
        for separator in _LIST_SEPARATORS:
            lists = [item for item in counts if separator in item]
            parts = [part.strip() for item in lists for part in item.split(separator)]
            if 2 * len(lists) > len(counts) and len(set(parts)) < len(parts):
                yield (
                    f"Most items look like lists, as {lists[-1][:60]!r} does, and each counts as one item. "
                    f"To split them, use item_separator={separator!r}."
                )
