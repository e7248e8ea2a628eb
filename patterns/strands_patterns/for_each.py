"""A Graph node that runs one agent for each item of a list.

`strands-patterns new` copies this node into any project that needs it.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from strands import Agent
from strands.agent import AgentResult
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, NodeResult, Status
from strands.telemetry.metrics import EventLoopMetrics

AT_ONCE, MAX_ITEMS = 8, 5000
ITEM = "Work only on this item, as other agents have the rest:"


class ForEach(MultiAgentBase):
    """A Graph node that gives each item of a list to a new agent.

    The items can't have a node each, because a Graph's nodes are fixed before it runs, and the list
    is not known until then.
    """

    def __init__(self, new_agent: Callable[[], Agent], items: Callable[[], Iterable[Any]]) -> None:
        super().__init__()
        self.new_agent, self.items = new_agent, items

    async def invoke_async(
        self, task: Any, invocation_state: dict[str, Any] | None = None, **options: Any
    ) -> MultiAgentResult:
        if isinstance(found := self.items(), str):
            raise TypeError(f"A role's `each` must return a list, but it returned {found!r:.40}.")
        items = list(dict.fromkeys(filter(None, (str(item).strip() for item in found))))
        if len(items) > MAX_ITEMS:
            raise ValueError(f"A role's `each` returned over {MAX_ITEMS:,} items. Split the work.")
        slots = asyncio.Semaphore(AT_ONCE)

        async def work(item: str) -> str:
            prompt: Any = [*task, {"text": ITEM}, {"text": item}]
            state = dict(invocation_state or {})  # Parallel agents each need their own copy.
            async with slots:
                agent = self.new_agent()
                result = await agent.invoke_async(prompt, invocation_state=state, **options)
            if result.stop_reason != "end_turn" and not result.structured_output:
                raise RuntimeError(f"The {agent.name} stopped early: {result.stop_reason}")
            return f"On {item:.80}: {str(result).strip()}"

        # Let every item finish, even if one fails or needs approval.
        reports = await asyncio.gather(*map(work, items), return_exceptions=True)
        for report in reports:
            if isinstance(report, BaseException):
                raise report
        text = "\n".join(map(str, reports)) or "There were no items."
        message: Any = {"role": "assistant", "content": [{"text": text}]}
        # A Graph passes a node's output on only if it is an AgentResult.
        output = NodeResult(AgentResult("end_turn", message, EventLoopMetrics(), {}))
        return MultiAgentResult(Status.COMPLETED, {"items": output})
