"""The answers to the workshop's last exercise, kept here so that its file does not show them."""

from collections.abc import Mapping
from typing import NamedTuple

PATTERNS = ("single", "agents-as-tools", "swarm", "graph", "workflow", "a2a")


class Case(NamedTuple):
    pattern: str
    question: str
    """Points someone who chose wrongly at the fact that decides the case."""


CASES = {
    "gym": Case("single", "What would a second agent do that the first one cannot?"),
    "loans": Case("graph", "Who must choose the route, if a model may never skip the review?"),
    "research": Case(
        "agents-as-tools", "Who keeps the overview, while each report is read somewhere else?"
    ),
    "travel": Case("a2a", "Can you build the airline's agent in your own process?"),
    "briefing": Case("workflow", "The steps never change. Who decides when they start?"),
    "outage": Case("swarm", "With no coordinator and no known route, who picks the next agent?"),
    "holidays": Case("single", "Does the payroll team offer an agent, or only tools?"),
    "translation": Case("graph", "Which pattern has a loop that your own code can end?"),
}


def mistakes_in(answers: Mapping[str, str]) -> list[str]:
    """Return a line for each answer that is missing or wrong. No line gives the answer away."""
    mistakes = []
    for name, case in CASES.items():
        given = "-".join(str(answers.get(name) or "").lower().replace("_", " ").split())
        if not given:
            mistakes.append(f"{name}: there is no answer yet.")
        elif given not in PATTERNS:
            mistakes.append(f"{name}: {given!r} is not one of {', '.join(PATTERNS)}.")
        elif given != case.pattern:
            mistakes.append(f"{name}: not {given}. {case.question}")
    return mistakes
