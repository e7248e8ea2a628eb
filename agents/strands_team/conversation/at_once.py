"""Limits how many sub-agents one lead agent runs at once.

The SDK starts all the tool calls of a model reply together, however many there are.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from typing import Any

from strands import Agent
from strands.middleware import ExecuteToolContext, ExecuteToolStage

from ..rules.calls import is_a_sub_agent
from .replay.interception import Handlers

AT_ONCE = 8


def limit_sub_agents(lead: Agent, handlers: Handlers, declared: Collection[str]) -> None:
    if not any(is_a_sub_agent(tool, declared) for tool in lead.tool_registry.registry.values()):
        return
    slots = asyncio.Semaphore(AT_ONCE)

    async def in_a_slot(context: ExecuteToolContext, run: Any) -> AsyncIterator[Any]:
        async with slots if is_a_sub_agent(context.tool, declared) else asyncio.Lock():
            async for event in run(context):
                yield event

    handlers.add_middleware(ExecuteToolStage, in_a_slot)
