"""Writes a generated data set, and replaces nothing but an earlier one."""

import json
import re
from dataclasses import asdict
from typing import TYPE_CHECKING
from uuid import uuid4

from intertx_spark.errors import IntertxError, listing
from intertx_spark.fs.locations import Location, new_folders_removed, removed_afterwards
from intertx_spark.stopping import uninterrupted
from intertx_spark.synthetic.frame import generate
from intertx_spark.synthetic.recipe import Recipe

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Parquet readers pass over names that start with an underscore.
RECIPE_FILE, SUCCESS_FILE = "_intertx_generated.json", "_SUCCESS"
_STAGING = re.compile(r"_generating-[0-9a-f]{32}")
_PART = re.compile(r"generated-\d+\.parquet")
_OURS = re.compile(rf"\.?({_PART.pattern}|{RECIPE_FILE}|{SUCCESS_FILE})(\.crc)?")


def check_output(output: Location, overwrite: bool) -> None:
    if output.exists() and not output.is_dir():
        raise IntertxError(f"output {output} is a file. Name a new folder.")
    names = [child.name for child in output.children() if not _STAGING.fullmatch(child.name)]
    foreign = [name for name in names if RECIPE_FILE not in names or not _OURS.fullmatch(name)]
    if foreign:
        raise IntertxError(
            f"output {output} holds files that intertx generate did not write ({listing(foreign, 6)}). "
            "They are never replaced: name a new folder."
        )
    if names and not overwrite:
        raise IntertxError(f"output {output} holds a generated data set. Name a new folder, or add --overwrite.")


def write(spark: "SparkSession", recipe: Recipe, output: Location, overwrite: bool = False) -> None:
    """Write the recipe's rows as Parquet. An earlier data set stays as it is until all of them are written."""
    from intertx_spark.fs.hadoop import job_io_as_os_errors
    from intertx_spark.storage.manifest import explained

    staging = output / f"_generating-{uuid4().hex}"
    with explained(f"Cannot write to output {output}", "Name another."):
        check_output(output, overwrite)
        with new_folders_removed(output), removed_afterwards(staging):
            staging.make_dirs()
            with job_io_as_os_errors(spark):
                generate(spark, **asdict(recipe)).write.mode("append").parquet(staging.plain_uri)
            check_output(output, overwrite)
            with uninterrupted():
                _publish(staging, output, recipe)


def _publish(staging: Location, output: Location, recipe: Recipe) -> None:
    (output / SUCCESS_FILE).delete()
    (output / RECIPE_FILE).write_bytes(json.dumps(asdict(recipe), indent=2).encode())
    for old in output.children():
        if old.name not in (staging.name, RECIPE_FILE) and (_OURS.fullmatch(old.name) or _STAGING.fullmatch(old.name)):
            old.delete()
    parts = [part for part in staging.children() if part.name.endswith(".parquet")]
    for number, part in enumerate(parts):
        part.move_to(output / f"generated-{number:06}.parquet")
    (output / SUCCESS_FILE).write_bytes(b"")
