"""A job: what to read, how to mine it and where to save it, from flags and a TOML file."""

import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from intertx_spark.cli.flags import use_remote
from intertx_spark.errors import IntertxError, is_bad_path, suggestion
from intertx_spark.options import Options
from intertx_spark.options.checks import check_threshold, first_conflict

JOB_KEYS = ("input", "output", "output_table", "overwrite", "remote")
# These exclude each other, so a flag for one also overrides the file's value for the other.
ALTERNATIVES = ({"min_support", "min_count"}, {"weights", "half_life"}, {"input", "table"})


@dataclass(frozen=True)
class Job:
    inputs: list[str]
    output: str | None
    overwrite: bool
    options: dict[str, Any]
    output_table: str | None = None


def read_job_file(path: str | Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        if not is_bad_path(error):
            raise
        raise IntertxError(f"config {path} cannot be read: {error.strerror}. Give the path of a TOML file.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise IntertxError(f"config {path} is not valid TOML in UTF-8: {error}.") from None
    known = [*JOB_KEYS, *(declared.name for declared in fields(Options))]
    for key in settings:
        if key not in known:
            raise IntertxError(f"config {path} has {key!r}, which is not an option.{suggestion(key, known)}")
    return settings


def merge(file: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """The file's settings, overridden by the flags. In a table such as `derive`, a flag overrides only its entry."""
    displaced = {name for pair in ALTERNATIVES if pair & flags.keys() for name in pair}
    merged = {name: value for name, value in file.items() if name not in displaced} | flags
    for declared in fields(Options):
        name = declared.name
        if declared.metadata["default"] == {} and name in file and name in flags:
            below, above = (getattr(Options.parse({name: given[name]}), name) for given in (file, flags))
            merged[name] = below | above
    return merged


def settings_of(config: str | None, flags: dict[str, Any]) -> dict[str, Any]:
    """The job file's settings, if there is a file, overridden by the flags that were typed."""
    settings = merge({} if config is None else read_job_file(config), flags)
    use_remote(settings.get("remote"))
    return settings


def check_source(inputs: list[str], options: Options) -> None:
    if inputs and options.table:
        raise IntertxError(f"table is {options.table!r}, but input files are given too. Give one of the two.")
    if not (inputs or options.table or options.format):
        raise IntertxError("There is nothing to read. Name the input files, or give --table.")


def make_job(settings: dict[str, Any]) -> Job:
    """A job from its settings, after all the checks that can be made before Spark starts."""
    given = {name: value for name, value in settings.items() if name not in JOB_KEYS}
    options = Options.parse(given)
    source, output, overwrite = settings.get("input", []), settings.get("output"), settings.get("overwrite", False)
    inputs = list(source) if isinstance(source, list | tuple) else [source]
    if not all(isinstance(path, str) and path for path in inputs):
        raise IntertxError("input must be a path or a list of paths, as text that is not empty.")
    check_source(inputs, options)
    # The FIMI reader adds a time column, so a conflict that a time column would resolve is checked after reading.
    with_time = replace(options, time=options.time or "line")
    if (conflict := first_conflict(options)) and conflict == first_conflict(with_time):
        raise IntertxError(conflict)
    check_threshold(options)
    table = settings.get("output_table")
    if table is not None and not (table and isinstance(table, str)):
        raise IntertxError(f"output_table must be a table's name, such as analytics.rules, but is {table!r}.")
    if table and not options.rules:
        raise IntertxError(f"output_table is {table!r}, which takes rules, but rules is off. Leave one of them out.")
    if not (output and isinstance(output, str)) and not (table and output is None):
        raise IntertxError("output must name the folder for the result. Give --output DIR, or --output-table NAME.")
    if not isinstance(overwrite, bool):
        raise IntertxError(f"overwrite must be true or false, but is {overwrite!r}.")
    return Job(inputs, output, overwrite, given, table)
