"""Converts a conversation from storage format 2, which was one file with snapshots of teams.

Unfinished work in that format has no journal. The work starts again, and its side effects and
approvals are matched by their arguments, as they are after a change of code.
"""

from collections.abc import Collection
from itertools import groupby

from pydantic import BaseModel, Field
from strands.interrupt import Interrupt

from ...approval import call_in
from ...outcomes import Call, Json
from ...rules.ledger import Ledger, entries_of
from ..encoding import digest
from ..entries import Answer, CallStatus, Entry, Opened, Question, Received, RecordedCall
from . import record as new
from .record import Outcome, PastTurn, Receipt


class Pause(BaseModel, defer_build=True):
    said: str
    interrupts: list[Interrupt]
    answers: Json = Field(default_factory=dict)
    team: Json | None = None


class Effect(BaseModel, defer_build=True):
    tool: str
    arguments: Json
    said: str
    content: list[Json] | None = None
    """None if its outcome is unknown."""
    is_told: bool = False
    is_in_the_ledger: bool = False


class Record(BaseModel, defer_build=True):
    name: str
    users: list[str | None] = Field(default_factory=list)
    turns: list[PastTurn] = Field(default_factory=list)
    forgotten: int = 0
    agent: Json | None = None
    pause: Pause | None = None
    ledger: list[Json] = Field(default_factory=list)
    effects: list[Effect] = Field(default_factory=list)
    outcomes: dict[str, Outcome] = Field(default_factory=dict)


def migrated(old: Record, effect_tools: Collection[str]) -> new.Record:
    record = new.Record(name=old.name, users=old.users)
    turns = old.turns or _turns_in(old.agent)
    record.turns.recent = [turn.model_dump() for turn in turns]
    record.memory = new.Memory(lead=old.agent, forgotten=old.forgotten)
    record.memory.lead_turns = len(turns) if old.agent else 0
    record.ledger.recent = list(old.ledger)
    for name, outcome in old.outcomes.items():
        _add_receipt(record, name, Receipt(outcomes={name: outcome}))
    steps = [
        (effect, _step(effect, digest(old.name, n)[:32])) for n, effect in enumerate(old.effects)
    ]
    if pause := old.pause:
        own = [step for effect, step in steps if effect.said == pause.said and not effect.is_told]
        steps = [(effect, step) for effect, step in steps if step not in own]
        record.migrated_journal = _journal(old, pause, own, record, effect_tools)
    finished = {entry["said"] for entry in old.ledger if "said" in entry}
    for said, group in groupby(sorted(steps, key=lambda p: p[0].said), lambda p: p[0].said):
        pairs = list(group)
        for effect, step in pairs:
            _keep(record, effect, step)
        if said not in finished or not all(effect.is_told for effect, _ in pairs):
            _keep_for_a_retry(record, said, [step for _, step in pairs])
    return record


def _step(effect: Effect, name: str) -> RecordedCall:
    return RecordedCall(
        key=f"/earlier-{name}",
        status=CallStatus.DONE if effect.content else CallStatus.UNKNOWN,
        tool=effect.tool,
        given=effect.arguments,
        content=effect.content,
        effect_id=name,
    )


def _keep(record: new.Record, effect: Effect, step: RecordedCall) -> None:
    if not effect.content:
        record.unknown.append(step)
    elif not effect.is_in_the_ledger:
        record.ledger.recent += entries_of(step.call)
    if not effect.is_told:
        record.unreported.append(step)
    step.is_from_a_closed_try = True


def _keep_for_a_retry(record: new.Record, said: str, steps: list[RecordedCall]) -> None:
    """Store a failed message under its digest, because format 2 did not keep its id."""
    user = next(iter(record.users), None)
    name = digest(user, said)
    start: list[Entry] = [Opened(id=name, content=said, user=user)]
    start.append(Received(message_id=name, digest=name))
    _add_receipt(record, name, Receipt(unfinished=[*start, *steps]))


def _add_receipt(record: new.Record, name: str, receipt: Receipt) -> None:
    record.receipt_of[name] = len(record.receipts.recent)
    record.receipts.recent.append(receipt.model_dump())


def _journal(
    old: Record, pause: Pause, steps: list[RecordedCall], record: new.Record, tools: Collection[str]
) -> list[Entry]:
    name, user = digest(old.name, pause.said, len(old.ledger)), next(iter(old.users), None)
    if pause.team:  # The ledger has the paused turn, which is about to be run again.
        start = max((n for n, entry in enumerate(old.ledger) if "said" in entry), default=0)
        record.ledger.recent = old.ledger[:start]
        steps = steps + _approved_calls(old.ledger[start:], steps, tools, name)
    entries: list[Entry] = [Opened(id=name, content=pause.said, user=user), *steps]
    for asked in pause.interrupts:
        question = Question(id=asked.id, key="/earlier", name=asked.name, reason=asked.reason)
        if call := call_in(asked):
            question.tool, question.asked = call.tool, call.arguments
        entries.append(question)
    entries += [Answer(id=i, response=said, by=None) for i, said in pause.answers.items()]
    return entries


def _approved_calls(
    entries: list[Json], known: list[RecordedCall], tools: Collection[str], name: str
) -> list[RecordedCall]:
    """Return the calls that format 2 didn't count as effects, as only `AskFirst` named their
    tool."""
    (ledger := Ledger()).recall(entries)
    effects = {*tools, *(approval.tool for approval in ledger.approvals)}
    missing = effects - {step.tool for step in known}
    calls = [call for call in ledger.this_turn if call.tool in missing]
    return [_step(_effect_of(call), digest(name, n)[:32]) for n, call in enumerate(calls)]


def _effect_of(call: Call) -> Effect:
    return Effect(
        tool=call.tool, arguments=call.arguments, said="", content=[{"text": call.result}]
    )


def _turns_in(agent: Json | None) -> list[PastTurn]:
    """Return the turns in an Agent's messages. A team of one Agent stored nothing else."""
    turns: list[PastTurn] = []
    for message in agent["own"]["data"]["messages"] if agent else ():
        text = "\n".join(block["text"] for block in message["content"] if "text" in block)
        if text and message["role"] == "user":
            turns.append(PastTurn(said=text))
        elif text and turns:
            turns[-1].reply = text
    return turns
