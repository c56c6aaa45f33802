"""Finds a Java that the installed PySpark can run on."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from intertx_spark.errors import IntertxError

# scripts/setup installs one here when the machine has none.
CHECKOUT_JAVA = Path(__file__).parents[3] / ".java"
SYSTEM_JAVAS = Path("/usr/lib/jvm")


def suitable_versions(pyspark_version: str) -> tuple[str, ...]:
    # The Arrow library in Spark 3.5 fails on Java 21.
    return ("17",) if pyspark_version.startswith("3.") else ("17", "21")


def _programs() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home, "bin", "java")
    if on_path := shutil.which("java"):
        yield Path(on_path)
    yield CHECKOUT_JAVA / "lib" / "jvm" / "bin" / "java"
    yield from sorted(SYSTEM_JAVAS.glob("*/bin/java"))


def _properties(program: Path) -> dict[str, str]:
    """What a Java says of itself, or nothing if it does not run."""
    try:
        run = subprocess.run([program, "-XshowSettings:properties", "-version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return {}
    return dict(re.findall(r"^\s*(java\.[\w.]+) = (.*)$", os.fsdecode(run.stderr), re.MULTILINE))


def java_home(pyspark_version: str) -> str:
    """The folder of the first suitable Java: JAVA_HOME's, the PATH's, the checkout's or the system's."""
    versions, unsuitable = suitable_versions(pyspark_version), set()
    for properties in filter(None, map(_properties, _programs())):
        version, home = properties["java.specification.version"], properties["java.home"]
        if version in versions:
            return home
        unsuitable.add(f"Java {version} in {home}")
    found = f"only {', '.join(sorted(unsuitable))}" if unsuitable else "no Java"
    raise IntertxError(
        f"PySpark {pyspark_version} needs Java {' or '.join(versions)}, but {found} was found. Install one:\n"
        "  Debian, Ubuntu:  sudo apt install openjdk-17-jre-headless\n"
        "  macOS:           brew install --cask temurin@17\n"
        "  conda:           conda install -c conda-forge openjdk=17\n"
        "If you have one already, set JAVA_HOME to its folder."
    )
