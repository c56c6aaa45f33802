"""Prints the folder of a suitable Java, after installing conda-forge's into the checkout if there is none."""

import subprocess
import sys
from importlib import invalidate_caches
from importlib.metadata import version

from intertx_spark.cli.runtime.java import CHECKOUT_JAVA, java_home
from intertx_spark.errors import IntertxError


async def install_java() -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], ["openjdk=17"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, CHECKOUT_JAVA, show_progress=False)


def ensure_java() -> str:
    try:
        return java_home(version("pyspark"))
    except IntertxError:
        import asyncio

        print(f"There is no suitable Java here. Installing OpenJDK 17 into {CHECKOUT_JAVA}.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "py-rattler"], check=True, stdout=sys.stderr)
        invalidate_caches()
        asyncio.run(install_java())
        return java_home(version("pyspark"))


if __name__ == "__main__":
    print(ensure_java())
