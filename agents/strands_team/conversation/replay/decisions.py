"""Decides, before a tool runs, whether the call is replayed, blocked or run live.

The life of one tool call, with each hook's `order`:

    BeforeToolCall  -200  here             find the call in the journal
                     -99  rules/checks.py  ask the rules, through `verdict` below
                       0  the app's hooks, such as AskFirst
                     200  here             overrule them with the journal, or a person's answer
    middleware            rules/checks.py  ask the rules again, as the call may have changed
                          tool_calls.py    replay it, or run it and record it
    AfterToolCall    -99  rules/checks.py  note it in the ledger
                     200  tool_calls.py    record it if it was blocked
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from strands import hooks

from ...approval import edited
from ...rules import Objection
from ...rules.checks import Replay
from ...rules.hide import text_of
from ..encoding import copied
from ..entries import CallStatus, RecordedCall
from ..journal import Journal
from .approvals import Approvals
from .effects import Effects
from .interception import Handlers
from .positions import CALL, PendingCall, StepTracker, current, here, part_of_a_key

REPEATED = "It repeats another call in the same reply, which runs once. Use that call's result."


@dataclass
class Decisions(Replay):
    journal: Journal
    tracker: StepTracker
    effects: Effects
    approvals: Approvals
    effect_tools: set[str]

    def register(self, handlers: Handlers) -> None:
        handlers.add_callback(hooks.BeforeToolsEvent, self._number_the_calls, order=-200)
        handlers.add_callback(hooks.BeforeToolCallEvent, self._look_up, order=-200)
        handlers.add_callback(hooks.BeforeToolCallEvent, self._overrule, order=200)

    def verdict(self, ask_the_rules: Callable[[], Objection | None]) -> Objection | None:
        """Return the objection to the current call, if there is one.

        A recorded call keeps its recorded verdict, because the rules might now object to the call's
        own side effect.
        """
        call = this_call()
        if call.recorded:
            return call.recorded.objection
        self.effects.catch_up_ledger()
        if call.is_a_repeat and call.use["name"] in self.effect_tools:
            call.objection = Objection(REPEATED, is_done=True)
        else:
            call.objection = (
                self.effects.objection(call) or self.approvals.objection(call) or ask_the_rules()
            )
        if call.objection and (edit := self.approvals.edit_of(call)):
            before, after = call.asked, edited(call.asked, edit)
            changed = [name for name in before | after if before.get(name) != after.get(name)]
            why = f"A person changed {', '.join(changed) or 'nothing'}. {call.objection.why}"
            call.objection = replace(call.objection, why=why)
        return call.objection

    def is_in_the_ledger(self) -> bool:
        step = this_call().recorded
        return bool(step and not self.effects.take_uncounted(step))

    def _number_the_calls(self, event: hooks.BeforeToolsEvent) -> None:
        """Give each tool call in a model reply its key in the journal."""
        run = (position := here()).run
        if not run or run.message is event.message:  # It is being resumed with an answer.
            return
        run.message, run.calls, seen = event.message, {}, set()
        for use in (block["toolUse"] for block in event.message["content"] if "toolUse" in block):
            if use["toolUseId"] in run.calls:  # One answer would otherwise approve both calls.
                use["toolUseId"] += f"_{len(run.calls)}"
            asked = copied(use["input"])
            what = part_of_a_key(CALL, use["name"], _sorted(asked))
            key = self.tracker.new_key(run.reply_key, CALL, what, use["toolUseId"])
            call = PendingCall(key, use, asked, position, is_a_repeat=what in seen)
            run.calls[use["toolUseId"]] = call
            seen.add(what)

    def _look_up(self, event: hooks.BeforeToolCallEvent) -> None:
        """Find the call in the journal, or else an earlier side effect that it repeats."""
        call = self._pending(event)
        current.set(replace(call.outer, key=call.key, call=call))
        self.tracker.enter(call.key)
        if call.is_interrupted:
            self.tracker.start_again(call.key)
        call.is_interrupted = True
        call.tool, step = event.selected_tool, self.journal.calls.get(call.key)
        if call.has_started:  # A hook has asked for a retry, or a person has answered the tool.
            call.recorded = step if step and step.may_have_changed_something else call.recorded
        elif step:
            call.recorded = None if step.status == CallStatus.PAUSED else step
        elif not call.is_a_repeat and (earlier := self.effects.match(call)):
            call.recorded = RecordedCall(
                key=call.key,
                status=CallStatus.DONE,
                tool=earlier.tool,
                given=call.asked,
                same_as=earlier.key,
            )
            self.journal.add(call.recorded)
            self.effects.note(call.recorded)

    def _pending(self, event: hooks.BeforeToolCallEvent) -> PendingCall:
        position, use = here(), event.tool_use
        run, around = position.run, position.call
        if run and run.worker is event.agent and (call := run.calls.get(use["toolUseId"])):
            return call
        if around and around.use["toolUseId"] == use["toolUseId"]:
            return around
        # Code has called `agent.tool.name(...)`, which makes up a new id each time.
        asked = copied(use["input"])
        key = self.tracker.new_key(position.key, CALL, use["name"], asked)
        return PendingCall(key, use, asked, position)

    def _overrule(self, event: hooks.BeforeToolCallEvent) -> None:
        """Replace what the app's hooks decided with the journal's record or a person's answer."""
        call = this_call()
        if not (step := call.recorded):
            if not event.cancel_tool:
                self.approvals.enforce(call, event)
        elif step.status == CallStatus.BLOCKED:
            event.cancel_tool = text_of(step.content or ())
        else:
            event.cancel_tool = False
            event.tool_use = {**event.tool_use, "input": copied(step.given)}
        if edit := self.approvals.edit_of(call):  # The model must see what really runs.
            call.use["input"] = edited(call.use["input"], edit)


def this_call() -> PendingCall:
    call = here().call
    assert call
    return call


def _sorted(arguments: object) -> object:
    return sorted(arguments.items()) if isinstance(arguments, dict) else arguments
