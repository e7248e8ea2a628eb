"""Writes the task that an offline lead gives a sub-agent: the steps, and what they depend on."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from strands_testkit.matching import LONGEST_VALUE

from ..reading.facts import without
from ..reading.steps import Basis, CopiedValue, ExampleTurn, Step
from ..reading.values import leaves
from . import phrases
from .reports import Reporter


class DelegationWriter:
    def __init__(self, reporter: Reporter) -> None:
        self.reporter, self.progress, self.context = reporter, reporter.progress, reporter.context
        self.example, self.hand_over = reporter.example, reporter.hand_over

    def task_for(
        self, steps: Sequence[Step], *, answers: ExampleTurn | None = None, is_whole: bool = False
    ) -> str:
        """Return the task for these steps.

        It names only the first steps, as the rest may depend on their results.

        With `is_whole` the task covers all the remaining work, and with `answers` the reply too.
        """
        uses, bases = self.example.needs_of(steps)
        asking = [phrases.asking(step) for step in steps if step.batch == steps[0].batch]
        if is_whole:
            asking.append(phrases.THE_REST)
        if answers:
            asking.append(phrases.TO_THE_USER)
            uses, bases = (
                [*uses, *answers.reply_uses],
                [*bases, *filter(None, [answers.reply_basis])],
            )
        told = self.background(bases, steps[0].turn, uses=uses, has_message=is_whole)
        if self.hand_over == "everything":
            told += self._all_not_yet_given({step.role for step in steps})
        values = []
        for use in {use.label: use for use in uses}.values():
            is_text = len(use.text) > LONGEST_VALUE or use.is_draft
            is_there = is_text and any(use.text in line for line in told)
            if not is_there and (value := self.context.value(use)) is not None:
                values.append((use.name, value))
        return "\n".join([*asking, *phrases.details(values), *dict.fromkeys(told)])

    def background(
        self,
        bases: Sequence[Basis],
        turn: int,
        is_passed: Callable[[Step], bool] = lambda step: False,
        has_message: bool = False,
        uses: Sequence[CopiedValue] = (),
    ) -> list[str]:
        """Return lines that retell the work behind these bases, as far as the agent has seen it.

        All the earlier turns together get the length of one report.
        """
        dependencies = {step for basis in bases for step in self.example.dependencies_of(basis)}
        steps = sorted((s for s in dependencies if not is_passed(s)), key=lambda step: step.number)
        turns = {t.number: t for basis in bases for t in self.example.messages_in(basis)}
        turns |= {turn: self.example.turns[turn]} if bases or has_message else {}
        older = sum(s.turn < turn for s in steps) + sum(number < turn for number in turns)
        room = max(phrases.LONGEST_REPORT // max(older, 1), 100)
        lines, used = [], {use.text for use in uses}
        for number in sorted(turns) if self.hand_over != "needed" else ():
            if said := self.context.message(turns[number]):
                lines.append(
                    self._quote(phrases.message_of(number), said, room * (number < turn), used)
                )
        for step in steps:
            retold = self._retold(step, room * (step.turn < turn), used)
            lines += retold or self._reply_for(step, bases)
        return list(dict.fromkeys(lines))

    def _reply_for(self, step: Step, bases: Sequence[Basis]) -> list[str]:
        """Return an earlier reply to the user, if that is the only report of this step."""
        reply = next(filter(None, (self.example.reply_for(step, basis) for basis in bases)), None)
        is_wanted = reply and (step.report or self.hand_over != "needed")
        return (
            [phrases.told_earlier(reply)]
            if reply and is_wanted and self.context.holds(reply)
            else []
        )

    def _retold(self, step: Step, room: int, used: set[str]) -> list[str]:
        said = step.text or (step.report.text if step.report else "")
        if said and (self.context.holds(said) or self.context.own_result(step)):
            return [said]
        if said or self.hand_over == "needed":
            return []
        subject = phrases.result_of(step)
        if self.context.own_result(step):
            return [
                self._quote(
                    subject, self.reporter.summary_of(step, phrases.LONGEST_REPORT), room, used
                )
            ]
        if subject in self.context.quotes:
            return [self._quote(subject, self.context.quotes[subject], room, used)]
        return self.context.typed_reports(step.role)

    def _quote(self, subject: str, text: str, room: int, used: set[str]) -> str:
        """Return a quotation of about `room` characters at most. A `room` of 0 means no limit."""
        if self.hand_over == "everything":
            return phrases.quote(subject, text)
        text = without(self.example.team.facts, text, used)
        return phrases.quote(subject, phrases.excerpt(text, room) if room else text)

    def _all_not_yet_given(self, roles: set[str]) -> Iterator[str]:
        quotes = dict(self.context.quotes)
        for step in (step for step in self.progress.taken if step.call):
            quotes[phrases.result_of(step)] = self.context.own_result(step) or ""
        for turn in self.example.turns[
            : self.progress.turn.number + 1 if self.progress.turn else 0
        ]:
            if said := self.context.message(turn):
                quotes[phrases.message_of(turn.number)] = said
        for subject, text in quotes.items():
            if not roles <= self._given_to.get(subject, set()):
                yield phrases.quote(subject, text)

    @cached_property
    def _given_to(self) -> dict[str, set[str]]:
        given: dict[str, set[str]] = {}
        for use in self.progress.request.results():
            for _, leaf in leaves(use.arguments) if use.ok and self.progress.asked_in(use) else ():
                roles = {step.role for step in self.progress.script.asked_in(str(leaf))}
                for subject in phrases.parse(str(leaf)).quotes:
                    given.setdefault(subject, set()).update(roles)
        return given
