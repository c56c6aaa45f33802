"""The figures of `intertx explain`, as JSON's types. The driver gets only sums and the few rows that are shown."""

import json
import math
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from intertx_spark.clock import Clock, Instant
from intertx_spark.mining.apply.baselines.estimator import Baselines
from intertx_spark.mining.apply.profiles import Profile, Profiler, earliest, period_starts, shifts_of
from intertx_spark.mining.database.build import build_database
from intertx_spark.model.explaining import Explanation
from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.times import local_text, offset_text

Figures = dict[str, Any]


def as_json(zone: str) -> Column:
    """A whole row. Spark formats the times, since Python would put them in this machine's zone."""
    return F.to_json(F.struct("*"), {"ignoreNullFields": "false", "timeZone": zone})


def with_times_as_text(rows: DataFrame, zone: str) -> DataFrame:
    """An instant keeps its offset, without which the hour that autumn repeats would be ambiguous."""
    instant = f"concat({local_text('{0}', zone)}, {offset_text('{0}', zone)})"
    forms = {"timestamp": instant, "timestamp_ntz": "string({0})"}
    columns = {quoted(column.name): forms.get(column.dataType.typeName(), "{0}") for column in rows.schema}
    selected = [f"{form.format(name)} as {name}" for name, form in columns.items()]
    return rows.selectExpr(*selected)


def _record(firings: int, hits: int) -> Figures:
    return {"antecedent_freq": int(firings), "freq": int(hits), "rate": float(hits / firings) if firings else None}


def _baseline(explanation: Explanation, firings: int, hits: int, summary: dict[str, Any]) -> float | None:
    """The rule's baseline in this data, which need not be the training data."""
    loaded, rule = explanation.loaded, explanation.rule
    if loaded is None or not firings:
        return None
    prepared = build_database(loaded, explanation.spec, rule.items)
    baselines = Baselines(prepared, 0, loaded.clock, summary.get("cycles", ()))
    [baseline] = baselines.evidence(rule, np.array([firings]), np.array([hits]), tested=False).baseline.tolist()
    return None if math.isnan(baseline) else baseline


def _over_time(clock: Clock, periods: list[Instant], profile: Profile) -> list[Figures]:
    return [{"from": clock.show(at), **_record(*counts)} for at, counts in zip(periods, profile.by_period, strict=True)]


def _by_lag(profiler: Profiler, profile: Profile) -> list[Figures]:
    """Lags are those of Y's first item from X's first."""
    low, high = np.subtract(
        earliest(profiler.explainer.consequent), earliest(profiler.explainer.antecedent)[0]
    ).tolist()
    return [
        {"lag": low + shift, "lag_end": high + shift, "of_rule": shift == 0, **_record(*counts)}
        for shift, counts in zip(profiler.shifts.tolist(), profile.by_shift, strict=True)
        if counts[0]
    ]


def _by_place(explanation: Explanation, rows: DataFrame, shown: int) -> list[Figures]:
    """The series and cells in which X held most often."""
    options = explanation.prepared.options
    names = [name for name in options.series if name in explanation.prepared.naming_columns]
    names += options.space if options.time else []  # without time, a cell is a single case
    if not names:
        return []
    place = F.struct(*(quoted(explanation.column_name(name)) for name in names)).alias("place")
    counts = rows.select(place, "held").groupBy("place").agg(F.expr("count(*) as n"), F.expr("count_if(held) as hits"))
    first = counts.orderBy(F.desc("n"), "place").limit(shown).select(as_json(options.timezone)).collect()
    return [{"place": each["place"], **_record(each["n"], each["hits"])} for each in (json.loads(r[0]) for r in first)]


def _latest(explanation: Explanation, rows: DataFrame, held: bool, shown: int) -> list[Figures]:
    options = explanation.prepared.options
    by_time = [F.desc(quoted(explanation.column_name(options.time)))] if options.time else []
    first = rows.where(F.col("held") == held).orderBy(*by_time, *map(quoted, rows.columns)).limit(shown)
    first = with_times_as_text(first, options.timezone)
    return [json.loads(row[0]) for row in first.select(as_json(options.timezone)).collect()]


def rows_and_figures(explanation: Explanation, summary: dict[str, Any], shown: int) -> tuple[DataFrame, Figures]:
    """The rows of `Model.explain`, and what sums them up, with up to `shown` places, hits and misses."""
    loaded, clock, explainer = explanation.loaded, explanation.prepared.clock, explanation.explainer
    starts, shifts = np.zeros(1, np.int64), np.zeros(0, np.int64)
    if loaded and clock:
        periods = period_starts(clock, loaded.input_stats.first_step, loaded.input_stats.last_step)
        starts = np.array([clock.first_step_from(start) for start in periods])
    if explanation.rule.window.reach[0]:
        shifts = shifts_of(explainer)
    database, profiler = explanation.database(int(np.abs(shifts).max(initial=0))), Profiler(explainer, starts, shifts)
    profile, rows = profiler.profile(database), explanation.rows(database)
    firings, hits = profile.by_period.sum(axis=0).tolist()
    quartiles = {"lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75}
    figures = {
        **_record(firings, hits),
        "baseline": _baseline(explanation, firings, hits, summary),
        "training": _record(*(explanation.rule.column(name)[0] for name in ("antecedent_freq", "freq"))),
        "gap": {name: profile.gap_at(at) for name, at in quartiles.items()} if explanation.has_gaps and hits else None,
        "over_time": _over_time(clock, periods, profile) if loaded and clock else [],
        "by_lag": _by_lag(profiler, profile),
        "by_place": [],
        "held": [],
        "failed": [],
    }
    if shown and firings:
        rows = explanation.resources.keep(rows)
        figures["by_place"] = _by_place(explanation, rows, shown)
        figures["held"], figures["failed"] = (_latest(explanation, rows, held, shown) for held in (True, False))
    return rows, figures
