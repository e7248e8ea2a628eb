"""Tools that answer in place of the application's own, and what a test expects of the rest."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from strands import tool as make_tool
from strands.tools.tools import PythonAgentTool

from .request import Json
from .schemas import misfit
from .steps import Stub


@dataclass
class WholeTool:
    """A stub for every call of one tool."""

    stub: Stub
    function: Callable[..., Any] | None = None
    calls: list[Json] = field(default_factory=list)


def stand_in(real: Any, whole: WholeTool) -> Any:
    """A tool that takes the arguments that `real` takes, and does not run it."""

    async def answer(use: Any, *_: Any, **__: Any) -> Any:
        if problem := misfit(real, use["input"]):
            raise ValueError(problem)
        whole.calls.append(dict(use["input"]))
        return await result_of(whole.stub, use["toolUseId"], whole.function, use["input"])

    return PythonAgentTool(real.tool_name, real.tool_spec, answer)


async def result_of(
    stub: Stub, use_id: str, function: Callable[..., Any] | None = None, arguments: Any = None
) -> Any:
    """The result that the SDK makes of a tool which returns or raises that."""

    async def stubbed() -> Any:
        """Stand in for a tool."""
        if stub.error:
            raise stub.error
        value = function(**arguments) if function else stub.value
        value = await value if inspect.isawaitable(value) else value
        return dict(value) if isinstance(value, dict) else value  # The SDK may write into it.

    use: Any = {"toolUseId": use_id, "name": "stubbed", "input": {}}
    events: list[Any] = [event async for event in make_tool(stubbed).stream(use, {})]
    return {"toolUseId": use_id, **events[-1].tool_result}
