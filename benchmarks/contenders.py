"""What can be timed: our miner, reading alone, or a whole command. Each peer has a file of its own."""

import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import intertx_spark as itx
from benchmarks import digest
from benchmarks.digest import Digest
from benchmarks.spark import CORES, release_heap, session
from intertx_spark.cluster.reading_settings import quick_batches
from intertx_spark.mining.exact import as_typed, min_weighted_count

Options = dict[str, Any]


def window_width(options: Options) -> int:
    return options.get("maxspan", 0) + 1


def least_count(options: Options, transactions: int) -> int:
    """The count that our threshold comes to, so that a peer's floats cannot move it."""
    return options.get("min_count") or min_weighted_count(as_typed(options["min_support"]), transactions)


def _drain(batches: Iterator[Any]) -> Iterator[Any]:
    deque(batches, maxlen=0)
    return iter(())


def read_into_python(path: Path) -> None:
    """The floor: Spark reads the files and hands every row to Python as Arrow, which does nothing with it."""
    reader = session().read
    rows = reader.load(str(path), {".csv": "csv", ".txt": "text"}.get(path.suffix, "parquet"), header=True)
    with quick_batches(rows):
        rows.coalesce(CORES).mapInArrow(_drain, "nothing int").collect()


class Contender(ABC):
    """One side of a comparison. A copy of it lives in the process named by `process` while its workload runs."""

    name: str
    process = "intertx"
    settings: Sequence[Any] = (None,)  # each is tried, and the fastest is timed

    def prepare(self, path: Path, options: Options) -> None:
        """Untimed work. `options` are the workload's keywords for `itx.mine`."""
        self.path, self.options = path, options

    @abstractmethod
    def run(self, setting: Any) -> object:
        """The timed work. What it returns is freed after the clock stops."""

    def answer(self, setting: Any) -> Sequence[Digest]:
        """Untimed: the digest of the itemsets, then that of any rules. Empty if there is nothing to compare."""
        return ()


class Intertx(Contender):
    """From Parquet to counted tables. `changes` replace options; give `compare=False` if they change the answer."""

    def __init__(self, name: str = "intertx", compare: bool = True, **changes: Any) -> None:
        self.name, self.compare, self.changes = name, compare, changes

    def prepare(self, path: Path, options: Options) -> None:
        super().prepare(path, {"rules": False, **options, **self.changes})
        release_heap()

    def _mine(self) -> "itx.Model":
        return itx.mine(session().read.parquet(str(self.path)), **self.options)

    def code(self) -> tuple[str, int]:
        """SQL for the code that the peers give an extended item `x`, and the digest's width."""
        width = window_width(self.options)
        return f"bigint(x.item) * {width} + x.lag", width

    def freq(self, model: "itx.Model") -> str:
        return "freq"

    def run(self, setting: None) -> None:
        model = self._mine()
        model.itemsets.count()
        if self.options["rules"]:
            model.rules.count()
        model.unpersist()

    def answer(self, setting: None) -> Sequence[Digest]:
        if not self.compare:
            return ()
        model, (code, width) = self._mine(), self.code()
        digests = [digest.of_frame(model.itemsets, f"transform(items, x -> {code})", self.freq(model), width)]
        if self.options["rules"]:
            digests.append(digest.of_rules(model.rules, code, "freq"))
        model.unpersist()
        return digests


class IntertxOn(Intertx):
    """On executors in processes of their own, or over Spark Connect."""

    def __init__(self, name: str, master: str) -> None:
        super().__init__(name)
        self.master, self.process = master, name

    def prepare(self, path: Path, options: Options) -> None:
        session(self.master)
        super().prepare(path, options)


class Reading(Contender):
    name = "reading"

    def run(self, setting: None) -> None:
        read_into_python(self.path)


class Command(Contender):
    """A Python script from start to exit. After its arguments come the input, and `--output` with a new folder."""

    process = "commands"

    def __init__(self, name: str, *arguments: str | Path) -> None:
        self.name, self.arguments = name, arguments

    def run(self, setting: None) -> None:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, *self.arguments, self.path, "--output", Path(folder, "output")]
            subprocess.run(command, check=True, cwd=folder, stdout=sys.stderr)
