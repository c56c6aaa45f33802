"""Templates: which extended items may stand on each side of a rule, and which itemsets that rules out."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.errors import IntertxError, listing, suggestion
from intertx_spark.items.patterns import Pattern
from intertx_spark.kernels.sides import FAR, RuleForm
from intertx_spark.kernels.trie import CONSEQUENT_ONLY, KEY
from intertx_spark.mining.database.window import Window
from intertx_spark.options import Options

_ITEMS_TO_SUGGEST_FROM = 20_000


def _matches(option: str, pattern: str, window: Window, names: pa.Array, lowest: int) -> ndarray:
    """For each extended item's code, whether the pattern matches it."""
    parsed = Pattern(pattern)
    items = parsed.matches_names(names)
    if not items.any():
        commonest = names[-_ITEMS_TO_SUGGEST_FROM:].to_pylist()[::-1]
        if pattern in commonest:
            way_out = f"To mean the item {pattern!r}, add its lags: '{pattern}@0..{window.reach[0]}'."
        else:
            near = suggestion(parsed.text.replace("*", ""), commonest).strip()
            way_out = near or f"Items include {listing(commonest[:8])}."
        raise IntertxError(f"{option} has the pattern {pattern!r}, which matches no item. {way_out}")
    slots = parsed.matches_lags(window.slots.low[:, 0], window.slots.high[:, 0])
    if not slots.any():
        raise IntertxError(
            f"{option} has the pattern {pattern!r}, but no offset or whole range of the window lies at that lag. "
            f"Lags run from 0 to {window.reach[0]}; change the pattern, maxspan or within."
        )
    return (slots[:, None] & items[lowest:]).ravel()


@dataclass(frozen=True)
class Templates:
    """The options antecedent, consequent, require and the leads, as arrays indexed by an extended item's code."""

    form: RuleForm
    role: ndarray  # the flags KEY and CONSEQUENT_ONLY of kernels/trie.py
    usable: ndarray | bool  # whether it may stand on either side; True without templates

    @staticmethod
    def of(options: Options, window: Window, items: pa.Array, lowest: int) -> "Templates":
        min_lead = options.min_lead if isinstance(options.min_lead, int) else -FAR * 4
        max_lead = options.max_lead if isinstance(options.max_lead, int) else FAR * 4
        nothing = np.zeros(0, bool)
        form = RuleForm(min_lead, max_lead, options.repeats, nothing, nothing, np.zeros((0, 0), bool))
        if not options.has_templates:
            return Templates(form, np.zeros(0, np.uint8), True)
        names, width = items.cast(pa.string()), len(items) - lowest

        def each(option: str) -> ndarray:
            marks = [_matches(option, pattern, window, names, lowest) for pattern in getattr(options, option)]
            return np.array(marks, bool).reshape(len(marks), len(window) * width)

        required = each("require")
        in_x, in_y = ((marks.sum(axis=0) > 0) | (not len(marks)) for marks in (each("antecedent"), each("consequent")))
        if min_lead > 0:
            in_y &= np.repeat(window.slots.low[:, 0] >= min_lead, width)
            in_x &= np.repeat(window.slots.high[:, 0] <= window.slots.low[:, 0].max() - min_lead, width)
        # Every rule holds an item of each of these sets, so the search grows only itemsets that meet the smallest.
        key = min([in_y, *(marks & in_x for marks in required)], key=np.count_nonzero)
        role = (KEY * key + CONSEQUENT_ONLY * ~in_x).astype(np.uint8)
        return Templates(form._replace(in_antecedent=in_x, in_consequent=in_y, required=required), role, in_x | in_y)
