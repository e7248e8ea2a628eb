"""Tells a server what a message has come to. It runs nothing, and writes nothing."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ..approval import answers
from ..outcomes import Calls, NotYours, Refused, Reply, Waiting
from . import closing
from .approvers import check_who_answers, owners_of
from .entries import CallStatus
from .journal import Journal
from .messages import Incoming
from .setup import Setup
from .storage.archive import Archive
from .storage.files import Files


class StatusRequest(list[Any]):
    """A message that says nothing, and gets a `Status` in place of a reply.

    A server has only an app's `send` or `stream`, so this is how it reaches the conversation. It is
    an empty list, so that the app's own code takes it for a message and passes it on.
    """


class State(Enum):
    NOT_FOUND = auto()
    """There is no such message, or this user may not see it."""
    RUNNING = auto()
    WAITING = auto()
    UNFINISHED = auto()
    """It failed, was refused or was cut off. To send it again goes on from there."""
    FINISHED = auto()


@dataclass(frozen=True)
class Status:
    state: State
    outcome: Reply | Waiting | Calls | None = None
    """For a message that is unfinished, the calls so far."""


async def status_of(setup: Setup, files: Files, user: str | None, message_id: str | None) -> Status:
    """With no `message_id`, say only whether the conversation waits for this user."""
    status, may_be_running = await _stored_status(setup, files, user, message_id)
    if not may_be_running:
        return status
    if await files.is_in_use():
        return Status(State.RUNNING)
    status, _ = await _stored_status(setup, files, user, message_id)  # It may just have ended.
    return status


async def _stored_status(
    setup: Setup, files: Files, user: str | None, message_id: str | None
) -> tuple[Status, bool]:
    archive, not_found = Archive(files), Status(State.NOT_FOUND)
    journal = await archive.load_without_the_lock(setup.effects)
    owners, waiting = owners_of(archive, journal), journal.waiting()

    def may_see(sender: str | None) -> bool:
        return user in owners or (user is not None and user == sender)

    if message_id is None:
        if waiting and (user in owners or await _may_answer(setup, archive, journal, user)):
            return Status(State.WAITING, waiting), False
        return not_found, False
    if message_id not in journal.received:
        if not (receipt := await archive.receipt(message_id)):
            return not_found, owners in ([], [user])  # A message is stored with its first step.
        if stored := receipt.outcomes.get(message_id):
            if not may_see(stored.user):
                return not_found, False
            return _as_a_status(closing.recalled(stored, setup)), False
        journal, waiting = (
            Journal(enumerate(closing.reopened(archive, receipt.unfinished)), None),
            None,
        )
    if not may_see(journal.received[message_id].user):
        return not_found, False
    if waiting:
        return Status(State.WAITING, waiting), False
    return Status(State.UNFINISHED, _calls_in(journal)), True


def _as_a_status(outcome: Reply | Waiting | Refused) -> Status:
    if isinstance(outcome, Waiting):
        return Status(State.WAITING, outcome)
    return Status(State.FINISHED if isinstance(outcome, Reply) else State.UNFINISHED, outcome)


async def _may_answer(setup: Setup, archive: Archive, journal: Journal, user: str | None) -> bool:
    said = answers({question.id: "no" for question in journal.unanswered()})
    try:
        await check_who_answers(setup, archive, journal, Incoming(said, user, None, {}))
    except NotYours:
        return False
    return True


def _calls_in(journal: Journal) -> Calls:
    calls, effects = Calls(), journal.effects()
    calls.made = [step.call for step in effects if step.status == CallStatus.DONE]
    calls.unknown = [step.call for step in effects if step.status == CallStatus.UNKNOWN]
    calls.not_made = [
        step.call
        for step in journal.calls.values()
        if (step.status == CallStatus.BLOCKED and not step.is_a_repeat)
        or (step.status == CallStatus.FAILED and step.effect_id)
    ]
    return calls
