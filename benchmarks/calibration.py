"""How often chance rules pass the test against the baseline, and how weak a real rule may be and still pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click
import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.scenarios import CAUSE, EFFECT, SCENARIOS
from intertx_spark.clock import Clock
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.apply.scores import CERTIFYING_Q, SCORE_COLUMNS, rank_keys
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.database.build import LoadedInput
from intertx_spark.mining.database.packing import pack
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.decode import rule_sides, rule_texts
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.options import Options

STRENGTHS = (0.02, 0.05, 0.1, 0.2, 0.4)
_PAIRS = {"items": "items", "max_length": 2, "min_count": 10, "min_confidence": 0, "repeats": False}


def _loaded(rows: pa.Table, clock: Clock) -> LoadedInput:
    return LoadedInput.in_memory(list(pack(rows.to_batches(), 0)), Threads(), clock)


def tested_pairs(learn: pa.Table, test: pa.Table, clock: Clock, given: dict[str, Any]) -> pd.DataFrame:
    """The two-item rules of `learn`, best first, with their figures in `test`."""
    options = Options.parse(_PAIRS | given)
    spec = MiningSpec(options, Window.of(options))
    found = mine_loaded(_loaded(learn, clock), spec, lambda _: None)
    rule_set = RuleSet.of(found.dictionary, found.rules, spec.window)
    batches, _ = evaluate(_loaded(test, clock), rule_set, spec, found.summary["cycles"])
    rules = rule_set.joined(batches)
    sides = rule_sides(found.dictionary, rules)
    antecedent, consequent = (found.dictionary.item.take(side.entry).to_pylist() for side in sides)
    texts = rule_texts(found.dictionary, rules, options, sides).to_pylist()
    table = pd.DataFrame({"rule": texts, "antecedent": antecedent, "consequent": consequent, **rules.columns})
    return table.iloc[np.argsort(-rank_keys(*(rules.columns[name] for name in SCORE_COLUMNS)), kind="stable")]


@dataclass
class Trial:
    """One run on a scenario. A chance rule is a tested one that does not join the cause and the effect."""

    chance: pd.DataFrame
    planted_is_certified: bool
    planted_is_first: bool

    @staticmethod
    def run(scenario: str, seed: int, strength: float) -> "Trial":
        log = SCENARIOS[scenario](np.random.default_rng(seed), strength)
        rules = tested_pairs(*log.halves(), log.clock, log.options)
        real = rules.antecedent.isin([CAUSE, EFFECT]) & rules.consequent.isin([CAUSE, EFFECT])
        certified = log.planted in set(rules.rule[rules.q_value <= CERTIFYING_Q])
        return Trial(rules[~real & rules.p_value.notna()], certified, bool(real.iloc[0]))


def table_row(scenario: str, seeds: Sequence[int]) -> str:
    trials = [Trial.run(scenario, seed, STRENGTHS[-1]) for seed in seeds]
    chance = pd.concat([trial.chance for trial in trials])
    weakest = "none"
    if all(trial.planted_is_certified for trial in trials):
        found = (s for s in STRENGTHS[:-1] if all(Trial.run(scenario, seed, s).planted_is_certified for seed in seeds))
        weakest = f"{next(found, STRENGTHS[-1]):.0%}"
    passed, certified = (chance.p_value < 0.05).mean(), (chance.q_value <= CERTIFYING_Q).sum()
    return f"| `{scenario}` | {len(chance):,} | {passed:.1%} | {certified} | {weakest} |"


@click.command(help=__doc__)
@click.argument("scenarios", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--seeds", default=5, type=click.IntRange(1), help="How many data sets to draw for each scenario.")
def main(scenarios: tuple[str, ...], seeds: int) -> None:
    click.echo("| scenario | chance rules | with p < 0.05 | certified | weakest rule found |\n|---|---|---|---|---|")
    for scenario in scenarios or SCENARIOS:
        click.echo(table_row(scenario, range(seeds)))


if __name__ == "__main__":
    main()
