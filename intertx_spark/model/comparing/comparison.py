"""Pairs the rules of two runs, and says of each whether it changed by more than sampling noise explains."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy import ndarray

from intertx_spark.errors import listing
from intertx_spark.mining.result import EncodedBatch
from intertx_spark.model.comparing import noise, thresholds
from intertx_spark.model.comparing.meanings import check_meanings, paired_bins
from intertx_spark.model.comparing.runs import Run
from intertx_spark.model.measures import measure
from intertx_spark.model.tables import TableDecoder

CHANGES = ("new", "gone", "stronger", "weaker", "steady")
_NEW, _GONE, _STRONGER, _WEAKER, _STEADY = range(len(CHANGES))
_RULE_COLUMNS = ["rule", "antecedent", "consequent", "lead"]
_COUNTS, _SHARES = ("freq", "antecedent_freq"), ("support", "confidence", "lift", "consequent_support", "baseline")
_FALSE_ALARM = 0.05  # the chance that noise flags any rule at all (Bonferroni)
_LEAST_Z = 3


@dataclass(frozen=True)
class Rows:
    """Some rows of the comparison as integers. The batch has one run's rules, and the other's figures as `other_*`."""

    run: str
    batch: EncodedBatch

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: ndarray | slice) -> "Rows":
        return Rows(self.run, self.batch.take(rows))


@dataclass(frozen=True)
class RowDecoder:
    """Turns `Rows` into Arrow, on the driver or on executors."""

    forms: dict[str, TableDecoder]

    @property
    def schema(self) -> pa.Schema:
        rules = self.forms["new"].schema("rules")
        figures = [rules.field(name).with_name(f"{run}_{name}") for name in _COUNTS + _SHARES for run in ("old", "new")]
        rule, *sides = map(rules.field, _RULE_COLUMNS)
        return pa.schema([rule, ("change", pa.string()), ("z", pa.float64()), *figures, *sides])

    def __call__(self, rows: Rows) -> pa.RecordBatch:
        stored, rules = rows.batch.columns, self.forms[rows.run].batch(rows.batch)
        columns = {name: rules[name] for name in _RULE_COLUMNS}
        columns |= {"change": pa.array(CHANGES).take(stored["change"]), "z": pa.array(stored["z"], from_pandas=True)}
        for name in _COUNTS + _SHARES:
            other = stored.get(f"other_{name}", np.full(len(rows), np.nan))
            for run in "old", "new":
                columns[f"{run}_{name}"] = pa.array(
                    measure(stored, name) if run == rows.run else other, from_pandas=True
                )
        return pa.RecordBatch.from_arrays(
            [columns[each.name].cast(each.type) for each in self.schema], schema=self.schema
        )


class Comparison:
    """It holds both runs' rules as integers and a few numbers for each. Text is made a batch at a time."""

    def __init__(self, old: Run, new: Run) -> None:
        check_meanings(old, new)
        self.old, self.new = old, new
        renamed, self._drifted = paired_bins(old, new)
        old_keys, new_keys = old.keys(renamed), new.keys({})
        _, in_old, in_new = np.intersect1d(old_keys, new_keys, assume_unique=True, return_indices=True)
        self._twin = np.full(len(new_keys), -1)  # each new rule's place among the old
        self._twin[in_new] = in_old
        self._only_old = np.ones(len(old_keys), bool)
        self._only_old[in_old] = False
        self.total = len(old_keys) + len(new_keys) - len(in_old)
        self.least_z = max(-NormalDist().inv_cdf(_FALSE_ALARM / 2 / max(self.total, 1)), _LEAST_Z)

        old_effects, new_effects = _design_effects(old, new, renamed)
        weights = noise.of_own_weights(old, new, in_old, in_new)
        # By run: the share of its trials that counts, before the design effects of each rule.
        worth = [1 / max(noise.of_period_weights(run), weights) for run in (old, new)]

        def rise(name: str, trials: list[ndarray]) -> ndarray:
            before, after = trials[0] * worth[0], trials[1] * worth[1]
            before, after = before / getattr(old_effects, name)[in_old], after / getattr(new_effects, name)[in_new]
            return noise.z_scores(old.column(name)[in_old], before, new.column(name)[in_new], after)

        z = rise("confidence", [old.column("antecedent_freq")[in_old], new.column("antecedent_freq")[in_new]])
        self.spread = noise.spread(z, old, new)
        of_supports = noise.spread(rise("support", [np.array(run.transactions) for run in (old, new)]), old, new)
        for effects in old_effects, new_effects:
            effects.confidence[:] *= self.spread**2
            effects.support[:] *= of_supports**2
        back = {now: was for was, now in renamed.items()}
        self._z = {
            "old": -_above_thresholds(old, new, old_effects, worth, renamed),
            "new": _above_thresholds(new, old, new_effects, worth[::-1], back),
        }
        self._z["new"][in_new] = z / self.spread
        alone, risen, fallen = self._twin < 0, self._z["new"] > self.least_z, self._z["new"] < -self.least_z
        self._change = {
            "old": np.where(self._z["old"] < -self.least_z, _GONE, _STEADY).astype(np.int8),
            "new": np.select([risen & alone, risen, fallen], [_NEW, _STRONGER, _WEAKER], _STEADY).astype(np.int8),
        }
        forms = {"old": old.rules.form, "new": new.rules.form}
        if forms["old"].item_type != forms["new"].item_type:
            forms = {name: replace(form, item_type=pa.string()) for name, form in forms.items()}
        self.decoder = RowDecoder(forms)

    def rows(self) -> list[Rows]:
        """A row for each rule of either run."""
        figures = {name: np.append(self.old.column(name), np.nan) for name in _COUNTS + _SHARES}
        parts = []
        for name, run in ("new", self.new), ("old", self.old):
            for batch, at in run.slices():
                batch = batch.with_columns({"change": self._change[name][at], "z": self._z[name][at]})
                if name == "new":
                    batch = batch.with_columns({f"other_{each}": figures[each][self._twin[at]] for each in figures})
                parts.append(Rows(name, batch if name == "new" else batch.take(self._only_old[at])))
        return list(filter(len, parts))

    def clearest(self, parts: list[Rows], change: str, count: int) -> list[dict[str, Any]]:
        """The `count` rules with that change whose `z` is furthest from 0."""
        tables = [self.decoder.schema.empty_table()]
        for part in parts:
            rows = np.flatnonzero(part.batch.columns["change"] == CHANGES.index(change))
            best = rows[np.argsort(-abs(part.batch.columns["z"][rows]), kind="stable")[:count]]
            if len(best):
                tables.append(pa.Table.from_batches([self.decoder(part.take(best))]))
        return sorted(pa.concat_tables(tables).to_pylist(), key=lambda row: (-abs(row["z"]), row["rule"]))[:count]

    def tables(self, parts: list[Rows]) -> Iterator[pa.Table]:
        """All the rows, in the order of `CHANGES`."""
        for change in range(len(CHANGES)):
            for part in parts:
                if len(rows := part.take(part.batch.columns["change"] == change)):
                    yield pa.Table.from_batches([self.decoder(rows)])

    def summary(self) -> dict[str, Any]:
        changes = np.concatenate([self._change["new"], self._change["old"][self._only_old]])
        counts = dict(zip(CHANGES, np.bincount(changes, minlength=len(CHANGES)).tolist(), strict=True))
        alone = {"old": int(self._only_old.sum()), "new": int((self._twin < 0).sum())}
        runs = {
            name: {"rules": run.summary["rules"], "transactions": run.transactions, "only_here": alone[name]}
            for name, run in (("old", self.old), ("new", self.new))
        }
        return {**runs, "rules": self.total, "changes": counts, "least_z": self.least_z, "notes": self._notes()}

    def _notes(self) -> list[str]:
        notes = []
        if self._drifted:
            notes.append(f"The quantile edges of {listing(self._drifted)} moved. Bins are paired by their order.")
        if self.spread > noise.WIDE_SPREAD:
            notes.append(
                f"The rules of both runs differ about {self.spread:.1f} times as much as their counts explain. "
                "That is taken as noise, so only changes that stand out from it are listed."
            )
        return notes


