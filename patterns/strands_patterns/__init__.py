"""Six ways to organise agents with the Strands Agents SDK, with one package for each pattern.

A task file also imports `Role`, `Turn`, `says` and the rules from here.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from strands_scenarios.task import Turn, says
    from strands_team import (
        After,
        Check,
        From,
        Guard,
        Hide,
        Ledger,
        NotMade,
        Once,
        Refused,
        Role,
        Then,
    )

__all__ = [
    "After",
    "Check",
    "From",
    "Guard",
    "Hide",
    "Ledger",
    "NotMade",
    "Once",
    "Refused",
    "Role",
    "Then",
    "Turn",
    "says",
]


def __getattr__(name: str) -> Any:
    """Import a name on first use, so that `strands-patterns --help` need not load Strands."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "strands_scenarios.task" if name in ("Turn", "says") else "strands_team"
    return getattr(import_module(home), name)
