from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import pytest

import intertx_spark as itx
from intertx_spark.options import Options
from intertx_spark.prepare.rows import prepare
from tests.support.results import freqs

DAYS = {"time": "day", "items": "item", "maxspan": 1, "max_length": 1, "min_support": 0.01}


@dataclass
class Stored:
    spark: object
    kind: str
    name: str
    path: Path

    def sources(self):
        return [(self.path, {}), (None, {"table": self.name})]

    def snapshot(self):
        if self.kind == "delta":
            return {"format": "delta", "version": len(list(self.path.glob("_delta_log/*.json"))) - 1}
        [[number]] = self.spark.sql(f"select snapshot_id from {self.name}.refs where name = 'main'").collect()
        return {"format": "iceberg", "id": str(number)}

    def add(self, item):
        self.spark.sql(f"insert into {self.name} values (date '2024-01-06', null, '{item}', 0)")


@pytest.fixture
def table(spark, kind):
    """Six days, each in a file of its own."""
    name = f"{'ice.db.' * (kind == 'iceberg')}t{uuid4().hex}"
    rows = "date '2024-01-01' + int(id) as day, timestamp_seconds(1704110400 + id * 86400) as ts"
    rows += ", concat('i', id) as item, double(id) as level"
    spark.sql(f"create table {name} using {kind} partitioned by (day) as select {rows} from range(0, 6, 1, 1)")
    [place] = [row[1] for row in spark.sql(f"describe extended {name}").collect() if row[0] == "Location"]
    return Stored(spark, kind, name, Path(place.removeprefix("file:")))


def items(spark, source, options):
    prepared = prepare(spark, source, Options.parse(DAYS | options))
    return sorted(row.item for row in prepared.frame.collect()), prepared.table.facts["snapshot"]


def test_deleted_rows_do_not_count_and_the_summary_has_the_snapshot(spark, table):
    spark.sql(f"delete from {table.name} where day < date '2024-01-05'")
    assert len(list(table.path.rglob("*.parquet"))) == 6
    for source, options in table.sources():
        model = itx.mine(source, **DAYS, **options)
        assert freqs(model) == {"i4@0": 1, "i5@0": 1}
        assert model.summary["input"]["snapshot"] == table.snapshot()
    for source, options in (table.path, {"format": "parquet"}), (next(table.path.rglob("day=*")), {}):
        with pytest.raises(itx.IntertxError, match="also have deleted rows"):
            itx.mine(source, **DAYS, **options)


def test_a_write_during_the_run_is_not_seen(spark, table):
    sources = [*table.sources(), (table.path, {"format": table.kind})]
    frames = [prepare(spark, source, Options.parse(DAYS | options)).frame for source, options in sources]
    table.add("late")
    assert [frame.where("item > ''").count() for frame in frames] == [6, 6, 6]
    assert spark.table(table.name).count() == 7


def test_reader_options_choose_the_snapshot(spark, table):
    first, then = table.snapshot(), datetime.now(UTC)
    if table.kind == "delta":
        choices = [{"versionAsOf": "0"}, {"timestampAsOf": then.isoformat()}]
    else:
        choices = [{"snapshot-id": first["id"]}, {"as-of-timestamp": str(int(then.timestamp() * 1000))}]
        choices += [{"versionAsOf": first["id"]}, {"timestampAsOf": then.isoformat()}, {"branch": "old"}]
        spark.sql(f"alter table {table.name} create branch old")
    table.add("late")
    for choice in choices:
        for source, options in table.sources():
            found = items(spark, source, options | {"reader_options": choice})
            assert found == ([f"i{n}" for n in range(6)], first), (choice, options)


def test_as_of_and_lookback_skip_files(spark, table):
    for day in 1, 2:
        next(table.path.rglob(f"day=2024-01-0{day}/*.parquet")).unlink()
    recent = {"period": "1d", "lookback": 2}
    hourly = {"time": "ts", "step": "1h", "timezone": "America/New_York", "as_of": "2024-01-06"}
    moves = {"items": None, "changes": "level:0", "as_of": "2024-01-06"}
    for source, options in table.sources():
        assert items(spark, source, recent | options | hourly)[0] == ["i3", "i4"]
    assert freqs(itx.mine(table=table.name, **DAYS | recent | moves)) == {"level=up@0": 2}
    assert items(spark, table.path, recent | {"partition_column": "day"})[0] == ["i4", "i5"]
    with pytest.raises(Exception, match=r"day=2024-01-0[12]"):
        items(spark, table.path, {})


def test_columns_have_the_names_of_today(spark, table):
    if table.kind == "delta":
        spark.sql(f"alter table {table.name} set tblproperties ('delta.columnMapping.mode' = 'name')")
    spark.sql(f"alter table {table.name} rename column item to product")
    options, before = DAYS | {"items": "product"}, table.snapshot()
    runs = [prepare(spark, source, Options.parse(options | more)) for source, more in table.sources()]
    table.add("late")
    assert [(len(run.frame.collect()), run.table.facts["snapshot"]) for run in runs] == [(6, before)] * 2


def test_a_table_that_was_never_written_to(spark, kind):
    name = f"{'ice.db.' * (kind == 'iceberg')}unwritten"
    spark.sql(f"create table {name} (day date, item string) using {kind}")
    assert itx.mine(table=name, **DAYS).summary["rows"] == 0
