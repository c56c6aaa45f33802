"""What a user should be told about the data and the result, in sentences."""

import calendar
from collections.abc import Iterator

import numpy as np

from intertx_spark.clock import DAY, Clock, Span
from intertx_spark.errors import counted, where_advice
from intertx_spark.mining.database.build import PreparedDatabase
from intertx_spark.mining.item_notes import about_items
from intertx_spark.mining.itemsets.params import PassLog
from intertx_spark.options import Options

_MANY_EMPTY, _EVENT_LOG, _VERY_SPARSE = 0.25, 0.85, 0.95  # a market open eight hours a weekday is 76% empty
_MANY_LOST = 0.1
_STALE = 3  # days, so that a weekend is no cause for a note; or periods, if time is a number
_SKIPPING = (
    " If those steps should not exist, as when a market is closed, use holes=skip: a gap then counts only the steps"
    " that have rows, however much time lies between them."
)
# What databases and spreadsheets write for "no date".
_PLACEHOLDER_DAYS = np.array(["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01"], "datetime64[D]")
_PLACEHOLDER_YEARS = np.datetime64("2999-01-01")


def _placeholders(prepared: PreparedDatabase, options: Options, clock: Clock | None) -> Iterator[str]:
    if clock is None or clock.numeric:
        return
    stats, time, in_where = prepared.stats, f"`{options.time}`", prepared.spec.day_in_where
    first, after_first, last = map(clock.start, (stats.first_step, stats.first_step + 1, stats.last_step))
    early = (clock.day(first) - 1 <= _PLACEHOLDER_DAYS) & (clock.day(after_first) + 1 >= _PLACEHOLDER_DAYS)
    said = "which looks like a placeholder for no date. It counts as a real time. If it is none, drop those rows with"
    if early.any() and stats.occupied < prepared.stats.total * (1 - _MANY_EMPTY):
        later = where_advice(options.where, f"{time} > {in_where(_PLACEHOLDER_DAYS[early][0] + 2)}")
        yield f"The data starts on {clock.day(first)}, {said} {later}."
    if clock.day(last) >= _PLACEHOLDER_YEARS:
        earlier = where_advice(options.where, f"{time} < {in_where(_PLACEHOLDER_YEARS)}")
        yield f"The data ends on {clock.day(last)}, {said} {earlier}."


def _emptiness(prepared: PreparedDatabase, options: Options, clock: Clock | None) -> Iterator[str]:
    stats, points = prepared.stats, prepared.stats.total
    empty = 1 - stats.occupied / points
    can_skip = options.time and not options.basket and options.holes == "empty" and stats.sizes.sum() < points
    # Between the events of a log, the empty steps are the time that passed. Skipping them would stretch every gap.
    can_skip = can_skip and options.until == "own" and not options.within and empty < _EVENT_LOG
    if empty >= _MANY_EMPTY and stats.occupied:
        factor = points / stats.occupied
        yield (
            f"{min(empty, 0.999):.1%} of the transactions are empty. They count, which divides every support by "
            f"{factor:,.1f} and multiplies lift by up to as much." + (_SKIPPING if can_skip else "")
        )
    if can_skip and clock and stats.weekdays.any() and not stats.weekdays.all():
        weeks = (stats.last_step - stats.first_step) * clock.step.longest / (7 * DAY)
        if weeks >= 4 and stats.occupied >= 20:
            *others, last = (f"{calendar.day_name[int(day)]}s" for day in np.flatnonzero(stats.weekdays == 0))
            days = f"{', '.join(others)} and {last}" if others else last
            yield (
                f"{days} are always empty. That lowers support, raises lift, and counts them in every gap. "
                "holes=skip takes them off the time axis."
            )
    if empty >= _VERY_SPARSE and options.time and prepared.spec.window.reach[0] and not options.within:
        box = "maxspan and region" if options.region else "maxspan"
        ranges = [f"1..{max(options.spans[0], 10)}", *(f"{-span}..{span}" for span in options.spans[1:])]
        yield (
            "In data this sparse, events seldom recur at one exact gap. To ask whether B follows A at any time in a "
            f"range, use within (such as {','.join(ranges)}) in place of {box}."
        )


def _early_ends(prepared: PreparedDatabase, options: Options, clock: Clock | None) -> Iterator[str]:
    if not (clock and options.series) or options.basket or options.holes == "skip":
        return
    (series, firsts, lasts), stats = prepared.stats.series_ends, prepared.stats
    own_clocks = clock.numeric and firsts == series * stats.first_step
    lost = (series * stats.last_step - lasts) / (series * (stats.last_step + 1) - firsts)
    if lost >= _MANY_LOST and not own_clocks:
        yield (
            "Many series end before the data does. Each counts only up to its own last row, which leaves out "
            f"{lost:.0%} of their steps. If silence means that nothing happened, as with customers or devices, "
            "use until=end."
        )


