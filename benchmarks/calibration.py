"""How often chance rules pass the rotation test, by how sticky the signals are and by shuffle_steps."""

import numpy as np
import pyarrow as pa

from benchmarks.paper import in_memory
from intertx_spark.mining.evaluation import evaluate
from intertx_spark.mining.miner import Job, mine_loaded
from intertx_spark.mining.rulebook import Rulebook
from intertx_spark.mining.window import Window
from intertx_spark.options import Options

STEPS, SIGNALS, SEGMENTS = 10_000, 30, (8, 16, 64, 256, 10_000)
PAIRS = {"time": "t", "items": "i", "maxspan": 1, "max_length": 2, "min_count": 1, "min_confidence": 0, "min_lead": 1}


def sticky(seed: int, spell: float) -> pa.Table:
    """Independent signals that each stay on, or off, for `spell` steps on average."""
    step, signal = np.nonzero(np.cumsum(np.random.default_rng(seed).random((STEPS, SIGNALS)) < 1 / spell, axis=0) % 2)
    return pa.table({"time": step, "items": signal})


def share_passed(spell: float, segment: int) -> float:
    options = Options.parse(PAIRS | {"repeats": False, "shuffle_steps": segment})
    window = Window.of(options)
    found = mine_loaded(in_memory(sticky(0, spell)), Job(options, window), lambda _: None)
    book, merits = (
        Rulebook.of(found.legend, found.rules, window),
        [rules.columns["confidence"] for rules in found.rules],
    )
    sheets, _ = evaluate(in_memory(sticky(1, spell)), book, options, None, merits)
    return float(np.mean(np.concatenate([sheet.columns["p_value"] for sheet in sheets]) < 0.05))


if __name__ == "__main__":
    print(f"| shuffle_steps | {' | '.join(map(str, SEGMENTS))} |")
    for spell in (2, 10, 50):
        print(f"| spells of {spell} steps | {' | '.join(f'{share_passed(spell, size):.1%}' for size in SEGMENTS)} |")
