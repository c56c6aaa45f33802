import pandas as pd

import intertx_spark as itx


def notes_and_items(frame, **options):
    with itx.mine(frame, min_count=1, max_length=1, rules=False, **options) as model:
        return " ".join(model.summary["notes"]), model.itemsets.count()


def test_ids_among_flags_get_advice_that_works(spark):
    table = pd.DataFrame({"order": range(6), "tea": [1, 0, 2] * 2, "jam": [0, 1] * 3})
    assert "name it with basket" in notes_and_items(table, flags="*")[0]
    assert notes_and_items(table, flags="*", basket="order") == ("", 2)


def test_lists_in_cells_get_advice_that_works(spark):
    table = pd.DataFrame({"day": range(4), "sold": ["tea; jam", "jam; bun", "tea", "bun; tea"]})
    assert "item_separator=';'" in notes_and_items(table, time="day", items="sold")[0]
    assert notes_and_items(table, time="day", items="sold", item_separator=";") == ("", 3)


def test_files_whose_readings_merge_get_advice_that_works(spark, tmp_path):
    for ticker, sign in ("up", 1), ("down", -1):
        pd.DataFrame({"day": range(5), "close": [9 + sign * day for day in range(5)]}).to_csv(
            tmp_path / f"{ticker}.csv"
        )
    options = {"time": "day", "changes": {"close": 0.5}}
    assert "from 2 files" in notes_and_items(tmp_path, **options)[0]
    assert notes_and_items(tmp_path, **options, by="file_name") == ("", 2)
