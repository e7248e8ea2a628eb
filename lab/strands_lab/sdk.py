"""The private Strands names that this package needs and the test kit's `sdk` does not provide.

Each name is read through `private`, so a release that drops one gives the same clear error.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from strands import Agent
from strands.interrupt import Interrupt
from strands.models.model import Model
from strands.tools.decorator import DecoratedFunctionTool
from strands.types import exceptions

from strands_testkit import OfflineModel
from strands_testkit.sdk import module, private

_NETWORK_ERROR = getattr(exceptions, "ModelNetworkException", None)  # It came in 1.70.
# The command needs Strands 1.70, but the tests of strands_team import this on older versions too.

NETWORK_ERRORS: tuple[type[Exception], ...] = (_NETWORK_ERROR,) if _NETWORK_ERROR else ()
RETRIED_ERRORS = (*NETWORK_ERRORS, exceptions.ModelThrottledException)
"""The errors after which the SDK retries a model call."""


def unanswered_interrupts(agent: Agent) -> list[Interrupt]:
    state = private(agent, "_interrupt_state")
    waiting = private(state, "interrupts").values() if private(state, "activated") else ()
    return [interrupt for interrupt in waiting if interrupt.response is None]


def replace_the_function(tool: Any, function: Callable[..., Any]) -> None:
    """Change what a `@tool` runs. Any other kind of tool cannot be called as a function."""
    if isinstance(tool, DecoratedFunctionTool):
        private(tool, "_tool_func")
        tool._tool_func = function


def wrap_model_calls(wrapper: Callable[[Any], Any]) -> None:
    """Wrap the two methods through which the SDK makes every model call, even for a summary."""
    proxy = private(module("models._model_proxy"), "ModelProxy")
    for name in ("stream", "structured_output"):
        setattr(proxy, name, wrapper(private(proxy, name)))


def model_and_agent_of(proxy: Any) -> tuple[Model, Agent | None]:
    """Return the model that a wrapped method calls, and the agent if the call is one's own."""
    return private(proxy, "_model"), private(proxy, "_agent")


@cache
def summary_request() -> str:
    """Return the words with which the SDK asks a model to summarise."""
    home = private(module("models"), "_summarize")
    return str(private(home, "_SUMMARIZE_GUARD"))


@cache
def delegation_notice() -> str:
    """Return what `as_tool(delegate=True)` adds to a tool's description."""
    agent = Agent(OfflineModel(lambda request: ""), name="sample", callback_handler=None)
    spec = agent.as_tool(description="?", delegate=True).tool_spec
    return spec["description"].removeprefix("?")