def _design_effects(old: Run, new: Run, renamed: Mapping[str, str]) -> list[noise.DesignEffects]:
    """An item's persistence is taken from the run in which it is the greater."""
    known = noise.persistence(old).rename(index=renamed), noise.persistence(new)
    of_items = pd.concat(known).groupby(level=0).max()
    names = old.names(renamed), new.names({})
    return [
        noise.design_effects(run, of_items.reindex(items.to_pylist(), fill_value=1.0).to_numpy())
        for run, items in zip((old, new), names, strict=True)
    ]


def _above_thresholds(
    having: Run, lacking: Run, effects: noise.DesignEffects, worth: list[float], renamed: Mapping[str, str]
) -> ndarray:
    """For each rule of `having`, its `z` if the other run lacks it, or NaN if that run did not look for it.

    It may have missed any one of that run's thresholds, by however little. So the nearest of them decides.
    """
    sizes = having.transactions * worth[0], lacking.transactions * worth[1]
    supports = thresholds.itemset_supports(having)
    z = noise.z_scores(
        thresholds.least_support(lacking), sizes[1] / effects.support, supports, sizes[0] / effects.support
    )
    confidence = having.column("confidence")
    trials = having.column("antecedent_freq") / max(having.transactions, 1) / effects.confidence

    def above(bar: ndarray | float, share_of_trials: float) -> ndarray:
        return noise.z_scores(bar, sizes[1] * trials * share_of_trials, confidence, sizes[0] * trials * share_of_trials)

    if least := thresholds.least(lacking, "confidence"):
        z = np.minimum(z, above(least, 1))
    # The other two bars are estimates themselves, from at least as many trials, which at most doubles the variance.
    if least := thresholds.least(lacking, "lift"):
        z = np.minimum(z, above(least * having.column("consequent_support"), 0.5))
    if (margin := lacking.options.min_improvement) is not None:
        z = np.minimum(z, above(thresholds.simpler_confidences(having) + margin, 0.5))
    return np.where(thresholds.looked_for(having, lacking, renamed), np.maximum(z, 0), np.nan)
