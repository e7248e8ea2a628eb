"""`Turn` and `says`, with which a task file describes a good run. See docs/own-task.md."""

from dataclasses import dataclass
from typing import Any

from strands_team import Role as Role


class Turn:
    """One turn of a good run: the user's message, then the steps, then the reply to the user.

    A step is a `call(...)` or a `says(...)`. Put steps in a list if they can run in parallel.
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
    """Return a step in which a role writes some text.

    Straight after the role's own tool calls, the text is the role's report to the other agents. The
    `single` pattern has no other agents, so it skips that report. Anywhere else the text is part of
    the work, such as a draft or a review, and every pattern pays to write it.
    """
    return Says(role, text)
