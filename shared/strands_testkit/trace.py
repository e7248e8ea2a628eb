"""The record of a run: every request, reply and tool call, by agent."""

import json
import threading
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from strands.hooks import AfterToolCallEvent, BeforeNodeCallEvent, HookRegistry
from strands.models.model import Model

from . import causality
from .assertions import Assertions
from .calls import Link, ModelCall
from .model import KitModel, ask
from .reply import Reply
from .request import Json, Request, ToolUse, digest, texts_of, to_json
from .snapshot import render


class Trace(Assertions):
    """Records the models that it wraps. `str(trace)` is a stable form for snapshots."""

    def __init__(self) -> None:
        self.path: list[str] = []
        self._calls: list[ModelCall] = []
        self._values: dict[str, Json] = {}
        self._links: dict[tuple[object, str], Link] = {}
        self._written: set[tuple[str, int]] = set()
        self._waiting: dict[tuple[str, str], deque[ToolUse]] = defaultdict(deque)
        self._lock = threading.Lock()

    def wrap(self, agent: str, model: Model) -> Model:
        """A model that answers as `model` does, and is recorded here under the name `agent`."""
        return _TracedModel(self, agent, model)

    @property
    def calls(self) -> list[ModelCall]:
        """Every model call, each after those that it waited for."""
        return sorted(self._calls, key=lambda call: (call.depth, call.place))

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        """Without the fixture, give the trace to a Swarm or Graph as a hook to record its path."""
        registry.add_callback(BeforeNodeCallEvent, self._observe)
        registry.add_callback(AfterToolCallEvent, self._observe)

    def __str__(self) -> str:
        return render(self.calls)

    def _observe(self, event: object, agent: str | None = None) -> None:
        if isinstance(event, BeforeNodeCallEvent):
            self.path.append(event.node_id)
        elif isinstance(event, AfterToolCallEvent):
            with self._lock:
                if use := self._answer(agent or event.agent.name, event.result):
                    use.arguments = _copy(event.tool_use["input"])  # A hook may have changed them.

    def _answer(self, agent: str, result: Mapping[str, Any]) -> ToolUse | None:
        if not (waiting := self._waiting.get((agent, result["toolUseId"]))):
            return None
        waiting[0].answer(result)
        return waiting.popleft()

    def _link(self, agent: str, before: Link | None, value: Json) -> Link:
        key = digest(value)
        if (link := self._links.get((before or agent, key))) is None:
            if key not in self._values:
                self._values[key] = _copy(value)
            own = value.get("role") == "assistant" and _words(agent, value) in self._written
            link = self._links[before or agent, key] = Link(before, self._values[key], own)
        return link

    def _start(self, agent: str, request: Request) -> ModelCall:
        with self._lock:
            setup = {"system_prompt": request.system_prompt, "tools": list(request.tool_specs)}
            link, previous = self._link(agent, None, setup), None
            for message in request.messages:
                previous = link.answered or previous
                link = self._link(agent, link, message)
            depth, place = causality.advance() or (len(self._calls) + 1, ())
            call = ModelCall(agent, link, request.tool_choice, previous, depth, place)
            self._calls.append(call)
            for added in call.links(since=previous):
                for block in added.value.get("content", ()):
                    if "toolResult" in block:
                        self._answer(agent, block["toolResult"])
            return call

    def _finish(self, call: ModelCall, reply: Reply) -> None:
        with self._lock:
            call.reply, call.last.answered = reply, call
            self._written.add(_words(call.agent, {"content": reply.content}))
            for block in reply.tool_uses:
                call.tool_uses.append(use := ToolUse(block["name"], _copy(block["input"])))
                self._waiting[call.agent, block["toolUseId"]].append(use)


def _copy(value: Json) -> Any:
    """A copy that later changes cannot reach. Attachments are kept as they are."""
    try:
        return json.loads(json.dumps(value))
    except TypeError:
        return value if "content" in value else json.loads(to_json(value))


def _words(agent: str, message: Json) -> tuple[str, int]:
    return agent, hash("".join(texts_of(message["content"])).strip())


class _TracedModel(KitModel):
    def __init__(self, trace: Trace, agent: str, model: Model) -> None:
        super().__init__(model.get_config())
        self._trace, self._agent, self._model = trace, agent, model

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        call = self._trace._start(self._agent, request)
        try:
            reply = await ask(self._model, request, **options)
        except BaseException as error:
            call.error = error
            raise
        self._trace._finish(call, reply)
        return reply
