"""What the fixture does around the SDK's public hook events, for every agent of a test."""

import copy
from collections import defaultdict, deque
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from strands import hooks

from . import auto, sdk
from .errors import ToolFailed
from .request import texts_of
from .steps import HANDOFF, Stub, ToolCall
from .stubs import WholeTool, stand_in

if TYPE_CHECKING:
    from .offline import Offline

caller: ContextVar[Any] = ContextVar("caller", default=None)
"""The agent that is about to call its model."""
running_tool: ContextVar[str | None] = ContextVar("running_tool", default=None)
_outer_tools: ContextVar[tuple[str | None, ...]] = ContextVar("outer_tools", default=())


class Watcher:
    """`before` runs ahead of the application's own hooks for an event, and `after` behind them."""

    def __init__(self, offline: "Offline") -> None:
        self.offline = offline
        self.steps: dict[tuple[str, str], deque[ToolCall]] = defaultdict(deque)
        """By agent and tool-use id: the steps whose tools have not answered yet."""
        self._restore: dict[int, Callable[[], None]] = {}

    def before(self, event: Any) -> None:
        if handler := _BEFORE.get(type(event)):
            handler(self, event)

    def after(self, event: Any) -> None:
        _AFTER[type(event)](self, event)

    def restore(self) -> None:
        """Leave each agent and Swarm as the test found it, for those that outlive the test."""
        for put_back in self._restore.values():
            put_back()

    def _keep_agent(self, event: Any) -> None:
        agent = event.agent
        if self.offline.strict and id(agent) not in self._restore:
            messages, state = copy.deepcopy(agent.messages), type(agent.state)(agent.state.get())

            def put_back() -> None:
                agent.messages[:], agent.state = messages, state

            self._restore[id(agent)] = put_back

    def _keep_swarm(self, event: Any) -> None:
        shared = getattr(event.source, "shared_context", None)
        if self.offline.strict and shared and id(shared) not in self._restore:
            context = copy.deepcopy(shared.context)
            self._restore[id(shared)] = lambda: setattr(shared, "context", context)

    def _node(self, event: Any) -> None:
        self.offline.trace.path.append(event.node_id)
        if node := getattr(event.source, "nodes", {}).get(event.node_id):
            self.offline._names.nodes[node.executor] = event.node_id

    def _calling(self, event: Any) -> None:
        caller.set(event.agent)

    def _called(self, event: Any) -> None:
        caller.set(None)

    def _tool_starts(self, event: Any) -> None:
        offline, name, real = self.offline, event.tool_use["name"], event.selected_tool
        _outer_tools.set((*_outer_tools.get(), running_tool.get()))
        running_tool.set(name)
        step = next(iter(self.steps.get(self._key(event), ())), None)
        whole = WholeTool(step.stub) if step and step.stub else offline._stubs.get(name)
        if not whole and real and offline._auto is not None:
            is_wiring = name == HANDOFF or real.tool_type in ("agent", "structured_output")
            whole = (
                None
                if is_wiring or name in offline._auto
                else WholeTool(Stub(auto.result_for(name)))
            )
        if whole and real:
            event.selected_tool = stand_in(real, whole)

    def _tool_ends(self, event: Any) -> None:
        if outer := _outer_tools.get():
            running_tool.set(outer[-1])
            _outer_tools.set(outer[:-1])
        if getattr(event, "retry", False):
            return
        offline, key, name = self.offline, self._key(event), event.tool_use["name"]
        step = self.steps[key].popleft() if self.steps.get(key) else None
        offline.trace._observe(event, key[0])
        failed = event.result.get("status") == "error"
        if step and step.must_fail and not failed:
            offline._report(ToolFailed(f"{key[0]}: {name} was meant to fail, and did not"))
        elif failed and offline.strict and not self._is_meant(event, step):
            said = " ".join(texts_of(event.result["content"]))[:300]
            hint = "If that is meant, write call(...).fails()"
            offline._report(ToolFailed(f"{key[0]}: {name} failed: {said!r}. {hint}"))

    def _is_meant(self, event: Any, step: ToolCall | None) -> bool:
        """A hook's refusal is the application at work, and a sweep expects failures."""
        offline, whole = self.offline, self.offline._stubs.get(event.tool_use["name"])
        if event.cancel_message or offline._injection or (whole and whole.stub.error):
            return True
        if not step:  # A recorded model's mistakes are a part of the recording.
            return offline._others is not None
        stub = step.stub
        gives_error = stub and (
            stub.error or (isinstance(stub.value, dict) and "status" in stub.value)
        )
        return bool(step.must_fail or not step.must_be_offered or gives_error)

    def _key(self, event: Any) -> tuple[str, str]:
        name = self.offline._names.latest.get(event.agent, event.agent.name)
        return name, event.tool_use["toolUseId"]


_BEFORE: dict[type, Callable[[Watcher, Any], None]] = {
    hooks.BeforeInvocationEvent: Watcher._keep_agent,
    hooks.AfterModelCallEvent: Watcher._called,
    sdk.BeforeMultiAgentInvocationEvent: Watcher._keep_swarm,
    sdk.BeforeNodeCallEvent: Watcher._node,
}
_AFTER: dict[type, Callable[[Watcher, Any], None]] = {
    hooks.BeforeModelCallEvent: Watcher._calling,
    hooks.BeforeToolCallEvent: Watcher._tool_starts,
    hooks.AfterToolCallEvent: Watcher._tool_ends,
}
WATCHED_AFTER = frozenset(_AFTER)
