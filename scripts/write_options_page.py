"""Rewrites the tables of docs/options.md from the declared options. Run it after changing an option."""

from dataclasses import Field, fields
from pathlib import Path

from intertx_spark.cli.flags import shown_default, spelling
from intertx_spark.options import Options

PAGE = Path(__file__).parents[1] / "docs" / "options.md"
MARK = "<!-- scripts/write_options_page.py writes all that follows. -->\n"


def _row(declared: Field) -> str:
    kind = declared.metadata["kind"]
    flag = f"`{spelling(declared)} {kind.metavar}".strip() + ("` ..." if kind.repeats else "`")
    cells = [f"`{declared.name}`", flag, shown_default(declared), declared.metadata["help"]]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def current_page() -> str:
    groups: dict[str, str] = {}
    for declared in fields(Options):
        group = declared.metadata["group"]
        groups.setdefault(group, f"\n## {group}\n\n| option | flag | default | meaning |\n|---|---|---|---|\n")
        groups[group] += _row(declared)
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(groups.values())


if __name__ == "__main__":
    PAGE.write_text(current_page())
