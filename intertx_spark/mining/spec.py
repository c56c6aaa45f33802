"""What a run is asked to mine."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from intertx_spark.mining.database.hierarchy import Hierarchy
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.tuning import TUNING, Tuning
from intertx_spark.options import Options


@dataclass(frozen=True)
class MiningSpec:
    """The user's options, with the window and the hierarchy that they describe."""

    options: Options
    window: Window
    hierarchy: Hierarchy | None = None
    text_items: bool = False  # whether the items are untyped text, which may turn out to be integers
    tuning: Tuning = field(default_factory=TUNING.get)
    day_in_where: Callable[[np.datetime64], str] = '"{}"'.format  # a day as SQL, for notes that advise a `where`
