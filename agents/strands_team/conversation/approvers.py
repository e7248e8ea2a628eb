"""Decides whether a user may answer a message's open approval requests."""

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
    """Return a list with the conversation's user, or an empty list if it has not begun."""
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
                "Nobody can approve this call, because the code that named its approver has "
                "changed. The conversation's user can refuse or cancel it, and then ask again."
            )
        if not may_answer(user, approvers, is_the_owner=is_the_owner):
            raise NotYours("You may not give this approval. Ask an approver to answer it.")


def may_answer(user: str | None, approvers: Sequence[Approver], *, is_the_owner: bool) -> bool:
    """Return whether all the tool's approvers accept the user. With none, only the owner may."""
    return all(may(user) for may in approvers) if approvers else is_the_owner


async def approvers_of(
    setup: Setup, archive: Archive, questions: Sequence[Question], invocation_state: Json
) -> dict[str, list[Approver]]:
    """Return the approver functions for each question, by the question's id.

    An approver in an agent's own hooks exists only once that agent has been created. To find those,
    the message is replayed up to the questions in a dry run.
    """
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
