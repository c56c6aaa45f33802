"""Writes to a terminal or a pipe. Control characters and markup in the text are printed, and have no effect."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

# Control characters, line separators, the marks that reverse the direction of text, and undecodable bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
WIDEST = 100


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class Terminal:
    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def _text(self, text: str, style: str) -> Text:
        encoding = self.console.encoding
        return Text(visible(text).encode(encoding, "backslashreplace").decode(encoding), style)

    def line(self, text: str = "", style: str = "", label: str = "", label_style: str = "bold") -> None:
        """One line in a pipe, so that grep finds it whole. A terminal folds it, and indents it past the label."""
        body = self._text(text, style)
        width = max(min(self.console.width, WIDEST) - len(label), 10)
        folded = body.wrap(self.console, width, overflow="fold") if self.console.is_terminal else [body]
        for number, part in enumerate(folded):
            part.rstrip()
            self.console.print(Text.assemble((" " * len(label) if number else label, label_style), part))

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, "bold")

    def table(self, heading: list[str], rows: list[list[str]], text_last: bool = False) -> None:
        """Columns of numbers, aligned to the right. A last column of text is left as it is."""
        widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
        for row in [heading, *rows]:
            *cells, last = (cell.rjust(width) for cell, width in zip(row, widths, strict=True))
            style = "dim" if row is heading else ""
            self.line(row[-1] if text_last else last, style, label="  ".join(["", *cells, ""]), label_style=style)

    def error(self, message: str) -> None:
        first, *others = message.split("\n")
        self.line(first, label="Error: ", label_style="bold red")
        for line in others:
            self.line(line, label="       ")

    @contextmanager
    def progress(self) -> Iterator[Callable[[str], None]]:
        """A function to call with each stage. All stay as lines of a log; a terminal adds a spinner and a clock."""
        started = time.monotonic()

        def log(stage: str) -> None:
            self.line(stage, "dim", label=f"{time.monotonic() - started:6.1f}s  ", label_style="dim")

        if not self.console.is_interactive:
            yield log
            return
        columns = SpinnerColumn(), TextColumn("working"), TimeElapsedColumn()
        with Progress(*columns, console=self.console, transient=True, redirect_stdout=False) as spinner:
            spinner.add_task("", total=None)
            yield log
