"""How often chance rules pass the rotation test, by how sticky the signals are and by shuffle_steps."""

import numpy as np
import pyarrow as pa

from benchmarks.paper import in_memory
from intertx_spark.mining.apply.evaluation import evaluate
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.spec import MiningSpec
from intertx_spark.options import Options

STEPS, SIGNALS, SEGMENTS = 10_000, 30, (8, 16, 64, 256, 10_000)
PAIRS = {"time": "t", "items": "i", "maxspan": 1, "max_length": 2, "min_count": 1, "min_confidence": 0, "min_lead": 1}


def sticky(seed: int, duration: float) -> pa.Table:
    """Independent signals that each stay on, or off, for `duration` steps on average."""
    step, signal = np.nonzero(
        np.cumsum(np.random.default_rng(seed).random((STEPS, SIGNALS)) < 1 / duration, axis=0) % 2
    )
    return pa.table({"time": step, "items": signal})


def share_passed(duration: float, segment: int) -> float:
    options = Options.parse(PAIRS | {"repeats": False, "shuffle_steps": segment})
    window = Window.of(options)
    found = mine_loaded(in_memory(sticky(0, duration)), MiningSpec(options, window), lambda _: None)
    rule_set, merits = (
        RuleSet.of(found.dictionary, found.rules, window),
        [rules.columns["confidence"] for rules in found.rules],
    )
    batches, _ = evaluate(in_memory(sticky(1, duration)), rule_set, MiningSpec(options, window))
    return float(np.mean(np.concatenate([batch.columns["p_value"] for batch in batches]) < 0.05))


if __name__ == "__main__":
    print(f"| shuffle_steps | {' | '.join(map(str, SEGMENTS))} |")
    for duration in (2, 10, 50):
        print(
            f"| spells of {duration} steps | {' | '.join(f'{share_passed(duration, size):.1%}' for size in SEGMENTS)} |"
        )
