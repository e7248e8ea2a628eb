"""Watches a tool as it runs, to tell whether a failed call may still have changed something.

The result that reaches the agent cannot show that. The app's middleware may have written it, for
example after a timeout, and the SDK writes one for a sub-agent that failed half way.
"""

from collections.abc import AsyncIterator, Callable
from typing import Any

from strands.middleware import ToolResultEvent

from ... import sdk
from ...outcomes import NotMade
from ...rules.hide import HiddenError


def error_in(result: ToolResultEvent) -> Exception | None:
    error = result.exception
    return error.original if isinstance(error, HiddenError) else error


class EffectObserver:
    """Wraps a tool, and passes everything through unchanged."""

    def __init__(self, tool: Any, has_called_tools: Callable[[], bool]) -> None:
        """`has_called_tools` returns whether an agent inside this call has called a tool."""
        self._tool, self._has_called_tools = tool, has_called_tools
        self._has_started = False
        self._open_runs = 0
        """How many runs of the tool have started, and may have changed something."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    def saw_nothing_change(self, result: ToolResultEvent) -> bool:
        if self._has_started:
            return not self._open_runs
        # Middleware has refused the call. If it raised, it may have run a tool of its own.
        return result.exception is None or isinstance(error_in(result), NotMade)

    async def stream(self, use: Any, *args: Any, **options: Any) -> AsyncIterator[Any]:
        self._has_started = True
        self._open_runs += 1  # Middleware may run it more than once.
        try:
            async for event in self._tool.stream(use, *args, **options):
                if self._says_not_done(event, use):
                    self._open_runs -= 1
                yield event
        except NotMade:
            self._open_runs -= 1
            raise

    def _says_not_done(self, event: Any, use: Any) -> bool:
        is_wrapped = isinstance(event, ToolResultEvent)
        match event.tool_result if is_wrapped else event:
            case {"toolUseId": _, "status": "error"}:
                error = error_in(event) if is_wrapped else None
            case _:
                return False
        if self._tool.tool_type == "agent":
            return not self._has_called_tools()
        if error is None:
            # A function returns "error" on purpose, but an MCP client also does if it is cut off.
            return not sdk.is_from_mcp(self._tool)
        return isinstance(error, NotMade) or sdk.refused_its_arguments(self._tool, use, error)
