"""Writes a generated data set as a plain Parquet folder. It replaces only an earlier generated data set."""

import json
import re
from dataclasses import asdict
from functools import partial
from uuid import uuid4

from pyspark.sql import SparkSession

from intertx_spark.errors import IntertxError, listing
from intertx_spark.fs.locations import Location
from intertx_spark.storage.commit import Committer, stage_and_commit
from intertx_spark.storage.lock import is_lock
from intertx_spark.storage.manifest import SUMMARY, is_staging, staging_folder, writing_errors
from intertx_spark.storage.writing import write_table
from intertx_spark.synthetic.frame import generate
from intertx_spark.synthetic.recipe import Recipe

# Parquet readers skip names that start with an underscore.
RECIPE_FILE, SUCCESS_FILE = "_intertx_generated.json", "_SUCCESS"
_OURS = re.compile(rf"\.?(generated-\d+\.parquet|{RECIPE_FILE}|{SUCCESS_FILE})(\.crc)?")
_OLD_STAGING = re.compile(r"_generating-[0-9a-f]{32}")  # what a killed run of release 0.1.0 leaves behind


def _contents(output: Location) -> list[str]:
    """The names in the folder, apart from temporary ones. A staging folder with a summary holds a mined result."""
    entries = [entry for entry in output.children() if not is_staging(entry) or (entry / SUMMARY).exists()]
    return [entry.name for entry in entries if not is_lock(entry)]


def check_output(output: Location, overwrite: bool) -> None:
    if output.exists() and not output.is_dir():
        raise IntertxError(f"output {output} is a file. Name a new folder.")
    names = [name for name in _contents(output) if not _OLD_STAGING.fullmatch(name)]
    if foreign := [name for name in names if RECIPE_FILE not in names or not _OURS.fullmatch(name)]:
        raise IntertxError(
            f"output {output} holds files that intertx generate did not write ({listing(foreign, 6)}). "
            "They are never replaced: name a new folder."
        )
    if names and not overwrite:
        raise IntertxError(f"output {output} holds a generated data set. Name a new folder, or add --overwrite.")


def write(spark: SparkSession, recipe: Recipe, output: Location, overwrite: bool = False) -> None:
    """Writes the recipe's rows as Parquet. An earlier data set stays as it is until all of them are written."""
    staging, check = staging_folder(output, uuid4().hex), partial(check_output, output, overwrite)

    def stage() -> dict[str, str]:
        parts = write_table(generate(spark, **asdict(recipe)), staging)
        (staging / RECIPE_FILE).write_bytes(json.dumps(asdict(recipe), indent=2).encode())
        (staging / SUCCESS_FILE).write_bytes(b"")
        check()
        # The recipe moves first: it marks the folder as ours, so that a run killed half way can be overwritten.
        return {RECIPE_FILE: RECIPE_FILE} | {part: f"generated-{at:06}.parquet" for at, part in enumerate(parts)}

    def commit(committer: Committer, new: dict[str, str]) -> None:
        old = {name for name in _contents(output) if _OURS.fullmatch(name) or _OLD_STAGING.fullmatch(name)}
        committer.replace_files(staging, SUCCESS_FILE, old - {RECIPE_FILE}, new)

    with writing_errors(output):
        stage_and_commit(staging, check, stage, commit)
