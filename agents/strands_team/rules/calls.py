"""What a hook needs to know of an agent and of its call."""

from typing import Any
from uuid import uuid4

from .kinds import Attempt

HANDOFF, REPLY = "handoff_to_agent", "reply_to_user"


def attempt_of(agent: Any, use: Any, tool: Any) -> Attempt:
    """To leave an argument out is to give its default."""
    given, fields = use["input"], fields_of(tool) if tool else {}
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    arguments = defaults | given if isinstance(given, dict) else given
    return Attempt(use["name"], arguments, agent.name, [one["name"] for one in last_uses(agent)])


def fields_of(tool: Any) -> Any:
    return tool.tool_spec["inputSchema"].get("json", {}).get("properties", {})


def last_uses(agent: Any) -> list[Any]:
    """The calls in the agent's latest reply."""
    blocks = agent.messages[-1]["content"] if agent.messages else ()
    return [block["toolUse"] for block in blocks if "toolUse" in block]


def is_a_colleague(tool: Any) -> bool:
    """Whether an agent answers it."""
    return getattr(tool, "tool_type", "") == "agent" or hasattr(tool, "delegates")


def identity(agent: Any) -> str:
    """Agents of one role share a name. This is in an agent's state, so its snapshot keeps it."""
    if not (own := agent.state.get("guarded_as")):
        agent.state.set("guarded_as", own := uuid4().hex)
    return str(own)
