"""Takes one message at a time: checks it, has the team work on it, and stores what came of it."""

import asyncio
import hashlib
import json
import re
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from strands.interrupt import Interrupt
from strands.storage import InMemoryStorage, LocalFileStorage, S3Storage, Storage
from strands.types.agent import Limits

from ..approval import CANCEL, call_in, changes_in, is_yes
from ..cast import ModelFor
from ..outcomes import (
    MAX_CHARACTERS,
    BadMessage,
    Call,
    Event,
    Message,
    NothingWaits,
    NotYours,
    Refused,
    Reply,
    Waiting,
)
from ..roles import Role, names_of
from ..rules import Ledger, Rule
from ..rules.hide import hidden
from ..snapshots import plain
from .effects import is_same, story_of, without
from .progress import Progress
from .record import Outcome, Pause, Record
from .s3 import S3File
from .store import File, LocalFile
from .work import Setup, Wiring, Work

NOT_TAKEN = "Your message was not taken, as the team waits for a person. Answer that first."
GIVEN_UP = "The work that waited for a person has been given up."
_LISTS = "made", "not_made", "unknown"

_running: set[asyncio.Task[Any]] = set()  # The event loop does not keep a task alive.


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
        return await self._outcome(message, user, message_id, None)

    async def stream(
        self, message: Message, *, user: str | None = None, message_id: str | None = None
    ) -> AsyncGenerator[Event, None]:
        """As `send`, with events as the work goes on. The last is `done`, and has the outcome.

        The work does not wait for the reader. To close the stream early cancels the message.
        """
        _check(message)
        progress = Progress()
        work = asyncio.create_task(self._outcome(message, user, message_id, progress))
        _running.add(work)
        work.add_done_callback(_running.discard)
        try:
            async for event in progress.until(work):
                yield event
        finally:
            if work.cancel():
                await asyncio.wait([work])
        outcome = work.result()
        for piece in progress.rest_of(outcome) if isinstance(outcome, Reply) else ():
            yield piece
        yield Event("done", outcome=outcome)

    async def unknown(self) -> list[Call]:
        """The effects that were cut off, and have not been settled."""
        async with (file := file_of(self._storage, self._name)).locked():
            record = await file.load(self._setup.effects)
        return [effect.call for effect in record.effects if not effect.content]

    async def settle(self, call: Call, *, made: bool, result: str = "Done.") -> None:
        """Records what a person has found out about an unknown effect. It is for the app's
        operator: never put it on a server.

        Args:
            call: One of a reply's `unknown`, or of `unknown()`.
            made: If not, it may be tried again.
            result: What the tool would have given, if it was made.
        """
        if not isinstance(made, bool):
            raise TypeError("Give made=True or made=False.")
        async with (file := file_of(self._storage, self._name)).locked():
            record = await file.load(self._setup.effects)
            found = (e for e in record.effects if not e.content and is_same(e, call))
            if not (effect := next(found, None)):
                raise ValueError(f"{call} is not among this conversation's unknown effects.")
            if made:
                content = hidden(self._setup.rules, [{"text": result or "Done."}])
                effect.content, effect.is_told = content, False
            else:
                record.effects = without(record.effects, effect)
            record.ledger.append({"settled": plain(call), "made": made})
            await file.save(record)

    async def _outcome(
        self, message: Message, user: str | None, message_id: str | None, progress: Progress | None
    ) -> Reply | Waiting:
        file = file_of(self._storage, self._name)
        async with file.locked(message_id):
            record = await file.load(self._setup.effects)
            digest = hashlib.sha256(json.dumps([user, plain(message)]).encode()).hexdigest()
            if message_id in record.outcomes:
                outcome = _recalled(record.outcomes[message_id], digest)
            elif isinstance(message, str) and (waiting := _in_the_way(record, user)):
                outcome = waiting  # It is not stored, so the message can be sent again later.
            else:
                outcome = await self._take(message, user, record, file, progress)
                if message_id is not None:
                    record.outcomes[message_id] = _stored(outcome, digest)
                await file.save(record)
        vars(outcome).update({name: list(getattr(outcome, name)) for name in _LISTS})
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    async def _take(
        self,
        message: Message,
        user: str | None,
        record: Record,
        file: File,
        progress: Progress | None,
    ) -> Reply | Waiting | Refused:
        ledger = self._ledger or Ledger()
        if not self._ledger:
            ledger.recall(record.ledger)
        record.users = record.users or [user]

        async def work(on: Record, said: str) -> Reply | Waiting | Refused:
            try:
                return await Work(
                    self._setup, on, said, ledger, lambda: file.save(record), progress
                ).outcome()
            except Exception as error:
                for effect in (effect for effect in record.effects if not effect.is_told):
                    error.add_note(story_of(effect))
                raise

        if isinstance(message, str):
            _give_up_the_pause(record)
            return await work(record, message)
        pause = self._answered(message, user, record, ledger)
        if CANCEL in pause.answers.values():
            return _give_up_the_pause(record)
        if unanswered := _unanswered(pause):
            record.pause, record.ledger = pause, plain(ledger.entries)
            return Waiting(unanswered)
        # Until there is an outcome, what is stored goes on waiting for these answers.
        assert record.pause
        record.pause.has_failed = True
        await file.save(record)
        answered = record.model_copy(update={"pause": pause})
        outcome = await work(answered, pause.said)
        vars(record).update(vars(answered))
        return outcome

    def _answered(self, message: Any, user: str | None, record: Record, ledger: Ledger) -> Pause:
        """The pause, with these answers."""
        asked = {one.id: one for one in _unanswered(record.pause)} if record.pause else {}
        given = {(a := part["interruptResponse"])["interruptId"]: a["response"] for part in message}
        for name, answer in given.items():
            if name not in asked:
                raise NothingWaits(f"Nothing waits for an answer to {name!r}.")
            gives_up = answer == CANCEL and user == record.users[0]
            if not (gives_up or self._may_answer(user, record.users[0], asked[name])):
                raise NotYours("You may not give this approval.")
        assert record.pause
        for name, answer in given.items():
            if call := call_in(asked[name]):
                changes = changes_in(answer)
                approval = {"tool": call.tool, "arguments": call.arguments | changes, "by": user}
                ledger.note(approval=approval | {"approved": is_yes(answer)}, changes=changes)
        return record.pause.model_copy(update={"answers": record.pause.answers | plain(given)})

    def _may_answer(self, user: str | None, owner: str | None, interrupt: Interrupt) -> bool:
        """If several roles have the tool, the approver of each must allow it."""
        call = call_in(interrupt)
        asking = (r for r in self._setup.roles if call and call.tool in r.ask_first)
        approvers = [role.approver for role in asking if role.approver]
        return all(approver(user) for approver in approvers) if approvers else user == owner


def file_of(storage: Storage, name: str) -> File:
    if isinstance(storage, LocalFileStorage):
        return LocalFile(storage, name)
    return S3File(storage, name) if isinstance(storage, S3Storage) else File(storage, name)


def _in_the_way(record: Record, user: str | None) -> Waiting | None:
    """What keeps a new message from being taken."""
    if record.users and user != record.users[0]:
        raise NotYours("This conversation is another user's.")
    if record.pause and not record.pause.has_failed:
        return Waiting(_unanswered(record.pause), NOT_TAKEN, is_taken=False)
    return None


def _give_up_the_pause(record: Record) -> Reply:
    """No agent will remember the effects that the paused work had made."""
    untold = [effect for effect in record.effects if not effect.is_told]
    for effect in untold:
        effect.is_loose = True
    record.pause = None
    reply = Reply("\n".join([GIVEN_UP, *map(story_of, untold)]))
    reply.made = [effect.call for effect in untold if effect.content]
    reply.unknown = [effect.call for effect in untold if not effect.content]
    return reply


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
