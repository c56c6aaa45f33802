"""A scheduled run gives what it would give on the whole lake, though the folders that it must not open are garbage."""

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.fs.local import LocalLocation
from intertx_spark.options import Options
from intertx_spark.prepare.recent_folders import recent_folders
from intertx_spark.prepare.rows import prepare
from intertx_spark.readers.inputs import Inputs, find_dated_folders
from tests.support.results import freqs

NIGHTLY = {"time": "ts", "items": "item", "step": "1d", "period": "1d", "lookback": 3}
WRITERS = {
    "csv": lambda rows, file: rows.to_csv(file, index=False),
    "json": lambda rows, file: rows.to_json(file, orient="records", lines=True, date_format="iso"),
    "parquet": lambda rows, file: rows.to_parquet(file, index=False),
}


def log(first="2024-02-01", last="2024-03-10 23:00", zone=None):
    times = pd.date_range(first, last, freq="12h", tz=zone) + pd.Timedelta("2h")
    return pd.DataFrame({"ts": times, "item": times.strftime("%m%d"), "meter": "a", "level": range(len(times))})


def write(lake, rows, folder="dt=%Y-%m-%d", suffix="parquet", name="part"):
    for place, part in rows.groupby(rows.ts.dt.strftime(folder)):
        (lake / place).mkdir(parents=True, exist_ok=True)
        WRITERS[suffix](part, lake / place / f"{name}.{suffix}")


def spoil(lake, *patterns):
    files = [file for pattern in patterns for file in lake.glob(f"{pattern}/**/*.*")]
    assert files
    for file in files:
        file.write_bytes(b'\x00\xff{"garbage\n,,"\n' * 3)


def spoil_before(lake, first):
    spoil(lake, *(folder.name for folder in lake.iterdir() if folder.name < f"dt={first}"))


def seen(spark, source, **options):
    prepared = prepare(spark, source, Options.parse(NIGHTLY | options))
    parts = [part for part in (prepared, prepared.held_out) if part]
    rows = [part.frame.selectExpr(part.keys().get("time", "0"), "item").collect() for part in parts]
    return [sorted(map(tuple, part)) for part in rows], prepared.clock


@pytest.mark.parametrize("suffix", WRITERS)
def test_old_folders_are_not_opened(spark, tmp_path, suffix):
    write(tmp_path, log("2024-03-01").assign(item=lambda rows: "d" + rows.item), suffix=suffix)
    spoil_before(tmp_path, "2024-03-08")
    options = NIGHTLY | {"partition_column": "dt", "maxspan": 1, "max_length": 1, "min_support": 0.1}
    assert freqs(itx.mine(tmp_path, **options)) == {"d0308@0": 1, "d0309@0": 1, "d0310@0": 1}
    spoil(tmp_path, "dt=2024-03-10")
    assert [item for _, item in seen(spark, tmp_path, partition_column="dt", as_of="2024-03-10", lookback=2)[0][0]] == [
        *["d0308"] * 2,
        *["d0309"] * 2,
    ]


NEW_YORK = {"timezone": "America/New_York", "step": "1h", "as_of": "2024-03-09"}


@pytest.mark.parametrize(
    ("folder", "options", "unopened"),
    [
        ("dt=%Y%m%d/hour=%H", {}, ["dt=202402*", "dt=2024030[1-7]"]),
        ("shop=%p/dt=%Y-%m-%d-%H", {"as_of": "2024-03-05"}, ["*/dt=2024-02*", "*/dt=2024-03-0[15-9]*"]),
        ("dt=%Y-%m", {"lookback": 10}, ["dt=2024-02"]),
        ("dt=%Y-%m", {"lookback": 11}, []),
        ("dt=%Y-%m-%d", NEW_YORK, ["dt=2024-02*", "dt=2024-03-0[1-5]", "dt=2024-03-10"]),
        ("dt=%Y-%m-%d", NEW_YORK | {"step": "7h"}, ["dt=2024-02-2[2-9]", "dt=2024-03-0[1-4]"]),
        ("dt=%Y-%m-%d", {"holdout_from": "2024-03-05"}, ["dt=2024-02*", "dt=2024-03-01"]),
        ("dt=%Y-%m-%d", {"where": "item < '0305'"}, ["dt=2024-02-2[0-7]"]),
        ("dt=%Y-%m-%d", {"as_of": "2025-01-01"}, ["dt=2024-02*", "dt=2024-03-0*"]),
        ("dt=%Y-%m-%d", {"as_of": "2020-01-01"}, ["dt=2024-03*"]),
        ("dt=%Y-%m-%d", {"basket": "item", "step": None, "as_of": "2024-03-06"}, ["dt=2024-02*", "dt=2024-03-0[17]"]),
    ],
)
def test_the_rows_are_those_of_the_whole_lake(spark, tmp_path, folder, options, unopened):
    rows = log("2024-02-20", zone="UTC")
    write(tmp_path, rows, folder)
    whole = seen(spark, rows, **options)
    if unopened:
        spoil(tmp_path, *unopened)
    assert seen(spark, tmp_path, partition_column="dt", **options) == whole