def _large_baskets(prepared: PreparedDatabase, options: Options) -> Iterator[str]:
    stats = prepared.stats
    if options.max_basket_size:
        baskets_left_out = counted(stats.left_out, "basket")
        yield f"max_basket_size left out {baskets_left_out} of over {options.max_basket_size:,} items."
    elif options.basket or not options.dimensions:
        size = np.arange(len(stats.sizes))
        baskets, pairs = (np.cumsum(part[::-1])[::-1] for part in (stats.sizes, stats.sizes * size * (size - 1) / 2))
        few = np.flatnonzero(baskets <= baskets[0] / 100)
        # Leaving out every basket of two items would leave no rule.
        if len(few) and few[0] > 2 and pairs[few[0]] > pairs[0] / 2:
            yield (
                f"{counted(int(baskets[few[0]]), 'basket')} of over {few[0] - 1:,} items make "
                f"{pairs[few[0]] / pairs[0]:.0%} of all pairs, so they may decide the rules. "
                f"max_basket_size={few[0] - 1} leaves them out."
            )


def _partial_period(prepared: PreparedDatabase, options: Options) -> Iterator[str]:
    if not (periods := prepared.periods):
        return
    clock = periods.clock
    start, end = (clock.start(periods.last + later, periods.span) for later in (0, 1))
    covered = max(clock.start(prepared.stats.last_step + 1), start) - start
    # Data that reaches into a long period's last day covers it: shops close before midnight.
    unit, name = (DAY, "days") if periods.span.unit in ("day", "week", "month") else (clock.step.size, "steps")
    have, whole = -(-covered // unit), round((end - start) / unit)
    if have < whole:
        advice = ""
        if not options.as_of and len(periods) > 1:
            too = "" if options.weights is None else ", once weights has none for it"
            advice = f" as_of={clock.show(start)} leaves it out{too}."
        weight = ", yet it gets a whole period's weight" if options.weighted else ""
        share = f"{have:,} of {whole:,} {name}"
        yield f"The last period, from {clock.show(start)}, is only partly covered: {share}{weight}.{advice}"


def about_staleness(clock: Clock, last_step: int, as_of: str, unit: Span) -> list[str]:
    """A note if the newest row is far older than `as_of`. Only rows of whole units (periods or steps) were read."""
    unfinished = clock.position(clock.read("as_of", as_of), unit)
    end, silence_from = clock.start(unfinished, unit), clock.start(last_step + 1)
    empty_units = unfinished - 1 - clock.position(clock.start(last_step), unit)
    if clock.numeric:
        stale, gap = empty_units >= _STALE, counted(clock.position(end) - last_step - 1, "step")
    else:
        days = int((end - silence_from + DAY // 24) // DAY)  # a change of the clocks takes an hour from one day
        stale, gap = empty_units > 0 and days >= (_STALE if unit.longest >= DAY else 1), counted(days, "day")
    if not stale:
        return []
    return [
        f"The newest row read is from {clock.show(clock.start(last_step))}, but as_of is {as_of}: there is no row in "
        f"the {gap} before {clock.show(end)}. Check that the data is still arriving."
    ]


def about_no_rows(as_of: str, span: str) -> str:
    return f"as_of is {as_of}, and there is no row in {span}. Check as_of, and that the data is still arriving."


def _staleness(prepared: PreparedDatabase, options: Options, clock: Clock | None) -> list[str]:
    cut_earlier = options.holdout_from is not None or options.until not in ("own", "end")
    if clock is None or options.as_of is None or cut_earlier:
        return []
    return about_staleness(clock, prepared.stats.last_step, options.as_of, Span.parse(options.period))


def about_empty_input(options: Options) -> list[str]:
    """Why `as_of` may have left no row."""
    if options.as_of is None:
        return []
    periods = f"the last {counted(options.lookback, 'period')}" if options.lookback else "the periods"
    return [about_no_rows(options.as_of, f"{periods} that had ended by then")]


def about_data(prepared: PreparedDatabase, options: Options, clock: Clock | None) -> list[str]:
    if not prepared.stats.total:
        return list(_large_baskets(prepared, options)) if options.max_basket_size else []
    on_time = [
        note
        for about in (_staleness, _placeholders, _emptiness, _early_ends)
        for note in about(prepared, options, clock)
    ]
    on_items = [*about_items(prepared, options), *_large_baskets(prepared, options)]
    return [*on_time, *on_items, *_partial_period(prepared, options)]


def about_nothing(log: PassLog, weighted_count: int, best_confidence: float, what: str) -> str:
    """Why there are no itemsets, or no rules."""
    seen = [
        f"{best / weighted_count:.4g} for {name}"
        for name, best in (("an item", log.best_count.get(1)), ("a pair", log.best_count.get(2)))
        if best
    ]
    support = f"The best support seen was {' and '.join(seen)}" if seen else "No item was seen"
    confidence = f"the best confidence was {best_confidence:.4g}"
    if best_confidence < 0:
        confidence = "no frequent itemset splits into a rule of the form asked for, so there is no best confidence"
    return f"No {what} were found. {support}; {confidence}."
