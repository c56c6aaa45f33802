"""Work that a machine's first command does beside its own, so that it waits less and later commands start sooner."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from intertx_spark.cache import cache_folder, never_compiled, private_folder
from intertx_spark.stopping import afterwards

_QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
_ARCHIVE = 'nice "$@" && mv "$DRAFT" "$ARCHIVE"; rm -f "$DRAFT"'


@contextmanager
def kernels_compiling() -> Iterator[None]:
    """Compiles the usual kernels in another process while Spark starts and reads."""
    if not (cache_folder() and never_compiled()):
        yield
        return
    package_root = str(Path(__file__).parents[3])
    command = [sys.executable, "-P", "-m", "intertx_spark.mining.warm_up"]
    process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": package_root}, **_QUIET)  # type: ignore[call-overload]
    with afterwards(process.wait), afterwards(process.kill):
        yield


class ClassArchive:
    """The JVM's class-data archive of Spark's classes, which saves a third of a small command's time.

    One run lists the classes that it loads. Once it has succeeded, a process of low priority writes the archive.
    """

    def __init__(self, java_home: str, spark_home: str) -> None:
        self._java, self._file = Path(java_home, "bin/java"), None
        if (folder := private_folder()) and os.environ.get("INTERTX_CLASS_ARCHIVE") != "0":
            # The JVM ignores an archive if it or a jar has changed.
            parts = [self._java, *sorted(Path(spark_home, "jars").glob("*.jar"))]
            stamp = repr([(str(part), part.stat().st_mtime_ns) for part in parts])
            place, version = (
                hashlib.sha256(text.encode()).hexdigest()[:12] for text in (java_home + spark_home, stamp)
            )
            self._file = folder / f"spark-{place}-{version}.jsa"

    def java_options(self, scratch: Path) -> list[str]:
        if self._file and self._file.exists():
            return [f'"-XX:SharedArchiveFile={self._file}"']
        return [f'"-XX:DumpLoadedClassList={scratch}/classes"'] if self._file else []

    def write_later(self, scratch: Path, jvm: int) -> None:
        """The list of classes stays beside the archive, to show that it has been tried."""
        if not (self._file and (scratch / "classes").exists()):
            return
        with suppress(OSError, psutil.Error):
            arguments, listed = psutil.Process(jvm).cmdline(), self._file.with_suffix(".classes")
            with listed.open("x") as file:
                file.write((scratch / "classes").read_text().rpartition("\n")[0])
            for outdated in set(listed.parent.glob(f"{listed.stem.rpartition('-')[0]}-*")) - {listed}:
                outdated.unlink()
            draft = self._file.with_suffix(".draft")
            command = [str(self._java), "-Xshare:dump", f"-XX:SharedClassListFile={listed}"]
            command += [f"-XX:SharedArchiveFile={draft}", "-cp", arguments[arguments.index("-cp") + 1]]
            command += [argument for argument in arguments if argument.startswith("--add-modules")]
            names = {"DRAFT": str(draft), "ARCHIVE": str(self._file)}
            shell = ["sh", "-c", f"({_ARCHIVE}) &", "sh", *command]
            subprocess.run(shell, env=os.environ | names, cwd=listed.parent, start_new_session=True, **_QUIET)  # type: ignore[call-overload]
