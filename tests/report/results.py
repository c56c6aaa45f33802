"""Made-up results to report on."""

import json
import re

import numpy as np
import pyarrow as pa

from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch, ItemDictionary
from intertx_spark.model.tables import EncodedPage, TableDecoder
from intertx_spark.options import Options

MARKUP = ["</script><img src=x onerror=alert(1)>", "<b>bold</b>", "<!--<script>", "&amp; %{x} {{ 1 }}"]
PERIODS = [{"start": f"<i>{n}</i>", "transactions": 50, "weight": n + 0.5, "candidates": 9 - n} for n in range(3)]


def result(items=("a", "b", "c"), lags=2, labels=None, tested=False, ranged=False, figures=None, **given):
    """A summary and pages with a rule from every item to every item at every lag. Later rules are more confident."""
    options = {"time": "t", "items": ["item"], "maxspan": lags, "min_count": 1, **given}
    parsed, size = Options.parse(options), len(items)
    low = np.repeat(np.arange(lags + 1), size)[:, None].repeat(1 + len(parsed.space), axis=1)
    names = pa.array(list(items) * (lags + 1))
    dictionary = ItemDictionary(
        names, low, low + 2 * (low > 0) * ranged, ranged, labels and pa.array(labels * (lags + 1))
    )
    entries = np.argwhere(np.ones((size, size * lags))) + np.array([0, size])
    total = len(entries)
    confidence = np.linspace(0.3, 1, total)
    columns = {"confidence": confidence, "support": confidence / 10, "freq": (confidence * 100).astype(int)}
    same = {"lead": 1, "antecedent_freq": 100, "antecedent_support": 0.1, "consequent_support": 0.2, "baseline": 0.25}
    columns |= {name: np.full(total, value) for name, value in same.items()}
    columns["consequent_support"][0] = 0  # an infinite lift
    summary = {"options": options, "rules": total, "itemsets": total, "transactions": 1000, "notes": [str(items[0])]}
    reach = 64 if parsed.time else None
    summary |= {
        "cycles": ["1d"],
        "baseline": {"rules": total, "beating": total, "shuffle_steps": reach, "crowd": False},
    }
    if tested:
        columns |= {name: np.full(total, 10) for name in TEST_COUNTS}
        columns |= {name: np.where(np.arange(total) == 1, np.nan, 1 - confidence) for name in TEST_SHARES}
        summary["evaluation"] = {"transactions": 500, "tested": total, "significant": 2, "notes": []}
        summary["evaluation"] |= {"cycles": [], "shuffle_steps": 64, "crowd": False, "too_short": False}
    columns |= {name: np.resize(values, total) for name, values in (figures or {}).items()}
    batch, form = (
        EncodedBatch(entries, columns, np.full(total, 2, np.uint8)),
        TableDecoder(dictionary, parsed, names.type, tested),
    )
    return summary, lambda: (EncodedPage(form, batch.take(slice(at, at + 1000))) for at in range(0, total, 1000))


def data_of(report):
    """The page's data, with the `names` of each rule's items."""
    data = json.loads(re.search(rb'<script id="data"[^>]*>(.*?)</script>', report)[1])
    for rule in data["rules"]:
        rule["names"] = [data["items"][code][1] for code, *_ in rule["items"]]
    return data
