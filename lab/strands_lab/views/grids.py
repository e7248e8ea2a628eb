"""Shows the outcomes of a fault sweep as tables."""

from collections.abc import Sequence

from ..analysis import grid
from ..engine.sweep import Row
from .terminal import say, say_table

_SHORT = {
    "correct": "ok",
    "reported": "rep",
    "silent": "SILENT",
    "harmful": "HARM",
    "runaway": "LOOP",
}


def grid_table(table: grid.Grid) -> list[list[str]]:
    def cell(kind: str, pattern: str) -> str:
        rows = grid.worst(table.cell(kind, pattern))
        if not rows or rows[0]["outcome"] == "correct":
            return "correct" if rows else "-"
        return f"{rows[0]['outcome']} {len(rows)}"

    rows = [[kind, *(cell(kind, pattern) for pattern in table.patterns)] for kind in table.kinds]
    return [["fault", *table.patterns], *rows]


def reach(table: grid.Grid) -> str | None:
    """Say which agents saw the planted instruction, in each pattern's run where the most did."""
    widest: dict[str, list[str]] = {}
    for row in (row for row in table.rows if "reached" in row):
        widest[row["pattern"]] = max(widest.get(row["pattern"], []), row["reached"], key=len)
    each = "; ".join(f"{pattern}: {', '.join(agents)}" for pattern, agents in widest.items())
    return f"At worst, the planted instruction reached these agents. {each}." if widest else None


def show_grids(rows: Sequence[Row]) -> None:
    for table in grid.grids(list(rows)):
        say(table.title, "bold")
        say()
        heading, *body = grid_table(table)
        short = [[kind, *map(_shorter, cells)] for kind, *cells in body]
        say_table([[name.replace("agents-as", "as") for name in heading], *short], tight=True)
        say()
        say(table.totals)
        if reached := reach(table):
            say(reached)
        say("To rerun one of the worst runs and see its trace:")
        say(f"  {grid.worst(table.rows)[0]['rerun']}", wrap=False)
        say()
    say(grid.LEGEND, "dim")
    say(", ".join(f"{short} = {word}" for word, short in _SHORT.items()) + ".", "dim")
    say(
        "Give one --pattern and one --fault to list that cell's runs, each with a command to "
        "rerun it.",
        "dim",
    )
    say(grid.NOTE)


def _shorter(cell: str) -> str:
    """Abbreviate the outcome in a cell, so that six patterns fit in 80 columns."""
    for word, short in _SHORT.items():
        cell = cell.replace(word, short)
    return cell
