"""The rows that `predict` reads: those before `as_of` and, if partitioned, only as far back as the rules look."""

from dataclasses import replace

from intertx_spark.errors import IntertxError
from intertx_spark.mining.database.window import Window
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.prepare.time_cuts import TimeSpan
from intertx_spark.sql.expressions import reading_rows


def _steps_needed(prepared: PreparedInput, window: Window) -> int | None:
    """How many steps, up to now, decide what is still to come. None if any row may."""
    if prepared.options.basket or prepared.options.holes == "skip":
        return None
    if window.reach[1:].any() and not window.ranged:
        return None  # a target must lie on its series' map, which all rows draw
    return max(int(window.reach[0]), 1)


@reading_rows()
def history(
    prepared: PreparedInput, window: Window, as_of: str | None, partition: str | None, every_step: bool
) -> tuple[PreparedInput, int | None]:
    """The input cut down, and the last step that had ended by `as_of`."""
    clock, time = prepared.clock, prepared.options.time
    if not (clock and time):
        if as_of is not None or partition:
            name = "partition_column" if as_of is None else "as_of"
            raise IntertxError(f"{name} needs time, and the model was mined with no time column. Leave it out.")
        return prepared, None
    now = None if as_of is None else clock.position(clock.read("as_of", as_of)) - 1
    options = replace(prepared.options, partition_column=partition)
    span = TimeSpan(clock, options, end=None if now is None else clock.start(now + 1), table=prepared.table)
    if partition and not every_step and (steps := _steps_needed(prepared, window)):
        latest = span.latest() if now is None else clock.start(now)
        span = span if latest is None else replace(span, start=clock.start(clock.position(latest) + 1 - steps))
    return replace(prepared, frame=span.frame(), earlier=span.earlier_rows(prepared.changing)), now
