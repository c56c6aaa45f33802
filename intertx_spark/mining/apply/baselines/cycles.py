"""The cycles that a baseline allows for: the calendar's, those that the user names, or those found in the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.clock import DAY, Clock, Span
from intertx_spark.errors import IntertxError
from intertx_spark.mining.arrays import mixed, offsets
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.options import Options

_YEAR = 365.2425 * DAY
_SECONDS = {"second": 1, "day": DAY, "week": 7 * DAY, "month": _YEAR / 12}
_FINE_ENOUGH = 24  # steps in a cycle that is no whole number of them
_MOST_CALENDAR_TURNS = 50_000
_BINS = 1 << 17
_FEWEST_TURNS_TO_FIND, _MOST_FOUND, _PEAK = 8, 2, 30  # a peak has this many times the power around it
_MOST_TIMES = 4
_FAMILIAR = (86_400, 3600, 900, 365.25, 168, 60, 24, 12, 10, 7, 5, 1)

Name = str | int | float


@dataclass(frozen=True)
class Cycle:
    name: Name  # as the option `cycle` spells it
    steps: float
    calendar: ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # first steps of days or months, if uneven
    unit: float = 1  # the steps in one of those
    multiple: float = 1  # a move is a whole number of this many steps

    def distance(self, turns: int) -> int:
        """In steps, or in the calendar's units."""
        return round(round(turns * self.steps / self.multiple) * self.multiple / self.unit)

    def keeps_phase_of(self, shorter: "Cycle") -> bool:
        return any(
            abs(length / shorter.steps - round(length / shorter.steps)) < 1e-6
            for length in (self.steps, self.multiple)
            if length > 1
        )


def _on_calendar(name: str, clock: Clock, first: int, last: int) -> Cycle:
    span, step = Span.parse(name), float(clock.step.size) * _SECONDS[clock.step.unit]
    steps, yearly = float(span.size) * _SECONDS[span.unit] / step, span.unit == "month" and span.size % 12 == 0
    # A year is taken in whole weeks, so that a Saturday is compared with a Saturday.
    multiple = 7 * DAY / step if yearly and step < 7 * DAY else 1
    if span.unit == "month" and not yearly and clock.step.unit != "month":
        unit = Span.parse("1mo")
    elif clock.zoned and clock.zone != "UTC" and step < DAY <= steps * step:
        unit = Span.parse("1d")  # the clocks may change
    else:
        return Cycle(name, steps, multiple=multiple)
    low, high = (clock.position(clock.start(end), unit) for end in (first, last))
    if high - low > _MOST_CALENDAR_TURNS:
        return Cycle(name, steps, multiple=multiple)
    starts = np.array([clock.first_step_from(clock.start(turn, unit)) for turn in range(low, high + 1)]) - first
    return Cycle(name, steps, starts, _SECONDS[unit.unit] / step, multiple)


