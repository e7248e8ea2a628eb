"""Takes one message at a time: checks it, has the team work on it, and stores what came of it."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from strands.interrupt import Interrupt
from strands.storage import InMemoryStorage, Storage
from strands.types.agent import Limits

from ..approval import changes_in, is_yes
from ..cast import ModelFor
from ..outcomes import BadMessage, Call, Message, NothingWaits, NotYours, Refused, Reply, Waiting
from ..roles import Role, names_of
from ..rules import Ledger, Rule
from ..snapshots import plain
from .effects import story_of
from .record import Outcome, Pause, Record
from .store import File, file_of
from .work import Setup, Wiring, Work

MAX_CHARACTERS = 1_000_000
NOT_TAKEN = "Your message was not taken, as the team waits for a person. Answer that first."
_LISTS = "made", "not_made", "unknown"


class Conversation:
    """A user's conversation with a team. Nothing but `storage` is kept between messages.

    Args:
        wiring: A function that builds an Agent, a Swarm or a Graph. It is given a `Cast`.
        roles: Those that the wiring names, if it names any.
        model_for: Gives a role its model.
        name: Any text. A conversation of that name in the same `storage` is this one.
        instructions: A prompt for each role that answers the user.
        rules: They hold for all the agents.
        effects: The tools that change something. One that waits for a person counts too.
        storage: One of the SDK's. By default the conversation lasts as long as this object.
        ledger: One to use in place of the conversation's own.
        limits: The SDK's, for all the work on one message.
    """

    def __init__(
        self,
        wiring: Wiring,
        roles: Sequence[Role] = (),
        model_for: ModelFor | None = None,
        *,
        name: str = "main",
        instructions: str = "",
        rules: Sequence[Rule] = (),
        effects: Any = (),
        storage: Storage | None = None,
        ledger: Ledger | None = None,
        limits: Limits | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise BadMessage("Give the conversation a name, as text.")
        tools = {*names_of(effects), *(tool for role in roles for tool in role.ask_first)}
        self._setup = Setup(wiring, model_for, roles, instructions.strip(), rules, tools, limits)
        self._name, self._storage, self._ledger = name, storage or InMemoryStorage(), ledger

    async def send(
        self, message: Message, *, user: str | None = None, message_id: str | None = None
    ) -> Reply | Waiting:
        """Gives the reply, or `Waiting` with the interrupts that a later message answers.

        Args:
            message: What the user says, or `answers(...)`.
            user: Who is speaking. The conversation belongs to its first user.
            message_id: Your id for this message. A repeat gets the stored outcome.
        """
        _check(message)
        file = file_of(self._storage, self._name)
        async with file.locked():
            record = await file.load(self._setup.effects)
            digest = hashlib.sha256(json.dumps([user, plain(message)]).encode()).hexdigest()
            if message_id in record.outcomes:
                outcome = _recalled(record.outcomes[message_id], digest)
            else:
                outcome = await self._take(message, user, record, file)
                if message_id is not None:
                    record.outcomes[message_id] = _stored(outcome, digest)
                await file.save(record)
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    async def _take(
        self, message: Message, user: str | None, record: Record, file: File
    ) -> Reply | Waiting | Refused:
        ledger = self._ledger or Ledger()
        if not self._ledger:
            ledger.recall(record.ledger)
        record.users = record.users or [user]
        if isinstance(message, str):
            if user != record.users[0]:
                raise NotYours("This conversation is another user's.")
            if record.pause:
                return Waiting(_unanswered(record.pause), NOT_TAKEN)
            return await self._work(record, record, message, ledger, file)
        pause = self._answered(message, user, record, ledger)
        if unanswered := _unanswered(pause):
            record.pause, record.ledger = pause, plain(ledger.entries)
            return Waiting(unanswered)
        # Until there is an outcome, what is stored goes on waiting for these answers.
        answered = record.model_copy(update={"pause": pause})
        outcome = await self._work(answered, record, pause.said, ledger, file)
        vars(record).update(vars(answered))
        return outcome

    async def _work(
        self, record: Record, stored: Record, said: str, ledger: Ledger, file: File
    ) -> Reply | Waiting | Refused:
        try:
            return await Work(
                self._setup, record, said, ledger, lambda: file.save(stored)
            ).outcome()
        except Exception as error:
            for effect in (effect for effect in record.effects if not effect.is_told):
                error.add_note(story_of(effect))
            raise

    def _answered(self, message: Any, user: str | None, record: Record, ledger: Ledger) -> Pause:
        """The pause, with these answers."""
        asked = {one.id: one for one in _unanswered(record.pause)} if record.pause else {}
        given = {(a := part["interruptResponse"])["interruptId"]: a["response"] for part in message}
        for name in given:
            if name not in asked:
                raise NothingWaits(f"Nothing waits for an answer to {name!r}.")
            if not self._may_answer(user, record.users[0], asked[name]):
                raise NotYours("You may not give this approval.")
        assert record.pause
        for name, answer in given.items():
            if call := _call_in(asked[name]):
                changes = changes_in(answer)
                approval = {"tool": call.tool, "arguments": call.arguments | changes, "by": user}
                ledger.note(approval=approval | {"approved": is_yes(answer)}, changes=changes)
        return record.pause.model_copy(update={"answers": record.pause.answers | plain(given)})

    def _may_answer(self, user: str | None, owner: str | None, interrupt: Interrupt) -> bool:
        """If several roles have the tool, the approver of each must allow it."""
        call = _call_in(interrupt)
        asking = (r for r in self._setup.roles if call and call.tool in r.ask_first)
        approvers = [role.approver for role in asking if role.approver]
        return all(approver(user) for approver in approvers) if approvers else user == owner


def _call_in(interrupt: Interrupt) -> Call | None:
    """None unless the interrupt is an approval's."""
    match interrupt.reason:
        case {"tool": str(tool), "arguments": dict(arguments)}:
            return Call(tool, arguments)
    return None


def _unanswered(pause: Pause) -> list[Interrupt]:
    return [one for one in pause.interrupts if one.id not in pause.answers]


def _stored(outcome: Reply | Waiting | Refused, digest: str) -> Outcome:
    return Outcome(
        digest=digest,
        text=outcome.note if isinstance(outcome, Waiting) else str(outcome),
        is_refused=isinstance(outcome, Refused),
        interrupts=list(getattr(outcome, "interrupts", ())),
        calls={name: plain(getattr(outcome, name)) for name in _LISTS},
    )


def _recalled(stored: Outcome, digest: str) -> Reply | Waiting | Refused:
    if stored.digest != digest:
        raise BadMessage("That id was used for another message. Give this one its own.")
    outcome: Reply | Waiting | Refused
    if stored.interrupts:
        outcome = Waiting(stored.interrupts, stored.text)
    else:
        outcome = Refused(stored.text) if stored.is_refused else Reply(stored.text)
    vars(outcome).update(stored.calls)
    return outcome


def _check(message: Any) -> None:
    def is_an_answer(part: Any) -> bool:
        match part:
            case {"interruptResponse": {"interruptId": str(), "response": response}}:
                return response is not None and len(part) == 1
        return False

    if not isinstance(message, str):
        if not (isinstance(message, list) and message and all(map(is_an_answer, message))):
            raise BadMessage("A message is text, or a list of interrupt responses.")
    elif len(message) > MAX_CHARACTERS:
        raise BadMessage(f"A message has {MAX_CHARACTERS:,} characters at most.")
    elif not message.strip() or re.search("[\ud800-\udfff]", message):
        raise BadMessage("The message is empty, or is not valid Unicode.")
