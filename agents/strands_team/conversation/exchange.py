"""Handles one message while the conversation is locked. Start reading at `outcome`."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from uuid import uuid4

from ..approval import CANCEL, MALFORMED_YES, incomplete_edit, is_a_malformed_yes, misspelt_edit
from ..outcomes import (
    CALLS_SO_FAR,
    AnswerReplaced,
    BadMessage,
    Blocked,
    Calls,
    NothingWaits,
    NotYours,
    Refused,
    Reply,
    Waiting,
)
from . import closing
from .approvers import check_who_answers, owners_of
from .attempt import MessageAttempt
from .cancelling import has_timed_out
from .encoding import copied
from .entries import Answer, Entry, Forgotten, Opened, Received, Stopped, Waited, WasRefused
from .giving_up import give_up
from .journal import Journal
from .messages import Incoming
from .progress import Progress
from .replay.rewind import Rewind
from .report import Report, earlier_notice
from .setup import Setup
from .storage.archive import Archive
from .storage.record import Receipt

NOT_TAKEN = (
    "Your message was not processed, because an earlier request is still waiting for an answer. "
    "Answer that first, and then send this message again."
)


@dataclass
class Exchange:
    """Decides whether a message is new, a repeat, a retry or an answer, and acts on that."""

    setup: Setup
    archive: Archive
    journal: Journal
    message: Incoming
    progress: Progress | None
    is_a_retry: bool = False
    """Whether the storage says that this message stopped unfinished."""

    async def outcome(self) -> Reply | Waiting | Refused:
        message, journal = self.message, self.journal
        name = message.message_id
        self.is_a_retry = name in journal.received and bool(journal.stopped)

        if name in journal.received:  # It belongs to the message that is open.
            self._check_it_is_the_same(journal.received[name].digest)
            self._check_the_answers_still_stand(journal.answers.values())
            return journal.waiting() or await self._run_open_message()
        # Storage format 2 did not keep a failed message's id, so look it up by its digest too.
        closed = await self.archive.receipt(name) or await self.archive.receipt(message.digest)
        if closed and name in closed.outcomes:
            self._check_it_is_the_same(closed.outcomes[name].digest)
            return closing.recalled(closed.outcomes[name], self.setup)
        if closed:  # It never finished, and a later message has closed it.
            self.is_a_retry = True
            return await self._start(self._reopened(closed))
        if message.answers:
            return await self._take_the_answers()
        if owners_of(self.archive, journal) not in ([], [message.user]):
            raise NotYours("This conversation belongs to another user. Start one of your own.")
        return await self._start(
            [Opened(id=uuid4().hex, content=copied(message.content), user=message.user)]
        )

    def _reopened(self, closed: Receipt) -> list[Entry]:
        for entry in closed.unfinished:
            if isinstance(entry, Received) and entry.message_id == self.message.message_id:
                self._check_it_is_the_same(entry.digest)
        self._check_the_answers_still_stand(e for e in closed.unfinished if isinstance(e, Answer))
        return closing.reopened(self.archive, closed.unfinished)

    async def _start(self, entries: list[Entry]) -> Reply | Waiting | Refused:
        """Start a new journal with these entries, unless the open message is waiting or retried."""
        message, journal = self.message, self.journal
        if questions := journal.unanswered():
            return Waiting([one.interrupt for one in questions], NOT_TAKEN, is_taken=False)
        has_no_other_id = message.message_id is None or message.digest in journal.received
        if journal.opened and has_no_other_id and journal.opened.content == copied(message.content):
            journal.add(*self._received())  # The same text after a failure is a retry.
            return await self._run_open_message()
        if journal.opened:
            await closing.close_unfinished(self.archive, journal)
        elif not self.archive.exists:  # Write the record first, as it holds the format's version.
            await self.archive.save()
        self.journal = self.archive.new_journal()
        self.journal.open(*entries, *self._received())
        return await self._run_open_message()

    async def _run_open_message(self) -> Reply | Waiting | Refused:
        """Run the open message, replaying the steps that are in its journal."""
        state = self.message.invocation_state
        attempt = MessageAttempt(self.setup, self.archive, self.journal, state, self.progress)
        try:
            finished = await attempt.run(is_a_retry=self.is_a_retry)
        except Exception as error:
            await self._note_the_failure(attempt, error)
            raise
        except asyncio.CancelledError:
            if self.journal.is_stored:
                await self.journal.try_to_save(Stopped(was_cancelled=not has_timed_out.get()()))
            raise
        if not finished:
            self.journal.add(*attempt.runner.approvals.new_questions)
            self.journal.add(attempt.rewound(None))
            so_far = replace(self._report(attempt), unreported=(), is_final=False)
            return await self._wait(" ".join(so_far.notices()))
        report = self._report(attempt)
        reply = Reply("\n".join([finished.turn.reply, *report.notices()]))
        report.fill_in(reply)
        reply.output = finished.output
        await closing.close_finished(self.archive, self.journal, finished, reply)
        return reply

    async def _note_the_failure(self, attempt: MessageAttempt, error: Exception) -> None:
        """Record a failed attempt. The journal stays open, so the message can be sent again."""
        journal, report = self.journal, self._report(attempt, lists_everything=True)
        if isinstance(error, Blocked):  # Don't store it, or it would block every later message too.
            return
        if not isinstance(error, Refused):
            for step in report.effects:
                error.add_note(earlier_notice(step))
            report.fill_in(so_far := Calls())
            vars(error)[CALLS_SO_FAR] = so_far
            if journal.is_stored:
                await journal.try_to_save(attempt.rewound(error), Stopped())
            return
        report.fill_in(error)
        error.args = (" ".join([str(error), *report.notices_of_effects()]),)
        reported = [step.effect_id or "" for step in report.effects]
        refusal = WasRefused(text=str(error), reported=reported)
        stopped = Stopped(refusal=refusal.text)
        await journal.save(attempt.rewound(error), refusal, stopped, durable=True)
        if self.archive.record.unreported:
            self.archive.record.unreported = []
            await self.archive.save()

    async def _wait(self, note: str) -> Waiting:
        await self.journal.save(Waited(note=note), durable=True)
        return Waiting([question.interrupt for question in self.journal.unanswered()], note)

    async def _take_the_answers(self) -> Reply | Waiting | Refused:
        """Check and store a person's answers, and continue the message.

        If the work then fails, the same questions can be answered again.
        """
        journal, user = self.journal, self.message.user
        is_open = {question.id for question in journal.unanswered()} or journal.last_questions()
        for name in self.message.answers.keys() - is_open:
            raise NothingWaits(
                f"There is no open request with the id {name!r}. It may already have been answered."
            )
        await check_who_answers(self.setup, self.archive, journal, self.message)
        for name, response in self.message.answers.items():
            question = journal.questions[name]
            if question.call and is_a_malformed_yes(response):
                raise BadMessage(MALFORMED_YES)
            if mistake := misspelt_edit(response, question.tool, question.parameters):
                raise BadMessage(mistake)
            if mistake := incomplete_edit(response, question.tool, question.required):
                raise BadMessage(mistake)
        given = [Answer(id=name, response=r, by=user) for name, r in self.message.answers.items()]
        if CANCEL in self.message.answers.values():
            journal.add(*self._received())
            return await give_up(self.setup, self.archive, journal)
        rewind = Rewind(journal)
        for answer in given:  # A changed answer counts, unless the call has already run.
            if (earlier := journal.answers.get(answer.id)) and earlier.response != answer.response:
                rewind.after_call(journal.questions[answer.id].key)
        journal.add(*self._received(), *given, Forgotten(keys=sorted(rewind.keys)))
        await journal.save(durable=True)
        return journal.waiting() or await self._run_open_message()

    def _report(self, attempt: MessageAttempt, *, lists_everything: bool = False) -> Report:
        return Report(
            self.journal,
            self.archive.record.unreported,
            attempt.guard.not_made,
            lists_everything or attempt.runner.effects.unaccounted_for(),
            attempt.guard.made_instead,
            attempt.runner.results.failed.replaced,
            attempt.recall.has_forgotten,
            attempt.runner.results.failed.given_up,
        )

    def _received(self) -> list[Received]:
        if (name := self.message.message_id) is None:
            return []
        return [Received(message_id=name, digest=self.message.digest, user=self.message.user)]

    def _check_it_is_the_same(self, digest: str) -> None:
        if digest != self.message.digest:
            raise BadMessage(
                "That message id was already used for another message. Give this one a new id."
            )

    def _check_the_answers_still_stand(self, stored: Iterable[Answer]) -> None:
        """Reject a resent answer that has since been changed, or a "no" could act as a "yes"."""
        for answer in stored:
            if self.message.answers.get(answer.id, answer.response) != answer.response:
                raise AnswerReplaced(
                    "A later answer has replaced this one. To change the answer back, send it "
                    "with a new message id."
                )
