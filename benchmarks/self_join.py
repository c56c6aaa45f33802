"""Lagged pairs in a text log, by DuckDB's self-join and by intertx."""

from collections.abc import Sequence
from typing import Any

from benchmarks import digest
from benchmarks.contenders import Contender, Intertx, Options, window_width
from benchmarks.digest import Digest
from benchmarks.spark import CORES

PAIRS: Options = {"time": "at", "step": "1min", "series": "host", "items": "event", "maxspan": 3}
PAIRS |= {"min_count": 1000, "max_length": 2}
_EVENTS = """create temp table events as
    select distinct host, epoch_ms("at") // 60000 as step, event from read_parquet($files)"""
_LAGS_IN_ONE_JOIN = """select a.event, b.event, a.lag, count(*) as freq
    from (select host, step + lag as step, event, lag from events, range($maxspan + 1) as lags(lag)) as a
    join events as b using (host, step)
    where a.lag > 0 or a.event < b.event
    group by all having freq >= $min_count"""
_ONE_LAG = """select a.event, b.event, {lag}, count(*) as freq
    from events as a join events as b
    on a.host = b.host and a.step + {lag} = b.step and ({lag} > 0 or a.event < b.event)
    group by all having freq >= $min_count"""
_SINGLES = "select event, count(*) as freq from events group by all having freq >= $min_count"


class DuckDB(Contender):
    """From Parquet to the counts of events and pairs, on the same cores."""

    name = process = "duckdb"
    settings = ("one join", "a join a lag")

    def run(self, setting: str) -> tuple[list[Any], list[Any]]:
        import duckdb

        with duckdb.connect(config={"threads": CORES}) as database:
            database.execute(_EVENTS, {"files": f"{self.path}/*.parquet"})
            least = {"min_count": self.options["min_count"]}
            if setting == "one join":
                pairs = database.execute(_LAGS_IN_ONE_JOIN, least | {"maxspan": self.options["maxspan"]}).fetchall()
            else:
                joins = (f"({_ONE_LAG.format(lag=lag)})" for lag in range(window_width(self.options)))
                pairs = database.execute(" union all ".join(joins), least).fetchall()
            return database.execute(_SINGLES, least).fetchall(), pairs

    def answer(self, setting: str) -> Sequence[Digest]:
        (singles, pairs), width = self.run(setting), window_width(self.options)

        def code(event: str, lag: int) -> int:
            return int(event.rpartition("-")[2]) * width + lag

        itemsets = [([code(event, 0)], freq) for event, freq in singles]
        itemsets += [([code(first, 0), code(second, lag)], freq) for first, second, lag, freq in pairs]
        return [digest.of_pairs(itemsets, width)]


class OnTextLog(Intertx):
    def code(self) -> tuple[str, int]:
        width = window_width(self.options)
        return f"bigint(substring_index(x.item, '-', -1)) * {width} + x.lag", width
