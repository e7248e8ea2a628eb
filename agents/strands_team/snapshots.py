"""An Agent, a Swarm or a Graph as plain JSON, and back."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python
from strands import Agent, Snapshot
from strands.agent import AgentResult
from strands.multiagent import Swarm
from strands.multiagent.base import MultiAgentBase
from strands.multiagent.graph import Graph
from strands.types.session import decode_bytes_values, encode_bytes_values

from .outcomes import Json


def snapshot(worker: Any) -> Json:
    """It leaves out the system prompt, so that an edited one takes effect."""
    if isinstance(worker, Agent):
        own: Any = worker.take_snapshot(preset="session", exclude=["messages"]).to_dict()
        own["data"]["messages"] = worker.messages  # The SDK would copy them, and so does `plain`.
    else:
        for node in worker.state.results.values() if isinstance(worker, Graph | Swarm) else ():
            # The SDK's own state lacks a node's structured output.
            if isinstance(done := node.result, AgentResult) and done.structured_output:
                done.message = {"role": "assistant", "content": [{"text": str(done)}]}
        own = worker.serialize_state()
    parts = {name: snapshot(part) for name, part in _kept_parts(worker)}
    return {"own": plain(own), "parts": parts}


def restore(worker: Any, saved: Json | None) -> None:
    """Puts a fresh one in the state of a `snapshot`, if there is one."""
    if not saved:
        return
    own = decode_bytes_values(saved["own"])
    if isinstance(worker, Agent):
        worker.messages = own["data"].pop("messages")
        worker.load_snapshot(Snapshot.from_dict(own))
    else:
        worker.deserialize_state(own)
    for name, part in _kept_parts(worker):
        restore(part, saved["parts"].get(name))


def plain(value: Any) -> Any:
    return to_jsonable_python(encode_bytes_values(value), fallback=str)


def parts_of(worker: Any) -> Iterator[tuple[str, Any]]:
    """The agents and teams that are directly inside it, by name."""
    if isinstance(worker, Graph | Swarm):
        yield from ((name, node.executor) for name, node in worker.nodes.items())
    elif isinstance(worker, Agent):
        for name, tool in worker.tool_registry.registry.items():
            if tool.tool_type == "agent" and hasattr(tool, "agent"):  # From as_tool().
                yield name, tool.agent


def _kept_parts(worker: Any) -> Iterator[tuple[str, Any]]:
    """Those with a state that its own leaves out."""
    for name, part in parts_of(worker):
        if isinstance(worker, Agent):
            if worker.tool_registry.registry[name]._preserve_context:  # type: ignore[attr-defined]
                yield name, part
        elif isinstance(worker, Graph):
            # Not a Swarm that is over: to restore one, the SDK makes a bare Agent().
            is_waiting = worker.nodes[name] in worker.state.interrupted_nodes
            if isinstance(part, Agent) or (is_waiting and isinstance(part, MultiAgentBase)):
                yield name, part
