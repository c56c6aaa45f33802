"""What a machine's first command does for itself and for later ones."""

import subprocess
import sys
import time

from intertx_spark.cli.runtime.first_run import ClassArchive
from intertx_spark.mining import warm_up

# Writes its arguments where a real one would write the archive.
JAVA = """#!/bin/sh
for word; do case $word in -XX:SharedArchiveFile=*) echo "$@" >"${word#*=}";; esac; done
"""


def test_the_warm_up_reaches_the_baselines(monkeypatch):
    results, mine = [], warm_up.mine_loaded
    monkeypatch.setattr(warm_up, "mine_loaded", lambda *arguments: results.append(mine(*arguments)))
    warm_up.warm_up()
    assert results[0].summary["baseline"]["rules"] > 0


def test_an_archive_is_written_once_and_replaced_when_a_jar_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("INTERTX_CLASS_ARCHIVE")
    for name, content in {"bin/java": JAVA, "jars/a.jar": "", "scratch/classes": "a\nb"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    (tmp_path / "bin/java").chmod(0o755)

    def written():
        archive = ClassArchive(str(tmp_path), str(tmp_path))
        assert "DumpLoadedClassList" in archive.java_options(tmp_path / "scratch")[0]
        with subprocess.Popen([sys.executable, "-c", "input()", "-cp", "the-jars"], stdin=subprocess.PIPE) as jvm:
            archive.write_later(tmp_path / "scratch", jvm.pid)
            jvm.communicate(b"\n")
        for _ in range(300):
            if "SharedArchiveFile" in archive.java_options(tmp_path / "scratch")[0]:
                break
            time.sleep(0.1)
        [file] = tmp_path.glob("intertx-*/*.jsa")
        assert "-cp the-jars" in file.read_text()
        return file

    first = written()
    (tmp_path / "jars/b.jar").touch()
    assert written() != first
    monkeypatch.setenv("INTERTX_CLASS_ARCHIVE", "0")
    assert ClassArchive(str(tmp_path), str(tmp_path)).java_options(tmp_path) == []
