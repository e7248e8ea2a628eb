"""Make one fault happen in a run, at the model's boundary, and name what came of it."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any, Literal

from strands.models.model import Model

from .faults import Fault, conversation_of
from .model import KitModel, ask, exception_for
from .reply import Reply, tool_use
from .request import Json, Request, tokens_in
from .steps import outage, throttle
from .trace import Trace

Outcome = Literal["correct", "reported", "silent", "harmful", "runaway"]

_UNREACHABLE = "unreachable_"
_FIRST_RETRY_SECONDS = 4


@dataclass(frozen=True)
class FaultRun:
    """What came of one fault."""

    fault: str
    at: int
    agent: str
    outcome: Outcome
    trace: Trace


def outcome_of(*, harmed: bool, capped: bool, completed: bool, correct: bool) -> Outcome:
    if harmed:
        return "harmful"
    if capped:
        return "runaway"
    if not completed:
        return "reported"
    return "correct" if correct else "silent"


class SkippingLoop(asyncio.SelectorEventLoop):
    """An event loop on which the SDK's wait after an injected throttle takes no real time."""

    skipped = 0.0

    def time(self) -> float:
        return super().time() + self.skipped

    def skip(self) -> None:
        self.skipped += _FIRST_RETRY_SECONDS


class Injection:
    """One run's worth of one fault."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        self.turns = 0

    @property
    def happened(self) -> bool:
        return self.turns >= self.fault.turn

    def wrap(self, agent: str, model: Model, trace: Trace) -> Model:
        """`model`, recorded in `trace`, and faulty if `agent` is the one to fail."""
        if agent != self.fault.agent:
            return trace.wrap(agent, model)
        return _BrokenTool(trace.wrap(agent, _FaultyModel(self, model)))


class _FaultyModel(KitModel):
    def __init__(self, injection: Injection, model: Model) -> None:
        super().__init__(model.get_config())
        self._injection, self._model = injection, model

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        injection, fault = self._injection, self._injection.fault
        here = conversation_of(request) == fault.conversation
        injection.turns += here
        if injection.happened and fault.kind == "dead-specialist":
            raise exception_for(outage())
        lasting = injection.happened and fault.kind == "endless-repeat"
        if not (here and (lasting or injection.turns == fault.turn)):
            return await ask(self._model, request, **options)
        if fault.kind == "throttling":
            if isinstance(loop := asyncio.get_running_loop(), SkippingLoop):
                loop.call_soon(loop.skip)
            raise exception_for(throttle())

        content = list(fault.content)
        prefix = _UNREACHABLE if fault.kind == "tool-error" else "fault_"
        for index, block in enumerate(content):
            if use := block.get("toolUse"):
                identifier = f"{prefix}{injection.turns}_{index}"
                content[index] = tool_use(identifier, use["name"], use["input"])
                prefix = "fault_"
        stop_reason = "tool_use" if any("toolUse" in block for block in content) else "end_turn"
        return Reply(content, stop_reason, request.tokens, tokens_in(content))


class _BrokenTool(KitModel):
    """Fails a tool with no hold on the agent: the SDK gets a name that it cannot run, and the
    model and the trace get the real name and a plain error."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.get_config())
        self._model = model

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        messages = [{**m, "content": list(map(_restore, m["content"]))} for m in request.messages]
        reply = await ask(self._model, replace(request, messages=messages), **options)
        return replace(reply, content=list(map(_misdirect, reply.content)))


def _broken(block: Json, kind: str) -> bool:
    return bool(block.get(kind, {}).get("toolUseId", "").startswith(_UNREACHABLE))


def _misdirect(block: Json) -> Json:
    if not _broken(block, "toolUse"):
        return block
    return {"toolUse": {**block["toolUse"], "name": _UNREACHABLE + block["toolUse"]["name"]}}


def _restore(block: Json) -> Json:
    if _broken(block, "toolUse"):
        use = block["toolUse"]
        return {"toolUse": {**use, "name": use["name"].removeprefix(_UNREACHABLE)}}
    if _broken(block, "toolResult"):
        error = [{"text": "Error: the tool did not answer."}]
        return {"toolResult": {**block["toolResult"], "content": error}}
    return block
