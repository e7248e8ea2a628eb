"""Prints to the terminal. Markup and control codes in a page's or a model's text have no effect."""

import json
import re
import sys
import time
from collections.abc import Sequence
from itertools import accumulate

import click
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..engine.watching import watching

_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FIGURE = re.compile(r"[\d,.%-]+")
_COLOURS = {
    "green": "correct completed ok",
    "yellow": "waiting overflow SILENT skipped cannot",
    "red": "failed wrong harmful missing HARM LOOP",
}


def safe(text: object) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "", style: str = "", *, wrap: bool = True) -> None:
    """Print a result on stdout."""
    console = Console(highlight=False, soft_wrap=True)
    lines = Text(safe(text), style)
    for line in lines.wrap(console, console.width) if wrap else [lines]:
        line.rstrip()
        console.print(line)


def tell(text: object) -> None:
    """Print progress or a warning on stderr."""
    click.echo(safe(text), err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_table(rows: Sequence[Sequence[str]], *, tight: bool = False) -> None:
    """Print a table whose first row is the heading. Columns that don't fit go in a table below."""
    least = [_least_width(column) + 1 for column in zip(*rows, strict=True)]
    width = Console().width
    fitting = max(2, sum(total <= width + 1 for total in accumulate(least)))
    _say_columns([row[:fitting] for row in rows], tight)
    if rows[0][fitting:]:
        say()
        say_table([[row[0], *row[fitting:]] for row in rows], tight=tight)


def _least_width(column: Sequence[str]) -> int:
    return min(max(cell_len(word) for cell in column for word in (cell.split() or [""])), 18)


def _column_widths(columns: Sequence[Sequence[str]], width: int) -> list[int]:
    """Return each column's width. The widest shrinks first, but never enough to break a word."""
    least = list(map(_least_width, columns))
    widths = [
        min(max(cell_len(line) for cell in column for line in safe(cell).split("\n")), width)
        for column in columns
    ]
    for _ in range(sum(widths) - width):
        if shrinkable := [n for n, room in enumerate(widths) if room > least[n]]:
            widths[max(shrinkable, key=widths.__getitem__)] -= 1
    return widths


def _say_columns(rows: Sequence[Sequence[str]], tight: bool) -> None:
    """Print one table, with columns of numbers aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    least = sum(_least_width(column) + 2 for column in zip(*rows, strict=True)) - 2
    width = Console().width
    tight |= least > width or sum(widths) + len(widths) <= width < sum(widths) + 2 * len(widths) - 1
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1 - tight)
    )
    spare = width - (len(widths) - 1) * (2 - tight)
    columns = list(zip(*rows, strict=True))
    for room, (heading, *cells) in zip(_column_widths(columns, spare), columns, strict=True):
        figures = all(_FIGURE.fullmatch(cell) for cell in cells)
        table.add_column(
            Text(safe(heading)),
            justify="right" if figures else "left",
            overflow="fold",
            width=room,
        )
    for row in rows[1:]:
        table.add_row(*(Text(safe(cell), _colour(cell)) for cell in row))
    console = Console(highlight=False)
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()), color=True)


def _colour(cell: str) -> str:
    word = cell.split()[0] if cell.strip() else "?"
    return next((colour for colour, words in _COLOURS.items() if word in words.split()), "")


def markdown(text: str) -> str:
    """Escape text for Markdown, including an @name, which would notify someone on GitHub."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(safe(text).split())).replace(
        "@", "@\u200b"
    )


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    rule = ["--:" if all(map(_FIGURE.fullmatch, c)) else "---" for _, *c in zip(*rows, strict=True)]
    lines = [map(markdown, rows[0]), rule, *(map(markdown, row) for row in rows[1:])]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Progress:
    """A progress line in a terminal, shown once a command has taken a while. It has names only."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty() and sys.stdout.isatty() and not watching.get()
        self._next = time.monotonic() + 0.5
        self._calls = 0
        self.subject = self.totals = ""

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            click.echo("\r\x1b[K", err=True, nl=False)

    def step(self, text: str) -> None:
        if self._live and (now := time.monotonic()) >= self._next:
            self._next = now + 0.05
            click.echo(f"\r{safe(text)[:78]}\x1b[K", err=True, nl=False)

    def model_call(self, role: str) -> None:
        self._calls += 1
        self.step(self.totals or f"{self.subject}: model call {self._calls}, {role}")

    def start(self, subject: str) -> None:
        self.subject, self._calls = subject, 0
