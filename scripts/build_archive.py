"""Packs intertx and its dependencies, but not PySpark, for `spark-submit --archives`."""

import subprocess
import sys
import tarfile
import tempfile
import tomllib
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The machines bring their own Python, of the minor version that the packages were built for, and their own PySpark.
LAUNCHER = """#!/bin/sh
here=$(cd "$(dirname "$0")/.." && pwd)
PYTHONPATH="$here/packages${{PYTHONPATH:+:$PYTHONPATH}}" PYTHONNOUSERSITE=1 exec "${{INTERTX_PYTHON:-{python}}}" "$@"
"""


def build(archive: Path) -> None:
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with tempfile.TemporaryDirectory() as scratch:
        folder, pins = Path(scratch, "environment"), Path(scratch, "pins.txt")
        # Driver and executors exchange pickles, so the archive gets the very versions of this environment.
        pins.write_text("\n".join({f"{each.name}=={each.version}" for each in distributions()}))
        install: list[str | Path] = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-warn-conflicts",
            "--target",
            folder / "packages",
        ]
        subprocess.run([*install, "-c", pins, *(name for name in needed if not name.startswith("pyspark"))], check=True)
        subprocess.run([*install, "--no-deps", "--upgrade", ROOT], check=True)
        launcher = folder / "bin" / "python"
        launcher.parent.mkdir()
        launcher.write_text(LAUNCHER.format(python=f"python3.{sys.version_info.minor}"))
        launcher.chmod(0o755)
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:gz", compresslevel=1) as packed:
            for entry in folder.iterdir():
                packed.add(entry, entry.name)


if __name__ == "__main__":
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist" / "intertx-environment.tar.gz"
    build(target)
    print(f"{target} ({target.stat().st_size / 1e6:.0f} MB). docs/deployment.md shows how to submit it.")
