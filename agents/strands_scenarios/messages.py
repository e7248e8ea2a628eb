"""How a team takes a message, waits for a person, and goes on later, even in another process."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python
from strands import Agent, Snapshot, ToolContext
from strands.agent import AgentResult
from strands.interrupt import Interrupt
from strands.multiagent import Swarm
from strands.multiagent.base import MultiAgentResult
from strands.multiagent.graph import Graph
from strands.session import SnapshotSessionManager
from strands.storage import Storage
from strands.types.exceptions import ConcurrencyException
from strands.types.interrupt import InterruptResponseContent
from strands.types.session import decode_bytes_values, encode_bytes_values

from .rules import Guard

Json = dict[str, Any]
Message = str | list[InterruptResponseContent]
"""What the user says, or a person's answers to interrupts."""
Outcome = str | AgentResult | MultiAgentResult
"""The reply, or a result whose `interrupts` wait for a person."""
Send = Callable[[Message], Awaitable[Outcome]]

NOTES = "notes.json"


class StillWaiting(TypeError):  # A TypeError is what an Agent raises for this.
    """A new message came while the team waits for a person's answer."""

    def __init__(self, why: str, interrupts: Sequence[Interrupt]) -> None:
        super().__init__(why)
        self.interrupts = list(interrupts)


class NothingWaits(KeyError):  # And a KeyError for this.
    """An answer came to a question that is not open."""


def answers(responses: dict[str, Any]) -> list[InterruptResponseContent]:
    """The message that answers interrupts, from each one's id and response."""
    return [{"interruptResponse": {"interruptId": i, "response": r}} for i, r in responses.items()]


def as_send(
    answer: Callable[[Message, Json], Awaitable[Outcome]], guard: Guard, storage: Storage | None
) -> Send:
    """Gives `answer` one message at a time, under the rules, and with the notes that it left."""
    notes: Json = {}
    is_busy = False

    async def send(message: Message) -> Outcome:
        nonlocal is_busy
        if is_busy:
            raise ConcurrencyException("The team is still at work on an earlier message.")
        is_busy = True
        try:
            if storage and not notes and (saved := await storage.read(NOTES)):
                notes.update(json.loads(saved))
                guard.ledger.recall(notes["ledger"])
            _check(message, [Interrupt(**waiting) for waiting in notes.get("waiting", ())])
            notes.update(waiting=[], ledger=guard.ledger.entries)
            with guard.turn(message):
                outcome = await answer(message, notes)
            notes["waiting"] = _plain(getattr(outcome, "interrupts", []))
            return outcome
        finally:
            if storage and notes:
                await storage.write(NOTES, json.dumps(notes, default=str).encode())
            is_busy = False

    return send


def _check(message: Message, waiting: Sequence[Interrupt]) -> None:
    if isinstance(message, str) and waiting:
        raise StillWaiting("The team waits for a person. Answer its interrupts first.", waiting)
    for part in () if isinstance(message, str) else message:
        answer = part.get("interruptResponse")
        if answer and answer["interruptId"] not in (interrupt.id for interrupt in waiting):
            raise NothingWaits(f"Nothing waits for an answer to {answer['interruptId']!r}.")
        if waiting and (not answer or answer["response"] is None):
            raise StillWaiting("The team waits for a person. Give each a response.", waiting)


class _Session(SnapshotSessionManager):
    def initialize(self, agent: Any, **kwargs: Any) -> None:
        prompt = agent.system_prompt
        super().initialize(agent, **kwargs)
        agent.system_prompt = prompt  # The SDK brings back the old one, and would undo an edit.


def session(storage: Storage | None, name: str = "lead") -> SnapshotSessionManager | None:
    """For an agent whose messages must outlast the process."""
    return _Session(name, storage=storage) if storage else None


@dataclass(frozen=True)
class Paused:
    """Work that waits for a person, and all that it needs to go on."""

    interrupts: Sequence[Interrupt]
    saved: Json


async def relay(
    context: ToolContext,
    brief: str,
    work: Callable[[Message, Json | None], Awaitable[str | Paused]],
) -> str:
    """Does `work` in a tool, and passes its interrupts up to the agent that called the tool.

    Once they are answered the SDK calls the tool again, from the top. So paused work is kept in
    that agent's state, which its session saves.
    """
    state, key = context.agent.state, f"paused {context.tool_use['toolUseId']}"
    if kept := state.get(key):
        outcome: str | Paused = Paused([Interrupt(**i) for i in kept["interrupts"]], kept["saved"])
    else:
        outcome = await work(brief, None)
    while isinstance(outcome, Paused):
        state.set(key, _plain(outcome))
        said = {i.id: context.interrupt(i.id, i.reason) for i in outcome.interrupts}
        state.delete(key)
        outcome = await work(answers(said), outcome.saved)
    return outcome


def snapshot(worker: Agent | Graph | Swarm) -> Json:
    if isinstance(worker, Agent):
        return dict(_plain(worker.take_snapshot(preset="session").to_dict()))
    # A Graph's own state lacks its nodes' structured output, and what they remember.
    for done in (node.result for node in worker.state.results.values()):
        if isinstance(done, AgentResult) and done.structured_output:
            done.message = {"role": "assistant", "content": [{"text": str(done)}]}
    agents = {name: snapshot(agent) for name, agent in _agents_of(worker).items()}
    return {"state": _plain(worker.serialize_state()), "agents": agents}


def restore(worker: Agent | Graph | Swarm, saved: Json | None) -> None:
    """Puts a fresh one in the state of a `snapshot`, if there is one."""
    if saved and isinstance(worker, Agent):
        worker.load_snapshot(Snapshot.from_dict(decode_bytes_values(saved)))
    elif saved and not isinstance(worker, Agent):
        worker.deserialize_state(decode_bytes_values(saved["state"]))
        for name, agent in _agents_of(worker).items():
            restore(agent, saved["agents"].get(name))


def _agents_of(team: Graph | Swarm) -> dict[str, Agent]:
    executors = {name: node.executor for name, node in team.nodes.items()}
    return {name: agent for name, agent in executors.items() if isinstance(agent, Agent)}


def _plain(value: Any) -> Any:
    return to_jsonable_python(encode_bytes_values(value), fallback=str)
