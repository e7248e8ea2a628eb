"""The same jobs, wired in six ways with the Strands Agents SDK."""

from strands_scenarios.rules import After, Check, From, Guard, Hide, Ledger, Once, Refused
from strands_scenarios.task import Role, Turn, says

__all__ = [
    "After",
    "Check",
    "From",
    "Guard",
    "Hide",
    "Ledger",
    "Once",
    "Refused",
    "Role",
    "Turn",
    "says",
]
