"""Records the invocations of a live run, through the SDK's public `stream_async` and tool hooks.

The wrappers are installed once and stay in place. They do nothing unless a trace is tracking the
run.
"""

import asyncio
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

from strands import Agent
from strands.agent import AgentResult
from strands.hooks import AfterToolCallEvent, BeforeToolCallEvent, HookRegistry
from strands.multiagent import Swarm
from strands.multiagent.base import MultiAgentResult
from strands.multiagent.graph import Graph

from ..model import causality
from ..sdk import wording
from .invocations import Invocation, Kind, described

_OURS = "_records_invocations"
_KINDS: dict[type, Kind] = {Agent: "agent", Swarm: "swarm", Graph: "graph"}


@dataclass
class _Running:
    invocation: Invocation
    worker: Any = None
    outer: "_Running | None" = None
    has_called: bool = False
    node_ids: dict[int, str] = field(default_factory=dict)
    """For a Swarm or a Graph, each member's node id, keyed by `id(member)`."""
    conditions: set[tuple[str, str]] = field(default_factory=set)
    latest: dict[str, Invocation] = field(default_factory=dict)
    """For a Swarm or a Graph, the latest finished invocation of each node."""


_running: ContextVar[_Running | None] = ContextVar("running", default=None)


def note_model_call() -> Invocation | None:
    """Note that a model is being called, and return the invocation that calls it."""
    if not (running := _running.get()):
        return None
    running.has_called = True
    if isinstance(running.worker, Agent):
        wording.check_the_output_tool(running.worker)
    return running.invocation


@cache
def install() -> None:
    for kind in _KINDS:
        _wrap(kind)
    HookRegistry.invoke_callbacks_async = _noting_tools(HookRegistry.invoke_callbacks_async)  # type: ignore[method-assign]


def _wrap(kind: Any) -> None:
    original = getattr(kind, "stream_async", None)
    if not original or hasattr(original, _OURS):
        return

    @wraps(original)
    def stream_async(worker: Any, *args: Any, **options: Any) -> Any:
        events, outer = original(worker, *args, **options), _running.get()
        branch = causality.current()
        if not branch or (outer and outer.worker is worker):
            return events
        running = _begin(worker, args[0] if args else None, outer, branch)
        return _follow(running, events) if running else events

    setattr(stream_async, _OURS, True)
    kind.stream_async = stream_async


def _begin(
    worker: Any, prompt: Any, outer: _Running | None, branch: causality.Branch
) -> _Running | None:
    node_id = outer.node_ids.get(id(worker), "") if outer else ""
    kind = next((kind for base, kind in _KINDS.items() if isinstance(worker, base)), None)
    if not (kind or node_id):
        return None
    # Only the branch follows a call over HTTP into a service of the same process.
    invocation = Invocation(kind or "node", node_id, outer.invocation if outer else branch.within)
    if outer and node_id:
        parents = [name for name in wording.parents_in(prompt) if name in outer.latest]
        invocation.inputs = {name: outer.latest[name] for name in parents}
        invocation.conditional = [name for name in parents if (name, node_id) in outer.conditions]
    if kind is None:
        branch.within = invocation
    running = _Running(invocation, worker, outer)
    if isinstance(worker, Swarm | Graph):
        running.node_ids = {id(node.executor): name for name, node in worker.nodes.items()}
    if isinstance(worker, Graph):
        edges = (edge for edge in worker.edges if edge.condition)
        running.conditions = {(edge.from_node.node_id, edge.to_node.node_id) for edge in edges}
        for member in {type(node.executor) for node in worker.nodes.values()}:
            _wrap(member)
    return running


async def _follow(running: _Running, events: Any) -> AsyncIterator[Any]:
    invocation = running.invocation
    inside: _Running | None = running
    try:
        while True:
            # A generator runs in its reader's context, so swap the two around each step.
            readers = _running.get()
            _running.set(inside)
            try:
                event = await anext(events)
            except StopAsyncIteration:
                return
            finally:
                inside = _running.get()
                _running.set(readers)
            result = event.get("result") if isinstance(event, dict) else None
            if result is not None and isinstance(result, AgentResult | MultiAgentResult):
                _note_result(running, result)
            yield event
    except (Exception, asyncio.CancelledError) as error:
        if not invocation.status:  # With a status, the consumer just stopped reading.
            invocation.error = described(error)
            _note_an_early_failure(running)
        raise
    finally:
        running.worker = None
        if hasattr(events, "aclose"):
            await events.aclose()


def _note_result(running: _Running, result: AgentResult | MultiAgentResult) -> None:
    invocation = running.invocation
    if isinstance(result, MultiAgentResult):
        invocation.status = result.status.value
    elif invocation.kind == "agent":
        invocation.status, invocation.output = result.stop_reason, str(result).strip()
    if running.outer and invocation.name:
        running.outer.latest[invocation.name] = invocation


def _note_an_early_failure(running: _Running) -> None:
    """Report a top-level agent that failed before calling a model, as no call would show it."""
    invocation, branch = running.invocation, causality.current()
    is_outermost = invocation.kind == "agent" and not invocation.parent
    if is_outermost and not running.has_called and branch and branch.on_early_failure:
        branch.on_early_failure(running.worker.name, invocation.error)


def _noting_tools(invoke: Any) -> Any:
    async def start_tool(registry: HookRegistry, event: Any, agent: _Running | None) -> Any:
        result = await invoke(registry, event)  # An agent that a hook calls is not in the tool.
        if not result[1]:  # No hook has asked for approval.
            parent = agent.invocation if agent else None
            tool = Invocation("tool", event.tool_use["toolUseId"], parent)
            _running.set(_Running(tool, outer=agent))
            if branch := causality.current():
                branch.within = tool
        return result

    @wraps(invoke)
    def note(registry: HookRegistry, event: Any) -> Any:
        if type(event) not in (BeforeToolCallEvent, AfterToolCallEvent):
            return invoke(registry, event)
        running, branch = _running.get(), causality.current()
        ended = "tool", event.tool_use["toolUseId"]
        if running and (running.invocation.kind, running.invocation.name) == ended:
            _running.set(running := running.outer)
            if branch:
                branch.within = None
        # With nothing running, the app has called agent.tool.name() itself.
        is_the_agents = not running or running.worker is event.agent
        if type(event) is BeforeToolCallEvent and branch and is_the_agents:
            return start_tool(registry, event, running)
        return invoke(registry, event)

    return note
