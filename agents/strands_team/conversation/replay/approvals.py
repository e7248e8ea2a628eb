"""Asks a person about a call only once, and enforces the answer even if the code changes later."""

import json
from collections.abc import Sequence
from typing import Any

from strands import hooks
from strands.interrupt import Interrupt

from ...approval import (
    Approver,
    answers,
    call_in,
    edited,
    hooks_of,
    is_an_edit,
    is_no,
    is_yes,
    refusal,
)
from ...outcomes import Call
from ...roles import Role
from ...rules import Objection
from ...schemas import fields_of, required_of
from ..encoding import copied, digest
from ..entries import CallStatus, Question
from ..journal import Journal
from .positions import CALL, PendingCall, Run, StepTracker, reply_of, run_of

_WAITING = "strands_team.waiting"
APPROVED = (
    "A person has already approved this tool with these arguments: {}. If that is the same "
    "request, call it with exactly those. If it is another, call it again as you did."
)
_SDKS_APPROVAL = "strands:human-in-the-loop"


def waiting(key: str) -> Interrupt:
    """Return an interrupt that asks nothing, and only stops the callers of a waiting agent."""
    return Interrupt(key, _WAITING)


class Approvals:
    """Matches one attempt's interrupts and tool calls with the answers in the journal."""

    def __init__(self, journal: Journal, tracker: StepTracker, roles: Sequence[Role]) -> None:
        self.journal, self.tracker, self.roles = journal, tracker, roles
        self.own_approvers: dict[str, list[Approver]] = {}
        """For each question, the approvers that are in its agent's hooks and not in `roles`."""
        self._from_tools: dict[str, list[Question]] = {}
        self._reminded_in: dict[tuple[str, str], str] = {}
        self._new: list[tuple[int, Question]] = []
        self._asked_again: set[str] = set()
        self._by_tool: dict[str | None, list[Question]] = {}
        self._by_key: dict[str, list[Question]] = {}
        for question in journal.questions.values():
            if question.tool and question.id in journal.answers:
                self._by_tool.setdefault(question.tool, []).append(question)
                self._by_key.setdefault(question.key, []).append(question)
            elif question.id in journal.answers:
                self._from_tools.setdefault(question.key, []).append(question)
        self._used = {step.approval for step in journal.effects()}

    @property
    def new_questions(self) -> list[Question]:
        """The questions that need an answer, in the order in which their agents started."""
        return [question for _, question in sorted(self._new, key=lambda pair: pair[0])]

    def was_asked_about(self, call: PendingCall) -> bool:
        return call.key in self._by_key

    def edit_of(self, call: PendingCall) -> Any:
        """Return the answer that approved the call, if it has new arguments."""
        name = call.recorded.approval if call.recorded else call.approval
        answer = self.journal.answers.get(name or "")
        return answer.response if answer and is_an_edit(answer.response) else None

    def responses(self, run: Run, interrupts: Sequence[Interrupt]) -> Any:
        """Return the message that resumes the run, or None if it has to wait for a person."""
        found = {}
        for interrupt in interrupts:
            if interrupt.name != _WAITING:
                found[interrupt.id] = self._response(run, interrupt)
        is_complete = len(found) == len(interrupts) and None not in found.values()
        return answers(found) if is_complete else None

    def objection(self, call: PendingCall) -> Objection | None:
        """Block a call that a person has refused in this message, so nobody is asked twice."""
        if self.was_asked_about(call):
            return None
        for question in self._by_tool.get(call.use["name"], ()):
            if self._is_refused(question) and self._is_about(question, call):
                return Objection(refusal(self._answer_to(question)), is_a_persons=True)
        return self._reminder_of_approvals(call)

    def next_from_the_tool(self, call: PendingCall) -> Interrupt | None:
        """Return a question that the tool itself asked earlier, and its agent has no answer to yet.

        Raising it directly avoids running the first half of the tool only to ask it again.
        """
        for question in self._from_tools.get(call.key, ()):
            if question.id not in self._asked_again:
                self._asked_again.add(question.id)
                return Interrupt(question.interrupt_id, question.name, question.reason)
        return None

    def enforce(self, call: PendingCall, event: hooks.BeforeToolCallEvent) -> None:
        """Apply the person's answer to the call.

        This runs after all other hooks, because the hook that asked may since have been changed or
        removed.
        """
        for question in self._by_key.get(call.key) or self._claim_a_moved_answer(call):
            answer, call.approval = self._answer_to(question), question.id
            is_a_plain_no = question.name == _SDKS_APPROVAL and is_no(answer)
            if not question.call and question.id in self._asked_again and not is_a_plain_no:
                continue  # Only its own hook knows what the answer means.
            if not is_yes(answer):
                event.cancel_tool = refusal(answer)
            elif is_an_edit(answer):
                arguments = edited(event.tool_use["input"], answer)
                event.tool_use = {**event.tool_use, "input": arguments}
        if not call.approval:
            event.cancel_tool = self._bypassed_answer(call, event.agent) or event.cancel_tool

    def _response(self, run: Run, interrupt: Interrupt) -> Any:
        """Return the stored answer to an interrupt, or else add a new question and return None."""
        # The SDK's interrupt ids have the id of the tool use in them.
        asking = (call for use, call in run.calls.items() if f":{use}:" in interrupt.id)
        call, shown = next(asking, None), call_in(interrupt)
        key = call.key if call else self.tracker.new_key(run.key, CALL, interrupt.id)
        # An approval holds for the arguments that the person saw.
        name = digest(self.journal.id, key, interrupt.id, shown and shown.arguments)[:24]
        self.own_approvers[name] = self._own_approvers(run, shown)
        self._asked_again.add(name)
        if answer := self.journal.answers.get(name):
            return answer.response
        if call and shown and call.recorded:
            return "yes"  # The call is replayed from the journal, so this decides nothing.
        for moved in self._claim_a_moved_answer(call) if call and not call.has_started else ():
            is_the_same_call = shown in (moved.call, self._as_approved(moved))
            if is_the_same_call and (shown or moved.name == interrupt.name):
                self._asked_again.add(moved.id)
                return self._answer_to(moved)
        question = Question(id=name, key=key, name=interrupt.name, reason=copied(interrupt.reason))
        question.agent, question.interrupt_id = getattr(run.worker, "name", ""), interrupt.id
        question.has_own_approver = bool(self.own_approvers[name])
        if call and not call.has_started:
            question.tool, question.asked = call.use["name"], call.asked
            question.parameters = list(fields_of(call.tool)) if call.tool else []
            question.required = required_of(call.tool) if call.tool else []
        self._new.append((self.journal.first.get(run.key, 0), question))
        return None

    def _own_approvers(self, run: Run, shown: Call | None) -> list[Approver]:
        if not shown:
            return []
        known = approvers_in(self.roles, shown.tool)
        asking = (hook for hook in hooks_of(run.worker) if shown.tool in hook.tools)
        return [hook.approver for hook in asking if hook.approver and hook.approver not in known]

    def _claim_a_moved_answer(self, call: PendingCall) -> list[Question]:
        """Return an unused answer about an identical call, at a position that the replay lost."""
        if call.approval:
            return [self.journal.questions[call.approval]]
        for question in self._lost(call):
            if self._is_about(question, call):
                self._used.add(question.id)
                call.approval = question.id
                return [question]
        return []

    def _reminder_of_approvals(self, call: PendingCall) -> Objection | None:
        """Tell an agent, once, which arguments were approved, if two approvals have been lost.

        An agent that starts again after each answer may word its call differently each time.
        Without this reminder, the person would be asked for ever.
        """
        lost = [] if call.approval else self._lost(call)
        approved = [
            q
            for q in lost
            if is_yes(self._answer_to(q)) and _are_at_the_same_depth(q.key, call.key)
        ]
        rounds = [self.journal.round_of[question.id] for question in approved]
        if len(set(rounds)) < 2 or any(self._is_about(question, call) for question in lost):
            return None
        reply = reply_of(call.key, run := run_of(call.key))
        if self._reminded_in.setdefault((run, call.use["name"]), reply) != reply:
            return None
        latest = (
            one for one, number in zip(approved, rounds, strict=True) if number == max(rounds)
        )
        return Objection(APPROVED.format(", ".join(map(self._in_full, latest))))

    def _in_full(self, question: Question) -> str:
        arguments = edited(question.asked, self._answer_to(question))
        return json.dumps(arguments, ensure_ascii=False, default=str)

    def _bypassed_answer(self, call: PendingCall, agent: Any) -> str:
        """Return why to block a call that nobody is being asked about, or "" to let it run.

        The call may be a refused or edited one with reworded arguments. So it is blocked if its
        model never saw that answer, or if the code has since stopped asking for approval.
        """
        no_longer_asked = [
            question
            for question in self._by_tool.get(call.use["name"], ())
            if (asked := question.call)
            and question.agent == agent.name
            and self._is_refused(question)
            and not any(hook.waits(asked.tool, asked.arguments) for hook in hooks_of(agent))
        ]
        for question in [*self._lost(call), *no_longer_asked]:
            if self._is_refused(question):
                return f"A person refused {Call(call.use['name'], question.asked)}."
            if is_an_edit(self._answer_to(question)):
                return f"A person approved only {self._as_approved(question)}."
        return ""

    def _lost(self, call: PendingCall) -> list[Question]:
        """Return the unused, answered questions about this tool that the replay will not reach."""
        return [
            question
            for question in self._by_tool.get(call.use["name"], ())
            if question.id not in self._used
            and self.tracker.is_lost(question.key, self.journal.first[question.id], call.key)
            # Check this last. Another thread may reach the question while `is_lost` runs.
            and not self.tracker.has_entered(question.key)
        ]

    def _is_about(self, question: Question, call: PendingCall) -> bool:
        approved = self._as_approved(question)
        return call.asked in (question.asked, approved and approved.arguments)

    def _as_approved(self, question: Question) -> Call | None:
        call = question.call
        return call and Call(call.tool, edited(call.arguments, self._answer_to(question)))

    def _is_refused(self, question: Question) -> bool:
        step = self.journal.calls.get(question.key)
        has_run = step and step.status != CallStatus.BLOCKED and not question.call
        return not has_run and not is_yes(self._answer_to(question))

    def _answer_to(self, question: Question) -> Any:
        return self.journal.answers[question.id].response


def _are_at_the_same_depth(one: str, other: str) -> bool:
    """Return whether two keys are at the same depth in the same team."""
    first, second = one.split("/"), other.split("/")
    return len(first) == len(second) and first[1] == second[1]


def approvers_in(roles: Sequence[Role], tool: str) -> list[Approver]:
    return [role.approver for role in roles if role.approver and tool in role.ask_first]
