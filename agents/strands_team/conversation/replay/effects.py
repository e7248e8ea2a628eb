"""Stops a live call from repeating a side effect that its model may not know about.

Such a side effect is called *unaccounted for*. There are four causes:

- Its outcome is unknown.
- The agent that ran it failed before it could report.
- Its model was shown an error instead of its result.
- The code has changed, and the replay no longer leads to it.
"""

from collections.abc import Sequence
from typing import Any

from ...outcomes import Call
from ...rules import Ledger, Objection, Once, Rule
from ...rules.calls import with_defaults
from ...rules.words import values_in, words_in
from ..entries import CallStatus, RecordedCall
from ..journal import Journal
from .positions import PendingCall, StepTracker


class Effects:
    def __init__(
        self,
        journal: Journal,
        tracker: StepTracker,
        ledger: Ledger,
        rules: Sequence[Rule],
        earlier_unknown: Sequence[RecordedCall],
    ) -> None:
        self.journal, self.tracker, self.ledger = journal, tracker, ledger
        self.rules, self.earlier_unknown = rules, earlier_unknown
        self.unreached = {step.key: step for step in journal.effects()}
        """The recorded side effects that this attempt has not replayed yet."""
        self._in_doubt: dict[str, tuple[str, int]] = {}
        """For each effect whose result no model saw: the position where that happened, and when."""
        self._uncounted = {step.key: step for step in journal.made()}

    def note(self, step: RecordedCall) -> None:
        """Note a call that has ended, live or on replay."""
        key = step.same_as or step.key
        self.unreached.pop(key, None)
        self._in_doubt.pop(key, None)
        if step.status == CallStatus.UNKNOWN:
            self._in_doubt[key] = key, self.tracker.now()

    def note_failure(self, outer: str) -> None:
        """Note that an agent or a tool has failed, so the effects inside it go unreported."""
        for key in self.journal.keys_inside(outer):
            self.note_shown_as_failed(key)

    def note_shown_as_failed(self, key: str) -> None:
        """Note that a model was shown an error for this call, whatever the call really did.

        The app's middleware or hook may have replaced the result, for example after a timeout.
        """
        step = self.journal.calls.get(key)
        if step and (step.same_as or step.may_have_changed_something):
            self._in_doubt.setdefault(step.same_as or key, (key, self.tracker.now()))

    def unaccounted_for(self) -> bool:
        return bool(self.unreached or self._in_doubt)

    def match(self, call: PendingCall) -> RecordedCall | None:
        """Return a finished effect that is unaccounted for and identical to this call, if any."""
        for step in self._unaccounted(call):
            if step.status == CallStatus.DONE and _is_the_same_call(step, call):
                return step
        return None

    def objection(self, call: PendingCall) -> Objection | None:
        """Return an objection if the call may repeat an effect that is unaccounted for."""
        name, steps = call.use["name"], self._unaccounted(call)
        if same := next((step for step in steps if _is_the_same_call(step, call)), None):
            return Objection(_why_not_again(same), is_done=True)
        if steps:
            return Objection(_why_not_again(steps[0]))
        for step in self.earlier_unknown:
            if step.tool == name and self._may_repeat(call, step):
                return Objection(
                    f"It may repeat an earlier call, {step.call}, whose outcome nobody knows. "
                    "A person must check that one first."
                )
        return None

    def catch_up_ledger(self) -> None:
        """Add every finished effect to the rules' ledger, even if the replay has not reached it."""
        for key in list(self._uncounted):
            self.count(key)

    def count(self, key: str) -> None:
        if step := self._uncounted.pop(key, None):
            self.ledger.note_call(step.call, is_an_agents=step.is_an_agents)

    def take_uncounted(self, step: RecordedCall) -> bool:
        """Return whether the ledger lacks this replayed call. The caller then has to add it."""
        if step.same_as:
            self.count(step.same_as)
            return False
        is_an_effect = step.may_have_changed_something and step.status == CallStatus.DONE
        return not is_an_effect or bool(self._uncounted.pop(step.key, None))

    def _unaccounted(self, call: PendingCall) -> list[RecordedCall]:
        tool, calls, tracker = call.use["name"], self.journal.calls, self.tracker
        in_doubt = [
            calls[key]
            for key, (position, since) in list(self._in_doubt.items())
            if calls[key].tool == tool and tracker.could_know(call.key, position, since)
        ]
        lost = [
            step
            for key, step in list(self.unreached.items())
            if step.tool == tool
            and tracker.is_lost(key, self.journal.first[key], call.key)
            # Check this last. Another thread may have replayed the step since the list was made.
            and key in self.unreached
        ]
        return [*in_doubt, *lost]

    def _may_repeat(self, call: PendingCall, unknown: RecordedCall) -> bool:
        """Return whether the call may repeat an earlier message's call with an unknown outcome."""
        new, old = call.asked, unknown.from_the_model
        if not (isinstance(new, dict) and isinstance(old, dict)):
            return True
        if once := [r for r in self.rules if isinstance(r, Once) and r.tool == unknown.tool]:
            arguments = with_defaults(new, call.tool)
            return any(rule.key(arguments) == rule.key(unknown.call.arguments) for rule in once)
        shared = (name for name in new.keys() & old.keys() if _is_same(new[name], old[name]))
        return unknown.is_call_of(unknown.tool, new) or any(shared)


def _is_the_same_call(step: RecordedCall, call: PendingCall) -> bool:
    """Compare with and without default arguments, which storage format 2 filled in."""
    forms = call.asked, with_defaults(call.asked, call.tool)
    return any(step.is_call_of(call.use["name"], arguments) for arguments in forms)


def _is_same(one: Any, other: Any) -> bool:
    words = [[word for text in values_in(v) for word in words_in(text)] for v in (one, other)]
    return bool(one == other or (words[0] and words[0] == words[1]))


def unknown_result(call: Call) -> str:
    """Return what a model is told about a side effect whose outcome is unknown."""
    return (
        f"{call} was cut off, so nobody knows whether it was made. "
        "It is not tried again. A person must check."
    )


def _why_not_again(step: RecordedCall) -> str:
    if step.status == CallStatus.UNKNOWN:
        return unknown_result(step.call)
    return f"{step.call} was made in an earlier try, and this call may be the same request."
