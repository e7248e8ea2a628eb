"""How a task file describes one good run. docs/own-task.md has an example."""

from dataclasses import dataclass
from typing import Any

from strands_team import Role as Role


class Turn:
    """What the user says, then the steps of a good run, then the reply.

    A step is a `call(...)` or a `says(...)`. The steps in a list are taken in parallel.
    """

    def __init__(self, message: str, *steps: Any) -> None:
        self.message, self.steps = message, steps

    def __repr__(self) -> str:
        return f"Turn({', '.join(map(repr, (self.message, *self.steps)))})"


@dataclass(frozen=True)
class Says:
    role: str
    text: str


def says(role: str, text: str) -> Says:
    """A step in which a role writes.

    Straight after the role's own calls it is its report, which one agent need not write. Anywhere
    else it is work, such as a draft or a review, and every pattern pays for it.
    """
    return Says(role, text)