def test_the_folder_of_nulls_is_read_and_an_empty_newest_one_is_passed_over(spark, tmp_path):
    rows = log("2024-03-01")
    write(tmp_path, rows[:-1])
    write(tmp_path, rows[-1:].assign(ts=pd.Timestamp("2024-03-11")), "dt=__HIVE_DEFAULT_PARTITION__")
    (tmp_path / "dt=2024-03-20").mkdir()
    whole = seen(spark, tmp_path)
    spoil(tmp_path, "dt=2024-03-0[1-8]")
    assert seen(spark, tmp_path, partition_column="dt") == whole
    assert len(whole[0][0]) == 4


def test_a_long_basket_opens_all_folders(spark, tmp_path):
    rows = log("2024-03-01").assign(id=lambda rows: rows.level.where(~rows.level.isin([0, 14, 19]), 0))
    write(tmp_path, rows)
    options = {"basket": "id", "step": None, "as_of": "2024-03-11"}
    assert len(seen(spark, tmp_path, partition_column="dt", **options)[0][0]) == 4


def test_changes_look_back_until_each_stream_has_a_value(spark, tmp_path):
    rare = pd.DataFrame({"ts": pd.to_datetime(["2024-03-02", "2024-03-09"]), "meter": "b", "level": [5, 1]})
    write(tmp_path, pd.concat([log("2024-02-25"), rare]).drop(columns="item"))
    options = NIGHTLY | {"items": None, "changes": "level:0", "by": "meter", "partition_column": "dt"}
    options |= {"maxspan": 1, "max_length": 1, "min_support": 0.1}
    spoil_before(tmp_path, "2024-02-29")
    assert sorted(freqs(itx.mine(tmp_path, **options)).values()) == [1, 3]
    spoil_before(tmp_path, "2024-03-07")
    assert list(freqs(itx.mine(tmp_path, **options, where="meter = 'a'")).values()) == [3]


def test_predict_opens_only_the_days_that_the_rules_look_at(spark, tmp_path):
    rows = log("2024-03-01").assign(item=lambda rows: rows.ts.dt.day % 2)
    write(tmp_path, rows)
    model = itx.mine(tmp_path, **NIGHTLY | {"lookback": 9}, partition_column="dt", maxspan=1, min_support=0.2)

    def forecasts(**options):
        return [(row.ts.day, row.item) for row in model.predict(tmp_path, **options).collect()]

    spoil_before(tmp_path, "2024-03-09")
    assert forecasts() == [(11, 1)]
    spoil(tmp_path, "dt=2024-03-10")
    assert forecasts(as_of="2024-03-10") == [(10, 0)]


def test_older_folders_settle_what_the_recent_ones_cannot(spark, tmp_path):
    rows = log("2024-02-25", "2024-03-04")
    for day, part in rows.groupby(rows.ts.dt.date):
        for lake in "csv", "json":
            (tmp_path / lake / f"dt={day}").mkdir(parents=True)
        WRITERS["csv"](part.assign(ts=part.ts.dt.strftime("%d/%m/%Y %H:%M")), tmp_path / f"csv/dt={day}/part.csv")
        WRITERS["json"](part.assign(rare=1) if day.month == 2 else part, tmp_path / f"json/dt={day}/part.json")
    steps = [step for step, _ in seen(spark, rows)[0][0]]
    for lake, options in ("csv", {}), ("json", {"where": "rare is null"}):
        assert [step for step, _ in seen(spark, tmp_path / lake, partition_column="dt", **options)[0][0]] == steps


def test_a_column_of_timestamps_may_be_the_partition_column(spark):
    rows = log("2024-03-01", zone="UTC")
    assert seen(spark, rows, partition_column="ts") == seen(spark, rows)


@pytest.mark.parametrize("pattern", ["", "*", "dt=*/*.csv", "*/*", "each"])
def test_old_folders_are_known_by_name_only(tmp_path, monkeypatch, pattern):
    write(tmp_path, log("2024-03-01"), suffix="csv")
    paths, touched = sorted(tmp_path.iterdir()) if pattern == "each" else [tmp_path / pattern], set()
    for method in "exists", "is_dir", "children", "open", "size":
        usual = getattr(LocalLocation, method)
        monkeypatch.setattr(LocalLocation, method, lambda self, usual=usual: touched.add(self.path) or usual(self))
    folders = recent_folders(find_dated_folders(None, paths, "DT"), Options.parse(NIGHTLY))
    recent = {"dt=2024-03-08", "dt=2024-03-09", "dt=2024-03-10"}
    assert {file.parent.name for file in Inputs.find(None, paths, folders.opens).files} == recent
    assert {part for path in touched for part in path.parts if part.startswith("dt=2")} == recent
