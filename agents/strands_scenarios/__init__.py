"""The jobs that the patterns solve: their agents, tools, rules, samples and judges."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from strands.models.model import Model

ModelFor: TypeAlias = Callable[[str], "Model"]
"""Gives a role its model. Wiring cannot tell an offline model from a real one."""

AT_ONCE = 8
"""How many agents a bundled wiring lets work at the same time."""

HAND_OVERS = "needed", "typical", "everything"
"""What the offline model passes on: the values that later steps use, a report as long as a real
model's, or whole tool results."""


class RunFailed(Exception):
    """The job was not done. The message says why, in words for the user."""


class BadInput(ValueError):
    """The user's input cannot be used. The message says what to change."""
