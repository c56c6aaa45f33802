"""Shuffling the rows, and splitting them among files, changes nothing in any format."""

import json
import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import combinations, pairwise
from unicodedata import normalize

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import intertx_spark as itx
from intertx_spark.options import Options
from intertx_spark.readers.sources import read

PLAIN, AWKWARD = ["7", "12", "3"], ["007", "7", "caf\u00e9", "cafe\u0301", "1.0"]
PLAIN_ROWS = 1100  # with the padding, more than any reader looks at first
PADDING = "x" * 2000
FORMS = ["csv", "json", "parquet", "orc", "pandas"]
STEPS = {"numbers": 0.5, "dates": "12h"}


def made_rows(rng, kind):
    """Step, time and item. The first rows have whole numbers or dates, and items that look like integers."""

    def row(step, items):
        if kind == "numbers":
            return step, step / 2 if step % 2 else step // 2, rng.choice(items)
        moment = datetime(2024, 3, 1) + timedelta(hours=12 * step)
        return step, moment if step % 2 else moment.date(), rng.choice(items)

    plain = [row(2 * rng.randrange(300), PLAIN) for _ in range(PLAIN_ROWS)]
    return plain + [row(rng.randrange(600), AWKWARD) for _ in range(200)]


def arrangements(rng, rows):
    """Lists of files: the awkward rows last, then in a file of their own that is first, then anywhere."""
    shuffled = rng.sample(rows, len(rows))
    cuts = [0, *sorted(rng.sample(range(1, len(rows)), 3)), len(rows)]
    return [[rows], [rows[PLAIN_ROWS:], rows[:PLAIN_ROWS]], [shuffled[a:b] for a, b in pairwise(cuts)]]


def stored_times(rows):
    """A typed file has the narrowest type that holds its own rows."""
    times = [time for _, time, _ in rows]
    return list(map(pd.Timestamp, times)) if any(isinstance(time, datetime) for time in times) else times


def write(path, rows):
    if path.suffix == ".csv":
        path.write_text("t,item,note\n" + "".join(f"{t},{item},{PADDING}\n" for _, t, item in rows), "utf-8")
    elif path.suffix == ".json":
        objects = ({"t": t, "item": item, "note": PADDING} for _, t, item in rows)
        path.write_text("\n".join(json.dumps(each, default=str) for each in objects))
    else:
        table = pa.table({"t": stored_times(rows), "item": [item for *_, item in rows]})
        (pq if path.suffix == ".parquet" else orc).write_table(table, path)


def counts_of(transactions, lags):
    """The counts of the single items and pairs, from a dictionary of steps and their items."""
    counts = Counter()
    for step in transactions:
        window = {(lag, normalize("NFC", item)) for lag in lags for item in transactions.get(step + lag, ())}
        counts.update(found for size in (1, 2) for found in combinations(sorted(window), size) if found[0][0] == 0)
    return dict(counts)


def mined(source, **options):
    itemsets = itx.mine(source, min_count=1, max_length=2, rules=False, **options).itemsets.collect()
    return {tuple(sorted((each.lag, each.item) for each in row["items"])): row.freq for row in itemsets}


def sources(rng, rows, form, folder):
    for number, files in enumerate(arrangements(rng, rows)):
        if form == "pandas":
            yield pd.DataFrame([(str(t), item) for file in files for _, t, item in file], columns=["t", "item"])
            continue
        for at, file in enumerate(files):
            write(folder / f"{number}-{at}.{form}", file)
        yield folder / f"{number}-*"


@pytest.mark.parametrize("kind", STEPS)
@pytest.mark.parametrize("form", FORMS)
def test_events(spark, tmp_path, form, kind):
    rng = random.Random(f"{form} {kind}")
    rows, transactions = made_rows(rng, kind), defaultdict(set)
    for step, _, item in rows:
        transactions[step].add(item)
    for source in sources(rng, rows, form, tmp_path):
        assert mined(source, time="t", step=STEPS[kind], items="item", maxspan=1) == counts_of(transactions, (0, 1))


@pytest.mark.parametrize("kind", STEPS)
@pytest.mark.parametrize("form", FORMS)
def test_times_keep_their_place_within_a_step(spark, tmp_path, form, kind):
    """`changes` takes a step's last value, so it needs the hours and fractions that the step alone would not."""
    rng = random.Random(f"{form} {kind}")
    rows = made_rows(rng, kind)
    step = 2 if kind == "numbers" else "1d"
    options = Options.parse({"time": "t", "step": step, "derive": {"v": "1"}, "changes": {"v": 1}})
    for source in sources(rng, rows, form, tmp_path):
        times = read(spark, source, options).frame.selectExpr("string(t)").collect()
        assert len(set(times)) == len({row[0] for row in rows})


def test_basket_text(spark, tmp_path):
    rng = random.Random(0)
    baskets = [rng.sample(items, 2) for items in [PLAIN] * PLAIN_ROWS + [AWKWARD] * 200]
    for number, files in enumerate(arrangements(rng, baskets)):
        for at, file in enumerate(files):
            lines = "".join(f"{' '.join(basket)}{' ' * len(PADDING)}\n" for basket in file)
            (tmp_path / f"{number}-{at}.dat").write_text(lines, "utf-8")
        assert mined(tmp_path / f"{number}-*.dat") == counts_of(dict(enumerate(baskets)), lags=[0])
