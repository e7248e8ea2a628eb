"""The bundled tasks on which the patterns are compared, with their prompts, tools and rules."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from strands.models.model import Model

ModelFor: TypeAlias = Callable[[str], "Model"]
"""Returns the model for a role, so that a pattern's code is the same offline and on a real one."""

AT_ONCE = 8
"""How many agents the bundled patterns run at the same time."""

HAND_OVERS = "needed", "typical", "everything"
"""The values of --hand-over, which sets how much the offline model passes to the next agent: only
the values that later steps use, a report as long as a real model's, or whole tool results."""


class RunFailed(Exception):
    """The run did not complete its task. The message tells the user why."""


class BadInput(ValueError):
    """The user's input cannot be used. The message says what to change."""
