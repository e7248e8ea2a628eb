"""Closes a message's journal, and moves its outcome into the conversation's record."""

from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from strands import Agent

from .. import sdk
from ..outcomes import LISTS, NO_USAGE, Refused, Reply, Waiting
from ..rules.ledger import entries_of
from ..teams import all_in
from .attempt import Finished
from .encoding import digest as digest_of
from .entries import CallStatus, Entry, Received, RecordedCall
from .journal import Journal
from .messages import readable, text_in
from .report import earlier_notice
from .setup import Setup
from .storage.archive import Archive
from .storage.record import Outcome, PastTurn, Receipt

UNFINISHED = "This message was not finished."


async def close_finished(
    archive: Archive, journal: Journal, finished: Finished, reply: Reply
) -> None:
    archive.record.memory = finished.memory
    archive.add_to_the_ledger(finished.ledger_entries)
    await _close_with(archive, journal, finished.turn, reply)


async def close_given_up(archive: Archive, journal: Journal, reply: Reply) -> None:
    assert journal.opened
    _add_to_the_ledger(archive, journal)
    await _close_with(archive, journal, PastTurn(said=text_in(journal.opened.content)), reply)


async def close_unfinished(archive: Archive, journal: Journal) -> None:
    """Close an unfinished message, because a different message has arrived.

    The next reply tells the user what the unfinished message had done, and a turn in the history
    tells the model. A message that did nothing is dropped.
    """
    assert journal.opened
    refusal = journal.refusal
    if journal.effects() or refusal or journal.questions:
        reported = refusal.reported if refusal else ()
        steps = [*journal.own_effects(), *journal.left_waiting()]
        news = [step for step in steps if step.effect_id not in reported]
        reply = " ".join([refusal.text if refusal else UNFINISHED, *map(earlier_notice, news)])
        archive.add_turn(PastTurn(said=text_in(journal.opened.content), reply=reply))
        archive.record.unreported += news
        _add_to_the_ledger(archive, journal)
        _keep_the_owner_and_the_unknown(archive, journal)
        receipt = Receipt(unfinished=_for_a_retry(journal), stopped=journal.stopped)
        archive.add_receipt(receipt, journal.received)
    await archive.save(closes_the_journal=True)


def reopened(archive: Archive, entries: list[Entry]) -> list[Entry]:
    """Return a closed message's journal entries, updated with what has since been settled."""
    settled = {step.effect_id: step for step in archive.record.settled}
    for entry in entries:
        if isinstance(entry, RecordedCall) and (step := settled.get(entry.effect_id)):
            entry.status, entry.content = step.status, step.content
    return entries


def recalled(stored: Outcome, setup: Setup) -> Reply | Waiting | Refused:
    """Rebuild a message's outcome from its stored form."""
    if stored.interrupts:
        return Waiting(stored.interrupts, stored.text)
    outcome = Refused(stored.text) if stored.is_refused else Reply(stored.text)
    vars(outcome).update({name: stored.calls.get(name, []) for name in LISTS})
    vars(outcome)["usage"] = NO_USAGE | stored.usage
    vars(outcome)["is_cancelled"] = stored.is_cancelled
    if stored.output and isinstance(outcome, Reply):
        outcome.output = _structured_output(stored.output["type"], stored.output["value"], setup)
    return outcome


async def _close_with(archive: Archive, journal: Journal, turn: PastTurn, reply: Reply) -> None:
    archive.add_turn(turn.model_copy(update={"reply": str(reply)}))
    archive.record.unreported = []
    _keep_the_owner_and_the_unknown(archive, journal)
    outcomes = {name: _stored(reply, sent) for name, sent in journal.received.items()}
    # Storage format 2 filed a message under its digest. From now on, that text is a new request.
    for name in [name for name, sent in journal.received.items() if name == sent.digest]:
        del outcomes[name], archive.record.receipt_of[name]
    archive.add_receipt(Receipt(outcomes=outcomes), outcomes)
    await archive.save(closes_the_journal=True)


def _keep_the_owner_and_the_unknown(archive: Archive, journal: Journal) -> None:
    assert journal.opened
    record = archive.record
    record.users = record.users or [journal.opened.user]
    unknown = [*journal.unknown(), *journal.left_waiting()]
    record.unknown += [step for step in unknown if not step.may_be_harmless]


def _add_to_the_ledger(archive: Archive, journal: Journal) -> None:
    assert journal.opened
    said = {"said": readable(journal.opened.content), "user": journal.opened.user}
    archive.add_to_the_ledger([said, *journal.approval_entries()])
    for step in journal.calls.values():
        if step.status == CallStatus.DONE and step.content and not step.is_from_a_closed_try:
            archive.add_to_the_ledger(entries_of(step.call, is_an_agents=step.is_an_agents))


def _for_a_retry(journal: Journal) -> list[Entry]:
    """Return the entries that a journal starts with if this closed message is sent again.

    The history has moved on by then, so no model reply is replayed. Only the side effects and
    approvals are kept, so that they are not repeated. Their keys match no position in a run.
    """
    assert journal.opened
    effects = [
        step.model_copy(update={"key": f"/earlier-{step.effect_id}", "is_from_a_closed_try": True})
        for step in [*journal.effects(), *journal.left_waiting()]
    ]
    answered = [one for one in journal.questions.values() if one.id in journal.answers]
    questions = [question.model_copy(update={"key": "/earlier"}) for question in answered]
    opened = journal.opened.model_copy(update={"id": digest_of(journal.id)})
    return [opened, *journal.received.values(), *effects, *questions, *journal.answers.values()]


def _stored(reply: Reply, sent: Received) -> Outcome:
    calls = {name: list(getattr(reply, name)) for name in LISTS}
    outcome = Outcome(digest=sent.digest, text=str(reply), calls=calls, usage=dict(reply.usage))
    outcome.user, outcome.is_cancelled = sent.user, reply.is_cancelled
    if isinstance(output := reply.output, BaseModel):
        value = output.model_dump(mode="json", by_alias=True, round_trip=True)
        outcome.output = {"type": type(output).__name__, "value": value}
    return outcome


def _structured_output(name: str, value: Any, setup: Setup) -> Any:
    """Rebuild structured output with its class from a new team. Return the JSON if that fails."""
    for part in all_in(setup.team(setup.model_for)):
        kind = sdk.output_type_of(part) if isinstance(part, Agent) else None
        if kind and kind.__name__ == name:
            with suppress(ValidationError):
                return kind.model_validate(value)
    return value
