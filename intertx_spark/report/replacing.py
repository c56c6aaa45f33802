"""Replaces the report of a saved result."""

import json
from dataclasses import replace

from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.fs.locations import Location
from intertx_spark.report import REPORT
from intertx_spark.storage.lock import sole_writer
from intertx_spark.storage.manifest import SUMMARY, Manifest, read_summary, stamped
from intertx_spark.storage.saved import SavedResult
from intertx_spark.storage.single_files import check_file, replacing, resolved, writing_errors


def is_report_of(saved: SavedResult, file: Location) -> bool:
    return resolved(file) == resolved(saved.location / REPORT)


def replace_report(saved: SavedResult, content: bytes, overwrite: bool) -> None:
    """Also adds the report to the manifest, so that the next save replaces it with the other files."""
    folder = saved.location
    with writing_errors(folder / REPORT), sole_writer(folder):
        summary = read_summary(folder / SUMMARY)
        if summary is None:
            raise IntertxError(f"The last save to {folder} was cut short. Give an --output outside that folder.")
        manifest = Manifest.of(summary)
        if manifest.id != saved.manifest.id:
            raise RunFailure(f"The result in {folder} was replaced while its report was made. Run this again.")
        if REPORT not in manifest.extras:
            check_file(folder / REPORT, saved, overwrite)
            listed = stamped(summary, replace(manifest, extras=[*manifest.extras, REPORT]))
            # Hadoop deletes a file before it moves another over it. Meanwhile, readers find the staged summary.
            staging = manifest.staging(folder)
            with replacing(staging / SUMMARY) as file:
                file.write(json.dumps(listed, indent=2).encode())
            (staging / SUMMARY).move_to(folder / SUMMARY)
            staging.delete()
        with replacing(folder / REPORT) as file:
            file.write(content)
