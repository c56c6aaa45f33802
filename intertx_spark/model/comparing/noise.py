"""How far a rule's figures vary between samples of one source, judged from the two results alone.

A share of n independent trials has a known variance. Signals that persist, ranges that overlap and uneven weights each
multiply it by a design effect (Kish's term), so the trials count as n over that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.mining.decode import in_consequent
from intertx_spark.model.comparing.runs import Run
from intertx_spark.model.tables import EncodedPage, offset_names

_FEWEST_FOR_A_SPREAD = 10  # rules in both runs
_MOST_SPREAD = 2  # beyond the design effects, where the itemsets show every item's persistence
_SLOWEST_DECAY = 10  # later lags decay at most this many times more slowly than the first
_ABS_NORMAL = {0.5: 0.6745, 0.9: 1.6449}  # quantiles of the size of a standard normal
_MOST_TAIL = 1.5
WIDE_SPREAD = 1.5  # clearly more than the design effects explain


class DesignEffects(NamedTuple):
    """Of each rule's two main figures."""

    support: ndarray
    confidence: ndarray


def z_scores(before: ndarray | float, trials_before: ndarray, after: ndarray | float, trials_after: ndarray) -> ndarray:
    """The rise of a share in standard errors, on Anscombe's arcsine scale, which holds near 0 and 1 too."""

    def angle(share: ndarray | float, trials: ndarray) -> ndarray:
        return np.arcsin(np.sqrt((np.clip(share, 0, 1) * trials + 3 / 8) / (trials + 3 / 4)))

    with np.errstate(divide="ignore"):
        error = np.sqrt(1 / trials_before + 1 / trials_after) / 2
    return (angle(after, trials_after) - angle(before, trials_before)) / error


def spread(z: ndarray, old: Run, new: Run) -> float:
    """How much more the rules of both runs differ than their design effects explain: Efron's empirical null.

    It would also absorb a change to most of the rules, so it is limited wherever more is known.
    """
    options = old.options
    independent = not options.weight and (not options.series if options.basket else not options.dimensions)
    if independent or len(z) < _FEWEST_FOR_A_SPREAD:
        return 1
    # Series differ from one another, and the tables do not show by how much.
    most = _MOST_SPREAD if not options.series and (shows_persistence(old) or shows_persistence(new)) else np.inf
    typical, tail = np.quantile(abs(z), list(_ABS_NORMAL)) / list(_ABS_NORMAL.values())
    if typical > WIDE_SPREAD:
        # Such noise is uneven among the rules, so its tails are heavy. The limit keeps real changes from widening them.
        typical = np.clip(tail, typical, _MOST_TAIL * typical)
    return float(np.clip(typical, 1, most))


def shows_persistence(run: Run) -> bool:
    """Whether the itemsets table lists every frequent pair of an item with itself."""
    options = run.options
    thinned = options.has_templates or options.top_k or options.region or options.itemsets != "all"
    return options.lagged and not thinned


def _short_itemsets(run: Run) -> Iterator[pa.Table]:
    for page in run.tables["itemsets"].pages():
        rows = np.arange(len(page))
        if isinstance(page, EncodedPage):
            rows = rows[(page.batch.entries < len(page.form.dictionary.item)).sum(axis=1) <= 2]
        table = page.take(rows)
        yield table.filter(pc.less_equal(pc.list_value_length(table["items"]), 2))


def _repeats(run: Run) -> pd.DataFrame:
    """Each pair of an item with itself: its `share`, the item's own `rate`, and the second one's offsets."""
    singles, pairs = [pd.Series([], dtype=float)], []
    for table in _short_itemsets(run):
        lists, share = table["items"].combine_chunks(), table["freq"].to_numpy() / run.transactions
        entries, ends = lists.flatten(), np.cumsum(pc.list_value_length(lists).to_numpy())
        starts, items = np.append(0, ends)[:-1], entries.field("item").cast(pa.string())
        single = ends - starts == 1
        singles.append(pd.Series(share[single], items.take(starts[single]).to_pylist()))
        same = ~single & pc.equal(items.take(starts), items.take(ends - 1)).to_numpy(zero_copy_only=False)
        seconds = pa.Table.from_struct_array(entries.take(ends[same] - 1)).to_pandas()
        pairs.append(seconds.assign(item=items.take(starts[same]).to_pylist(), share=share[same]))
    # With templates or top_k the table has no single items, but their rules give the same rates.
    names = run.names({})
    for batch in run.rules.batches:
        in_antecedent = (batch.entries < len(names)) & ~in_consequent(batch)
        alone = in_antecedent.sum(axis=1) == 1
        used, first = np.unique(batch.entries[alone][in_antecedent[alone]], return_index=True)
        singles.append(pd.Series(batch.columns["antecedent_support"][alone][first], names.take(used).to_pylist()))
    if not pairs:
        return pd.DataFrame()
    repeats = pd.concat(pairs, ignore_index=True)
    rates = pd.concat(filter(len, singles)).groupby(level=0).first() if any(map(len, singles)) else singles[0]
    return repeats.assign(rate=repeats["item"].map(rates).astype(float)).query("rate < 1")


