"""Tells whether the data that predictions are made from reaches up to `as_of`."""

from dataclasses import dataclass, field
from typing import Any

from intertx_spark.mining import notes
from intertx_spark.model.applying import Applier
from intertx_spark.options import Options
from intertx_spark.prepare.positions import extreme_time
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sql.expressions import reading_rows


@dataclass
class NotingApplier(Applier):
    """After `predict`, `said` has a note if the data was stale. With `as_of`, that costs a scan of the times."""

    said: list[str] = field(default_factory=list)

    def _history(self, source: Any, given: dict[str, Any], every_step: bool) -> tuple[PreparedInput, int | None]:
        prepared, now = super()._history(source, given, every_step)
        clock, time, as_of = prepared.clock, prepared.options.time, Options.parse(given).as_of
        if clock and time and as_of is not None:
            with reading_rows():
                newest = extreme_time(prepared.frame, time, clock, "max")
            if newest is None:
                self.said.append(notes.about_no_rows(as_of, "the steps that the rules look back on"))
            else:
                self.said += notes.about_staleness(clock, clock.position(newest), as_of, clock.step)
        return prepared, now
