"""Tells a server what a message has come to. It changes nothing."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ..outcomes import Calls, Refused, Reply, Waiting
from . import closing
from .approvers import approvers_of, may_answer, owners_of
from .entries import CallStatus
from .journal import Journal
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
    STARTING = auto()
    """It is not stored, but a message is at work. One is stored only with its first step."""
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
    if_in_use: State | None = None
    """What the state is instead if a message has the lock, which the files cannot show."""


async def status_of(setup: Setup, files: Files, user: str | None, message_id: str | None) -> Status:
    """With no `message_id`, say only whether the conversation waits for this user."""
    status = await _stored_status(setup, files, user, message_id)
    if not status.if_in_use:
        return status
    if await files.is_in_use():
        return Status(status.if_in_use)
    return await _stored_status(setup, files, user, message_id)  # It may just have ended.


async def _stored_status(
    setup: Setup, files: Files, user: str | None, message_id: str | None
) -> Status:
    archive = Archive(files)
    journal = await archive.load_without_the_lock(setup.effects)
    owners = owners_of(archive, journal)
    if message_id is None:
        return await _what_waits_for(user, setup, archive, journal)
    if message_id in journal.received:
        sender, status = journal.received[message_id].user, _of_an_open_message(journal)
    elif not (receipt := await archive.receipt(message_id)):
        return Status(State.NOT_FOUND, if_in_use=State.STARTING if owners in ([], [user]) else None)
    elif stored := receipt.outcomes.get(message_id):
        sender, status = stored.user, _as_a_status(closing.recalled(stored, setup))
    else:  # A later message has closed it.
        closed = Journal(enumerate(closing.reopened(archive, receipt.unfinished)), None)
        sender = closed.received[message_id].user
        status = Status(State.UNFINISHED, _calls_in(closed))
    may_see = user in owners or (user is not None and user == sender)
    return status if may_see else Status(State.NOT_FOUND)


def _of_an_open_message(journal: Journal) -> Status:
    if waiting := journal.waiting():
        return Status(State.WAITING, waiting)
    if_in_use = None if journal.has_stopped else State.RUNNING
    return Status(State.UNFINISHED, _calls_in(journal), if_in_use)


async def _what_waits_for(
    user: str | None, setup: Setup, archive: Archive, journal: Journal
) -> Status:
    """The conversation's user sees all the open questions, and an approver sees their own."""
    waiting = journal.waiting()
    if waiting and user not in owners_of(archive, journal):
        approvers = await approvers_of(setup, archive, journal.unanswered(), {})
        asked = waiting.interrupts
        waiting = Waiting(
            [i for i in asked if may_answer(user, approvers[i.id], is_the_owner=False)]
        )
    if waiting and waiting.interrupts:
        return Status(State.WAITING, waiting)
    return Status(State.NOT_FOUND)


def _as_a_status(outcome: Reply | Waiting | Refused) -> Status:
    if isinstance(outcome, Waiting):
        return Status(State.WAITING, outcome)
    return Status(State.FINISHED if isinstance(outcome, Reply) else State.UNFINISHED, outcome)


def _calls_in(journal: Journal) -> Calls:
    calls, effects = Calls(), [*journal.effects(), *journal.left_waiting()]
    calls.made = [step.call for step in effects if step.status == CallStatus.DONE]
    calls.unknown = [step.call for step in effects if step.status == CallStatus.UNKNOWN]
    calls.not_made = [
        step.call
        for step in journal.calls.values()
        if (step.status == CallStatus.BLOCKED and not step.is_a_repeat)
        or (step.status == CallStatus.FAILED and step.effect_id)
    ]
    return calls
