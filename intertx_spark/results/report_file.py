"""Replaces the report of a saved result."""

import json
from dataclasses import replace

from intertx_spark.errors import IntertxError, RunFailure
from intertx_spark.files import Location
from intertx_spark.results.lock import sole_writer
from intertx_spark.results.manifest import SUMMARY, Manifest, read_summary, stamped
from intertx_spark.results.report import REPORT
from intertx_spark.results.saved import Saved
from intertx_spark.results.single_files import check_file, replacing, resolved, writing_errors


def is_report_of(saved: Saved, file: Location) -> bool:
    return resolved(file) == resolved(saved.location / REPORT)


def replace_report(saved: Saved, content: bytes, overwrite: bool) -> None:
    """The manifest comes to list the report, so that the next save replaces it with the rest."""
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
            with replacing(folder / SUMMARY) as file:
                file.write(json.dumps(listed, indent=2).encode())
        with replacing(folder / REPORT) as file:
            file.write(content)
