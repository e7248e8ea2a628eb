"""Tells a server the state of a message, without changing anything."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from ..outcomes import Calls, Refused, Reply, Waiting
from . import closing
from .approvers import approvers_of, may_answer, owners_of
from .entries import CallStatus, Stopped
from .journal import Journal
from .setup import Setup
from .storage.archive import Archive
from .storage.files import Files


class StatusRequest(list[Any]):
    """A special message that asks for a `Status` instead of a reply.

    A server can reach a conversation only through the app's `send` or `stream`. This is an empty
    list, so that the app's own code treats it as a message and passes it on.
    """


class State(Enum):
    NOT_FOUND = auto()
    """There is no such message, or this user may not see it."""
    STARTING = auto()
    """The message is not stored, but one is running. A message is stored with its first step."""
    RUNNING = auto()
    WAITING = auto()
    FAILED = auto()
    """Sending the message again continues the work, as it does in the next two states."""
    REFUSED = auto()
    CANCELLED = auto()
    """It was cancelled while it ran. A message that was cancelled with `CANCEL` is finished."""
    FINISHED = auto()


@dataclass(frozen=True)
class Status:
    state: State
    outcome: Reply | Waiting | Calls | None = None
    """The reply or the open requests. For an unfinished message, the calls so far."""
    if_in_use: State | None = None
    """The state to report instead if the conversation is locked, which the files cannot show."""


async def status_of(setup: Setup, files: Files, user: str | None, message_id: str | None) -> Status:
    """Return a message's status. With no `message_id`, return what this user needs to answer."""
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
        status = _of_an_unfinished_message(closed, receipt.stopped)
    may_see = user in owners or (user is not None and user == sender)
    return status if may_see else Status(State.NOT_FOUND)


def _of_an_open_message(journal: Journal) -> Status:
    if waiting := journal.waiting():
        return Status(State.WAITING, waiting)
    status = _of_an_unfinished_message(journal, journal.stopped)
    return status if journal.stopped else replace(status, if_in_use=State.RUNNING)


def _of_an_unfinished_message(journal: Journal, stopped: Stopped | None) -> Status:
    if stopped and stopped.refusal is not None:
        return Status(State.REFUSED, _with_calls(Refused(stopped.refusal), journal))
    state = State.CANCELLED if stopped and stopped.was_cancelled else State.FAILED
    return Status(state, _with_calls(Calls(), journal))


async def _what_waits_for(
    user: str | None, setup: Setup, archive: Archive, journal: Journal
) -> Status:
    """Return the open questions: all for the conversation's user, and their own for an approver."""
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
    return Status(State.FINISHED if isinstance(outcome, Reply) else State.REFUSED, outcome)


def _with_calls(calls: Calls, journal: Journal) -> Calls:
    effects = [*journal.effects(), *journal.left_waiting()]
    calls.made = [step.call for step in effects if step.status == CallStatus.DONE]
    calls.unknown = [step.call for step in effects if step.status == CallStatus.UNKNOWN]
    calls.not_made = [
        step.call
        for step in journal.calls.values()
        if (step.status == CallStatus.BLOCKED and not step.is_a_repeat)
        or (step.status == CallStatus.FAILED and step.effect_id)
    ]
    return calls
