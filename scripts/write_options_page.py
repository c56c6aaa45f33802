"""Rewrites what is generated from the declared options: the tables of docs/options.md, and the stubs for editors.

Run it after changing an option, or the signature or docstring of a function that takes options.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from textwrap import indent

from intertx_spark import api, synthetic
from intertx_spark.cli.flags import shown_default, spelling
from intertx_spark.options import Options

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "options.md"
MARK = "<!-- scripts/write_options_page.py writes all that follows. -->\n"
STUB_HEADER = "# Written by scripts/write_options_page.py, so that editors and type checkers see every option.\n"
PACKAGE_IMPORTS = """
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Literal

import pandas
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.api import model as _model
from intertx_spark.errors import IntertxError as IntertxError
from intertx_spark.errors import RunFailure as RunFailure
from intertx_spark.version import __version__ as __version__
"""
SYNTHETIC_IMPORTS = """
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.synthetic.recipe import Recipe as Recipe
"""


def _row(declared: Field) -> str:
    kind = declared.metadata["kind"]
    flag = f"`{spelling(declared)} {kind.metavar}".strip() + ("` ..." if kind.repeats else "`")
    cells = [f"`{declared.name}`", flag, shown_default(declared), declared.metadata["help"]]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def _page() -> str:
    groups: dict[str, str] = {}
    for declared in fields(Options):
        group = declared.metadata["group"]
        groups.setdefault(group, f"\n## {group}\n\n| option | flag | default | meaning |\n|---|---|---|---|\n")
        groups[group] += _row(declared)
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(groups.values())


def _annotation(annotation: object) -> str:
    """An annotation as source text, with names as the stub imports them."""
    return annotation if isinstance(annotation, str) else re.sub(r"(\w+\.)+", "", inspect.formatannotation(annotation))


def _docstring(described: object) -> str:
    return indent(f'"""{inspect.getdoc(described)}\n"""\n', "    ")


def _function(function: Callable, remark: str = "") -> str:
    signature, lines = inspect.signature(function), []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        annotation = "" if parameter.annotation is parameter.empty else f": {_annotation(parameter.annotation)}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        lines.append(parameter.name + annotation + default)
    parameters = "".join(f"    {line},\n" for line in lines)
    returns = _annotation(signature.return_annotation)
    return f"\ndef {function.__name__}({remark}\n{parameters}) -> {returns}:\n{_docstring(function)}"


def _package_stub() -> str:
    # The stub's Model inherits from the real one, and narrows only the methods that take **options.
    methods = [member for member in vars(api.Model).values() if hasattr(member, "__signature__")]
    overrides = "".join(indent(_function(method, "  # type: ignore[override]"), "    ") for method in methods)
    functions = "".join(_function(getattr(api, name)) for name in api.__all__ if name != "Model")
    return f"{PACKAGE_IMPORTS}\nclass Model(_model.Model):\n{_docstring(api.Model)}{overrides}{functions}"


def generated_files() -> dict[Path, str]:
    return {
        PAGE: _page(),
        ROOT / "intertx_spark/__init__.pyi": STUB_HEADER + _package_stub(),
        ROOT / "intertx_spark/synthetic/__init__.pyi": STUB_HEADER + SYNTHETIC_IMPORTS + _function(synthetic.generate),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
