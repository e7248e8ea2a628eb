"""Helpers that read what a hook needs to know about an agent and its tool call."""

from collections.abc import Container
from typing import Any
from uuid import uuid4

from ..schemas import fields_of
from .blocked import Caller
from .kinds import Attempt

HANDOFF = "handoff_to_agent"
IDENTITY = "guarded_as"


def attempt_of(agent: Any, use: Any, tool: Any) -> Attempt:
    beside = [one["name"] for one in last_uses(agent)]
    return Attempt(use["name"], with_defaults(use["input"], tool), agent.name, beside)


def with_defaults(given: Any, tool: Any) -> Any:
    fields = fields_of(tool) if tool else {}
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return defaults | given if isinstance(given, dict) else given


def caller_of(agent: Any) -> Caller:
    reply = agent.messages[-1].get("tracking_id", "") if agent.messages else ""
    return Caller(identity(agent), agent.name, reply)


def last_uses(agent: Any) -> list[Any]:
    """Return the tool calls in the agent's latest reply."""
    blocks = agent.messages[-1]["content"] if agent.messages else ()
    return [block["toolUse"] for block in blocks if "toolUse" in block]


def is_a_sub_agent(tool: Any, declared: Container[str]) -> bool:
    """Return whether the tool is a sub-agent: it comes from `as_tool()`, or is in `declared`."""
    return tool is not None and (tool.tool_type == "agent" or tool.tool_name in declared)


def identity(agent: Any) -> str:
    """Return a unique id for the agent, because agents with the same role share a name.

    The id is kept in `agent.state`, so a snapshot of the agent preserves it.
    """
    if not (own := agent.state.get(IDENTITY)):
        agent.state.set(IDENTITY, own := uuid4().hex)
    return str(own)
