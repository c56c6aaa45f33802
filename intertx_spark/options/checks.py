"""Which options need, or exclude, each other."""

from collections.abc import Iterator

from intertx_spark.clock import Span
from intertx_spark.errors import IntertxError, counted, listing
from intertx_spark.options.declarations import Options
from intertx_spark.options.values import range_ends, several

_WITH_OWN_COLUMNS = ("parquet", "parq", "pq", "orc", "json", "jsonl", "ndjson", "avro", "delta", "jdbc")


def _reading(o: Options) -> Iterator[str]:
    name = (o.format or "").lower()
    for option in ("delimiter", "columns"):
        if getattr(o, option) and (o.table or name in _WITH_OWN_COLUMNS):
            holder = "a table" if o.table else f"the format {name}"
            yield f"{option} is for CSV files, and {holder} cannot honour it. Leave it out."


def _transactions(o: Options) -> Iterator[str]:
    if o.item_separator and not o.items and (o.format or "").lower() not in ("baskets", "fimi"):
        yield f"item_separator is {o.item_separator!r}, but only splits the cells of items. Name that column."
    if o.lagged and not o.dimensions:
        window = f"within is {listing(o.within)}" if o.within else f"maxspan is {o.maxspan}"
        yield f"{window}, but there is no time or space to count gaps in. Name a time column."
    if isinstance(o.maxspan, tuple) and len(o.maxspan) != len(o.dimensions):
        yield (
            f"maxspan has {len(o.maxspan)} values for {counted(len(o.dimensions), 'dimension')} "
            f"({listing(o.dimensions)}). Give one number, or one for each with time first."
        )
    if o.basket and (o.lagged or o.space):
        yield "basket needs maxspan 0 and no space. To find what follows what, use time and series without basket."
    if not o.time and (o.step or o.period or o.holes == "skip"):
        yield f"{'step' if o.step else 'period' if o.period else 'holes=skip'} needs time. Name the time column."
    if o.until != "own" and (not o.time or o.basket or o.holes == "skip"):
        yield f"until is {o.until}, which adds empty steps to series, so it needs time, no basket and no holes=skip."
    if o.max_basket_size and o.dimensions and not o.basket:
        yield "max_basket_size needs basket, or no time and no space: a step of a series cannot be left out."


def _measurements(o: Options) -> Iterator[str]:
    if o.changes and (o.basket or not o.time):
        yield "changes compares each step with the one before, so it needs time and no basket."
    if o.flat and not o.changes:
        yield "flat needs changes. Name the columns whose moves you want."
    if o.by and not o.makes_items:
        yield f"by is {o.by!r}, but only prefixes the items of categories, flags, bins and changes. Give one."
    measured = [name.strip().casefold() for name in (*o.bins, *o.changes)]
    for column in o.aggregate:
        if column.strip().casefold() not in measured and "*" not in column + "".join(measured):
            yield f"aggregate names {column!r}, which is in neither bins nor changes. Add it to one of them."


def _window(o: Options) -> Iterator[str]:
    if o.time in o.space:
        yield f"space names {o.time!r}, which is the time column. Name each dimension once."
    if o.within and any(several(o.maxspan)):
        yield f"within replaces maxspan, which is {o.maxspan}. Give one of the two."
    if o.region and (o.within or not o.lagged):
        yield "region picks offsets out of the box that maxspan makes. Give maxspan, and no within."
    for text in o.within:
        ends = range_ends(text)
        if len(ends) != len(o.dimensions):
            yield f"within has {text!r}, but needs a range for each of {listing(o.dimensions)}, with commas between."
        if o.time and ends[0][0] < 0:
            yield f"within has {text!r}, but time may not be negative. Start the range at 0 or later."
        if not any(low or high for low, high in ends):
            yield f"within has {text!r}, which is the origin alone. That always counts; give a wider range."


def _weights(o: Options) -> Iterator[str]:
    if o.weights is not None and o.half_life is not None:
        yield "weights and half_life are both given. Give one of the two."
    for name in ("weights", "half_life", "as_of", "lookback"):
        if getattr(o, name) is not None and o.period is None:
            yield f"{name} needs period, such as 1mo."
    if o.partition_column and o.as_of is None and o.lookback is None:
        yield "partition_column only serves as_of and lookback. Give one of those, or leave it out."
    if o.weighted and o.min_count:
        yield f"min_count is {o.min_count}, but weighted runs have no plain count to test. Use min_support."
    if o.weight and o.dimensions and not o.basket:
        yield "weight needs basket, or no time and no space. To weigh time, use period with weights or half_life."
    if o.period and o.step and Span.parse(o.period).longest < Span.parse(o.step).longest:
        yield f"period {o.period} is finer than step {o.step}. Use a period at least as long as the step."


def _others(o: Options) -> Iterator[str]:
    if (o.level or o.under) and o.hierarchy is None:
        yield f"{'level' if o.level else 'under'} needs hierarchy. Give a table of child and parent."
    if o.holdout_from is not None and not (o.time and o.rules):
        yield "holdout_from tests rules on later rows, so it needs a time column and rules."
    if o.min_support and o.min_count:
        yield f"min_support ({o.min_support}) and min_count ({o.min_count}) are both given. Give one of the two."
    if isinstance(o.min_lead, int) and isinstance(o.max_lead, int) and o.min_lead > o.max_lead:
        yield f"min_lead ({o.min_lead}) is above max_lead ({o.max_lead}), so no rule could pass."


def first_conflict(options: Options) -> str | None:
    """A message if an option lacks another that it needs, or is given with one that it excludes."""
    checks = _reading, _transactions, _measurements, _window, _weights, _others
    return next((problem for check in checks for problem in check(options)), None)


def check_together(options: Options) -> None:
    if conflict := first_conflict(options):
        raise IntertxError(conflict)


def check_threshold(options: Options) -> None:
    if not (options.min_support or options.min_count or options.top_k):
        raise IntertxError(
            "Give min_support (a share such as 0.01), min_count (a number of transactions) or top_k (a number of "
            "rules). To choose a threshold, run inspect on the same input."
        )