def persistence(run: Run) -> pd.Series:
    """By item, 1 + twice the sum of its autocorrelations: how many steps are worth one independent trial."""
    if not run.options.lagged or (repeats := _repeats(run)).empty:
        return pd.Series([], dtype=float)
    axes, rate = offset_names(run.options), repeats["rate"]
    if run.options.within:
        # An item that recurs within the range more often than by chance comes in bursts.
        cells = np.prod([repeats[f"{axis}_end"] - repeats[axis] + 1 for axis in axes], axis=0, dtype=float)
        chance = 1 - (1 - rate) ** cells
        doubt = 2 * np.sqrt(chance * (1 - chance) / (rate * run.transactions))
        excess = ((repeats["share"] / rate - chance - doubt) / (1 - chance)).fillna(0).clip(0, 0.999)
        return ((1 + excess) / (1 - excess)).groupby(repeats["item"]).max()
    repeats["correlation"] = ((repeats["share"] - rate**2) / (rate * (1 - rate))).clip(1e-6, 0.9999)
    effects = pd.Series(1.0, repeats["item"].unique())
    for axis in axes:
        along = repeats[(repeats[axis] > 0) & (repeats[axis] == repeats[axes].sum(axis=1))].sort_values(axis)
        by_item = along.groupby("item")[[axis, "correlation"]]
        near, far = by_item.first(), by_item.last()
        # Beyond the window, the correlation is taken to decay as it did within it.
        lags = far[axis] - near[axis]
        decay = ((far["correlation"] / near["correlation"]) ** (1 / lags)).where(lags > 0, near["correlation"])
        loss = np.maximum(1 - decay, (1 - near["correlation"]) / _SLOWEST_DECAY)
        effects = effects.mul(1 + 2 * near["correlation"] / loss, fill_value=1)
    return effects


def of_period_weights(run: Run) -> float:
    """Kish's design effect of the periods' weights."""
    if not (run.options.weighted and (periods := run.summary.get("periods"))):
        return 1
    sizes, weights = (np.array([period[name] for period in periods], float) for name in ("transactions", "weight"))
    return float(sizes.sum() * (sizes @ weights**2) / (sizes @ weights) ** 2)


def of_own_weights(old: Run, new: Run, in_old: ndarray, in_new: ndarray) -> float:
    """The design effect of a weight column, from how unsteadily it moves the supports of the rules in both runs."""
    if not (old.options.weight and len(in_old)):
        return 1
    plain = old.column("unweighted_support")[in_old], new.column("unweighted_support")[in_new]
    moved = (new.column("support")[in_new] - plain[1]) - (old.column("support")[in_old] - plain[0])
    share = (plain[0] + plain[1]) / 2
    variance = np.maximum(share * (1 - share), 1e-12) * (1 / old.transactions + 1 / new.transactions)
    return 1 + float(np.mean(moved**2 / variance))


def design_effects(run: Run, of_items: ndarray) -> DesignEffects:
    """Those that come from time and space. `of_items` has the persistence of each dictionary entry's item."""
    dictionary = run.rules.form.dictionary
    cells = (dictionary.high - dictionary.low + 1).prod(axis=1, dtype=float)
    of_entries = np.append(np.maximum(of_items, cells), 1).astype(np.float32)
    of_origins = np.append(of_items, 1).astype(np.float32)
    effects = DesignEffects(*np.ones((2, sum(map(len, run.rules.batches))), np.float32))
    for batch, rows in run.slices():
        chosen, rate = in_consequent(batch), batch.columns["antecedent_support"]
        x = np.where(chosen, 1, of_origins[batch.entries]).max(axis=1)
        y = np.where(chosen, of_entries[batch.entries], 1).max(axis=1)
        # Firings share an outcome if they fall in one spell of Y: by chance, or because X itself persists.
        effects.confidence[rows] = rate * y + (1 - rate) * np.minimum(x, y)
        effects.support[rows] = np.maximum(x, effects.confidence[rows])
        if dictionary.ranged:
            effects.support[rows] += rate * (np.where(chosen, 1, of_entries[batch.entries]).max(axis=1) - x)
    return effects