def _activity(first: int, widths: list[int], view: BlockView) -> ndarray:
    """By width of bin, two signals: the number of items, and a hashed sum that moves when one item replaces another."""
    transactions, owned = view.transactions, view.owned
    signs = (mixed(np.arange(transactions.items.max(initial=0) + 1, dtype=np.uint64)) >> np.uint64(57)).astype(
        np.int8
    ) - 64
    signals = transactions.sizes[owned], np.diff(offsets(signs[transactions.items])[transactions.ptr])[owned]
    time = view.origins.position[0] - first
    bins = [np.minimum(time // width, _BINS) for width in widths]
    return np.array([[np.bincount(at, signal, _BINS + 1)[:_BINS] for signal in signals] for at in bins])


def _peaks(signal: ndarray) -> Iterator[tuple[float, float]]:
    """The lines in the spectrum: how many turns each makes, and its power over that of the frequencies around it."""
    power = np.abs(np.fft.rfft((signal - signal.mean()) * np.hanning(len(signal)))) ** 2
    power = np.append(power + power.max() * 1e-9 + 1e-9, power[-2:-1])
    turns = np.arange(_FEWEST_TURNS_TO_FIND, len(power) - 1)
    turns = turns[(power[turns] > power[turns - 1]) & (power[turns] >= power[turns + 1])]
    for k in turns[power[turns] > np.median(power) * _PEAK][:2000].tolist():
        if (ratio := power[k] / np.median(power[k - min(k // 2, 50) : k + min(k, 50)]) * np.log(2)) > _PEAK:
            before, at, after = np.log(power[k - 1 : k + 2] + 1e-9)
            yield k + (before - after) / (2 * (before - 2 * at + after)), ratio


def _common_cycle(known: float, turns: float, length: int) -> float | None:
    """A small multiple of a known cycle with this line as a harmonic. A day with two peaks may lack its own line."""
    for whole in (known * times for times in range(2, _MOST_TIMES + 1)):
        # With few turns, some harmonic would lie near any line.
        if (own := length / whole) >= 4 * _FEWEST_TURNS_TO_FIND and abs(turns - round(turns / own) * own) < 0.3:
            return whole
    return None


def _found_lengths(signals: ndarray, width: int, shortest: float) -> list[float]:
    """The longest cycles of which the other lines are harmonics, and a much stronger one inside them."""
    length = signals.shape[1] * width
    found: list[float] = []
    strength: dict[float, float] = {}
    for turns, ratio in sorted(peak for signal in signals for peak in _peaks(signal)):
        steps = length / turns
        # A weak line's place is less sure, and a thousandth of a cycle does not matter over a few turns.
        error = steps / turns * min(max(2 / ratio**0.5, 0.03, turns / 1000), 0.3)
        steps = next((near for unit in _FAMILIAR if abs((near := round(steps / unit) * unit) - steps) <= error), steps)
        harmonic = any(abs(turns - round(turns * known / length) * length / known) < 1 for known in found)
        strength[steps] = max(strength.get(steps, 0), ratio)
        if not harmonic and found and (whole := _common_cycle(found[-1], turns, length)):
            found[-1], strength[whole] = whole, 0
        elif not harmonic and steps >= shortest and len(found) < _MOST_FOUND:
            found.append(steps)
    strongest = max(strength, key=strength.__getitem__, default=0)
    inside = any(known % strongest == 0 and strength[strongest] > 2 * strength[known] for known in found)
    return [*found, strongest] if inside else found


def _found(database: TransactionDatabase, first: int, last: int) -> list[float]:
    """Short cycles show in the first steps, and long ones in all of them, binned."""
    steps = last - first + 1
    if steps < 4 * _FEWEST_TURNS_TO_FIND:
        return []
    widths = sorted({1, -(-steps // _BINS)})
    activity = database.sum(partial(_activity, first, widths), (len(widths), 2, _BINS)).astype(float)
    return [
        length
        for width, signals in zip(widths, activity, strict=True)
        for length in _found_lengths(
            signals[:, : steps // width], width, 2 if width == 1 else _BINS / _FEWEST_TURNS_TO_FIND
        )
    ]


def cycles_for(
    database: TransactionDatabase, options: Options, clock: Clock, ends: tuple[int, int], trained: Sequence[Name]
) -> list[Cycle]:
    """The cycles of which the times between `ends` hold two turns, shortest first. `trained` is not sought again."""
    first, last = ends
    names: Sequence[Name] = [name for name in options.cycle if name != "none"]
    counts_steps = clock.numeric or options.holes == "skip"
    if wrong := [name for name in names if isinstance(name, str) == counts_steps]:
        way_out = "a number, of steps under holes=skip" if counts_steps else "a length of time, such as 1d or 1w"
        raise IntertxError(
            f"cycle has {wrong[0]!r}, which does not suit the time column {options.time!r}. Give {way_out}."
        )
    if counts_steps:
        size = 1.0 if options.holes == "skip" else float(clock.step.size)
        names = (
            names if options.cycle else trained or [round(steps * size, 6) for steps in _found(database, first, last)]
        )
        cycles = [Cycle(int(name) if float(name).is_integer() else name, float(name) / size) for name in names]
    else:
        cycles = [
            _on_calendar(str(name), clock, first, last) for name in (names if options.cycle else ("1d", "1w", "1y"))
        ]
    suited = {
        cycle.steps: cycle
        for cycle in cycles
        if 2 <= cycle.steps <= (last - first + 1) / 1.98
        if counts_steps or cycle.steps >= _FINE_ENOUGH or abs(cycle.steps - round(cycle.steps)) < 1e-6
    }
    return [suited[steps] for steps in sorted(suited)]
