"""Small results that can be told apart in every file, and ways to stop a save. As a program, it kills saves."""

import itertools
import json
import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq

from intertx_spark.fs.local import LocalLocation
from intertx_spark.storage.folders import open_result, save

CHANGES = ["create", "make_dirs", "move_to", "delete", "delete_if_empty"]


def tables(edition):
    names = ["itemsets", "rules", f"only{edition}"]
    return {name: pa.table({"edition": [edition] * (edition + 1)}) for name in names}


def save_edition(path, edition, spark=None, overwrite=True):
    extras = {"report.html": str(edition).encode(), f"only{edition}.txt": b""}
    return save(path, spark, tables(edition), {"edition": edition}, overwrite, lambda staged: extras)


def loaded_edition(path, spark=None):
    """The edition that loading finds, after checking that all its tables are whole and its own."""
    saved = open_result(path, spark)
    edition = saved.summary["edition"]
    for name, table in tables(edition).items():
        assert pa.concat_tables(page.take(range(len(page))) for page in saved.pages(name)) == table
    return edition


def assert_summary_tells_the_truth(folder):
    if (folder / "summary.json").exists():
        edition = json.loads((folder / "summary.json").read_text())["edition"]
        assert {name: pq.read_table(folder / name) for name in tables(edition)} == tables(edition)
        assert (folder / "report.html").read_text() == str(edition)


def assert_tidy(folder, edition, *others):
    expected = {"summary.json", "report.html", f"only{edition}.txt", *tables(edition), *others}
    assert {entry.name for entry in folder.iterdir() if entry.suffix != ".crc"} == expected
    assert_summary_tells_the_truth(folder)


def copy_then_delete(source, target):
    """A move as an object store makes it: the copy appears whole, and the source goes later."""
    content = source.read_bytes()
    target.path.write_bytes(content)
    source.delete()


@contextmanager
def stopping(point, stop, lasting=False):
    """Calls `stop` at the numbered change to the disk, and if `lasting` at all later ones. Gives the stops made."""
    counter, stops = itertools.count(), []

    def step():
        number = next(counter)
        if number == point or (lasting and number > point):
            stops.append(number)
            stop()

    def guarded(name):
        original = getattr(LocalLocation, name)

        def change(self, *args):
            step()
            if name == "create":
                self.path.write_bytes(b"{half")
                step()
            return original(self, *args)

        return change

    with ExitStack() as patches:
        for name in CHANGES:
            patches.enter_context(patch.object(LocalLocation, name, guarded(name)))
        yield stops


def kill_a_save_in_each(folders):
    """Prints how each saving process ended. The nth is killed at its nth change."""
    tables(2)  # Arrow imports pandas on first use, which each child would otherwise do again
    for point, folder in enumerate(folders):
        if not (child := os.fork()):
            with stopping(point, lambda: os.kill(os.getpid(), signal.SIGKILL)):
                save_edition(Path(folder), 2)
            os._exit(int("pyspark" in sys.modules))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    kill_a_save_in_each(sys.argv[1:])
