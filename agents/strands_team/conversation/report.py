"""Reports what a message did, using only the journal and the rules, and never a model's words."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..approval import edited, is_yes, refusal
from ..outcomes import Call, Calls, Json
from .entries import CallStatus, RecordedCall
from .history import FORGOTTEN
from .journal import Journal

NOT_ASKED_FOR = "It was approved, but no agent asked for it again after the approval."


@dataclass(frozen=True)
class Report:
    """Fills in a reply's `made`, `not_made` and `unknown`, and words the notices for the user."""

    journal: Journal
    unreported: Sequence[RecordedCall]
    """The side effects of earlier, unfinished messages, which the user has not been told about."""
    blocked: Sequence[Call] = ()
    lists_everything: bool = False
    """True to add a notice for every side effect, because the model's words may be wrong."""
    made_instead: Sequence[Call] = ()
    replaced_sub_agents: Sequence[str] = ()
    has_forgotten: bool = False
    failed_sub_agents: Sequence[RecordedCall] = ()
    is_final: bool = True

    @cached_property
    def own(self) -> list[RecordedCall]:
        return [
            *self.journal.own_effects(),
            *(self.journal.left_waiting() if self.is_final else ()),
        ]

    @property
    def effects(self) -> list[RecordedCall]:
        """The side effects that this outcome reports."""
        return [*self.unreported, *self.own]

    @cached_property
    def not_made(self) -> list[Call]:
        """The calls that did not go through. A blocked repeat of a side effect is left out."""
        blocked = [call for call in self.blocked if not self._effect_like(call)]
        dropped = self._dropped_approvals() if self.is_final else ()
        return [*blocked, *(call for call in dropped if call not in blocked)]

    def fill_in(self, outcome: Calls) -> None:
        unknown = (step for step in self.effects if step.status == CallStatus.UNKNOWN)
        usage: Any = dict(self.journal.usage)
        outcome.made = [step.call for step in self.effects if step.status == CallStatus.DONE]
        outcome.unknown = [Call(step.tool, step.call.arguments) for step in unknown]
        failed = (step.call for step in self.failed_sub_agents if step.status != CallStatus.UNKNOWN)
        outcome.not_made, outcome.usage = [*self.not_made, *failed], usage

    def notices(self) -> list[str]:
        """Return the sentences that are added after the model's text."""
        return [
            *self.notices_of_effects(),
            *dict.fromkeys(self._notices_of_blocked_calls()),
            *map(_replaced_notice, dict.fromkeys(self.replaced_sub_agents)),
            *dict.fromkeys(map(_failed_notice, self.failed_sub_agents)),
            *([FORGOTTEN] if self.has_forgotten else []),
        ]

    def notices_of_effects(self) -> Iterator[str]:
        carried = (step for step in self.journal.effects() if step.is_from_a_closed_try)
        earlier = {step.effect_id: step for step in [*carried, *self.unreported]}
        yield from map(earlier_notice, earlier.values())
        # A user who got half of a request may send it all again, so say which half is done.
        left_out = self.not_made, self.journal.unknown(), self.made_instead, self.failed_sub_agents
        lists_all = self.lists_everything or any(left_out)
        repeats = (step for step in self.journal.calls.values() if step.is_a_repeat)
        repeated = {one.key for step in repeats if (one := self._effect_like(step.call))}
        for step in self.own:
            if step.status == CallStatus.UNKNOWN:
                yield earlier_notice(step)
            elif step.key in repeated:
                yield f"{step.call} was asked for more than once, but went through only once."
            elif self._was_refused_too_late(step):
                yield f"{step.call} had already gone through when it was refused."
            elif self._was_edited(step):
                yield f"{step.call} went through, with the approver's changes."
            elif lists_all:
                yield f"{step.call} went through."
        listed = {step.tool for step in self.own}
        yield from (
            f"{call} went through." for call in self.made_instead if call.tool not in listed
        )

    def _notices_of_blocked_calls(self) -> Iterator[str]:
        yield from (f"{call} did not go through. {call.result}" for call in self.not_made)
        for call in self.blocked:
            if (effect := self._effect_like(call)) and effect.status == CallStatus.DONE:
                yield f"{call} was not repeated. {call.result}"

    def _dropped_approvals(self) -> Iterator[Call]:
        """Yield the calls that a person answered, but that changed code has not reached again."""
        calls = self.journal.calls
        decided = {step.approval for step in calls.values()}
        for name, answer in self.journal.answers.items():
            question, said = self.journal.questions[name], answer.response
            if (asked := question.call) and name not in decided and question.key not in calls:
                why = NOT_ASKED_FOR if is_yes(said) else refusal(said)
                call = Call(asked.tool, edited(asked.arguments, said), why)
                if not self._effect_like(call):
                    yield call

    def _was_edited(self, step: RecordedCall) -> bool:
        if not (answer := self.journal.answers.get(step.approval or "")):
            return False
        question = self.journal.questions[answer.id]
        shown = question.call.arguments if question.call else question.asked or {}
        return bool(edited(shown, answer.response) != shown)

    def _was_refused_too_late(self, step: RecordedCall) -> bool:
        answer = self.journal.answers.get(step.approval or "")
        is_later = answer and self.journal.last[answer.id] > self.journal.first[step.key]
        return bool(answer and is_later and not is_yes(answer.response))

    def _effect_like(self, call: Call) -> RecordedCall | None:
        for defaults in self._defaults.get(call.tool, ()):
            arguments = defaults | call.arguments if isinstance(call.arguments, dict) else None
            if step := self._by_call.get(_canonical(call.tool, arguments)):
                return step
        return None

    @cached_property
    def _by_call(self) -> dict[str, RecordedCall]:
        return {
            _canonical(step.tool, step.defaults | given): step
            for step in [*self.unreported, *self.journal.effects()]
            for given in (step.given, step.asked)
            if isinstance(given, dict)
        }

    @cached_property
    def _defaults(self) -> dict[str, list[Json]]:
        """Each tool's default arguments. A tool has several sets only if its code has changed."""
        found: dict[str, list[Json]] = {}
        for step in self._by_call.values():
            if step.defaults not in found.setdefault(step.tool, []):
                found[step.tool].append(step.defaults)
        return found


def _canonical(tool: str, arguments: Json | None) -> str:
    return json.dumps([tool, arguments], sort_keys=True, default=str)


def earlier_notice(step: RecordedCall) -> str:
    """Return the notice for a side effect that is unknown, or is from an earlier attempt."""
    if step.status == CallStatus.UNKNOWN and step.may_be_harmless:
        return f"{step.call} gave no result, so nobody knows whether its service did anything."
    if step.status == CallStatus.UNKNOWN:
        return (
            f"{step.call} was cut off, so nobody knows whether it went through. "
            "It will not be tried again until a person has checked."
        )
    return f"{step.call} went through in an earlier attempt."


def _failed_notice(step: RecordedCall) -> str:
    return f"One task for {step.tool} failed, and was not tried again."


def _replaced_notice(tool: str) -> str:
    return f"One task for {tool} failed, and the team went on with a different one."
