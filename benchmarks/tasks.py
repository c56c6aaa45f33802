"""What the survey times, each as a Python call and as a command: mining, and the uses of a saved model."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow.dataset as ds
from pyspark.sql import DataFrame

import intertx_spark as itx
from benchmarks.contenders import Options
from benchmarks.inputs import Input, Sources
from benchmarks.jobs import JOBS
from benchmarks.spark import session

USES = ("evaluate", "predict", "explain", "compare")
_USED_JOB = "short-series"


@dataclass(frozen=True)
class Task:
    data: Path
    call: Callable[[Path], None]  # it gets the output's path
    command: list[str | Path]  # without the output
    table: str = ""  # below the output

    def rows_written(self, output: Path) -> int:
        return int(ds.dataset(output / self.table).count_rows())


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def _mining(name: str, sources: Sources, folder: Path, **changes: object) -> Task:
    shape, given = JOBS[name]
    data, job = shape.cached(sources), folder / "job.toml"
    options: Options = {
        key: str(v.cached(sources)) if isinstance(v, Input) else v for key, v in (given | changes).items()
    }
    job.write_text("\n".join(f"{key} = {_toml(value)}" for key, value in options.items()))

    def mine(output: Path) -> None:
        with itx.mine(data, spark=session(), **options) as model:
            model.save(output)

    return Task(data, mine, ["mine", data, "--config", job], "rules" if options.get("rules", True) else "itemsets")


def _using(name: str, sources: Sources, folder: Path) -> Task:
    """A model is used on data of the same shape from the next seed."""
    old, new = folder / "old", folder / "new"
    _mining(_USED_JOB, sources, folder, min_confidence=0.01).call(old)
    later = _mining(_USED_JOB, replace(sources, seed=sources.seed + 1), folder, min_confidence=0.01)
    data, model = later.data, itx.load(old, spark=session())
    rule = model.best_rules(1)["rule"][0].as_py()

    def written(make: Callable[[], DataFrame], table: str = "") -> Callable[[Path], None]:
        return lambda output: make().write.parquet(str(output / table))

    if name == "evaluate":
        return Task(data, lambda output: model.evaluated(data).save(output), [name, old, data], "rules")
    if name == "predict":
        call = written(lambda: model.select(min_confidence=0.1).predict(data, as_of="2024-06-01"), "predictions")
        return Task(data, call, [name, old, data, "--min-confidence", "0.1", "--as-of", "2024-06-01"], "predictions")
    if name == "explain":
        return Task(data, written(lambda: model.explain(rule, data)), [name, old, rule, data])
    later.call(new)
    return Task(new / "rules", written(lambda: itx.compare(old, new, spark=session())), [name, old, new])


def task(name: str, sources: Sources, folder: Path) -> Task:
    """Makes what the task needs, in the cache and in `folder`."""
    folder.mkdir()
    return (_using if name in USES else _mining)(name, sources, folder)
