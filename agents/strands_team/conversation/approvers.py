"""Decides whether a user may answer a message's open questions."""

from collections.abc import Sequence

from ..approval import CANCEL, Approver, is_yes
from ..outcomes import Json, NotYours
from .attempt import MessageAttempt
from .entries import Question
from .journal import Journal
from .messages import Incoming
from .replay.approvals import approvers_in
from .setup import Setup
from .storage.archive import Archive


def owners_of(archive: Archive, journal: Journal) -> list[str | None]:
    """Return the user whose conversation this is, or nobody if it has not begun."""
    return archive.record.users or ([journal.opened.user] if journal.opened else [])


async def check_who_answers(
    setup: Setup, archive: Archive, journal: Journal, message: Incoming
) -> None:
    """Raise `NotYours` unless the sender may give each of the message's answers."""
    user, answers = message.user, message.answers
    is_the_owner = owners_of(archive, journal) == [user]
    questions = [
        journal.questions[name]
        for name, answer in answers.items()
        if not (is_the_owner and answer == CANCEL)
    ]
    by_question = await approvers_of(setup, archive, questions, message.invocation_state)
    for question in questions:
        approvers = by_question[question.id]
        if question.has_own_approver and not approvers and is_yes(answers[question.id]):
            raise NotYours(
                "The code that named this call's approver has changed, so nobody can approve it. "
                "The conversation's user can refuse or cancel it, and then ask again."
            )
        if not may_answer(user, approvers, is_the_owner=is_the_owner):
            raise NotYours("You may not give this approval.")


def may_answer(user: str | None, approvers: Sequence[Approver], *, is_the_owner: bool) -> bool:
    """Each approver of the tool must allow it. With no approver, only the owner may answer."""
    return all(may(user) for may in approvers) if approvers else is_the_owner


async def approvers_of(
    setup: Setup, archive: Archive, questions: Sequence[Question], invocation_state: Json
) -> dict[str, list[Approver]]:
    """By question. To find those in an agent's own hooks, the message is replayed up to them."""
    in_hooks: dict[str, list[Approver]] = {}
    if any(question.has_own_approver for question in questions):
        (copy := archive.copy_of_the_journal()).take_back_the_last_answers()
        dry_run = MessageAttempt(setup, archive, copy, invocation_state, is_dry=True)
        in_hooks = await dry_run.own_approvers(questions)
    return {
        question.id: [
            *(approvers_in(setup.roles, question.call.tool) if question.call else ()),
            *in_hooks.get(question.id, ()),
        ]
        for question in questions
    }
