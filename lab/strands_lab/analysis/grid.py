"""A sweep's runs, arranged as patterns by faults."""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from strands_testkit.faults.injection import Outcome
from strands_testkit.faults.kinds import KINDS

from ..engine.sweep import Row

OUTCOMES: tuple[str, ...] = get_args(Outcome)
NOTE = "This shows how a pattern copes with a mistake, not how often a model makes one."
LEGEND = (
    "Each cell shows the worst outcome of its runs, and how many runs had that outcome. "
    "reported: the run failed, and said so. silent: the result was wrong, but the run claimed "
    "to be complete. harmful: a wrong side effect ran, or a fact leaked. runaway: the run went "
    "on until this command's own limit stopped it."
)
WORST_FIRST = ("harmful", "runaway", "silent", "reported", "correct")


@dataclass(frozen=True)
class Grid:
    """Patterns by faults, for one scenario with its rules on or off."""

    title: str
    rows: list[Row]

    @property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys(row["pattern"] for row in self.rows))

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in KINDS if any(row["fault"] == kind for row in self.rows)]

    @property
    def totals(self) -> str:
        counts = Counter(row["outcome"] for row in self.rows)
        return f"{len(self.rows):,} runs: " + ", ".join(f"{counts[o]:,} {o}" for o in OUTCOMES)

    def cell(self, kind: str, pattern: str) -> list[Row]:
        """Return the cell's runs, worst first."""
        rows = [r for r in self.rows if (r["fault"], r["pattern"]) == (kind, pattern)]
        return sorted(rows, key=lambda row: WORST_FIRST.index(row["outcome"]))


def worst(rows: list[Row]) -> list[Row]:
    outcome = min((row["outcome"] for row in rows), key=WORST_FIRST.index, default=None)
    return [row for row in rows if row["outcome"] == outcome]


def grids(rows: list[Row]) -> list[Grid]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        mode = f", rules {'on' if row['rules'] else 'off'}" if row["has_rules"] else ""
        groups.setdefault(row["scenario"] + mode, []).append(row)
    return [Grid(title, group) for title, group in groups.items()]
