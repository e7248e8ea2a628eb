"""Returns a recorded call's result, and updates the current attempt with what that call did."""

from dataclasses import dataclass, field
from typing import Any

from strands.middleware import ExecuteToolContext, ToolResultEvent

from ...outcomes import Call
from ...rules import Guard
from ...rules.blocked import Assignment, Caller
from ..encoding import copied
from ..entries import CallStatus, RecordedCall
from ..journal import Journal
from .effects import Effects, unknown_result
from .positions import StepTracker, reply_of, run_of
from .sub_agents import FailedSubAgents


@dataclass
class Results:
    journal: Journal
    tracker: StepTracker
    guard: Guard
    effects: Effects
    failed: FailedSubAgents = field(default_factory=FailedSubAgents)

    def result_of(
        self, step: RecordedCall, context: ExecuteToolContext, *, is_a_retry: bool
    ) -> Any:
        source = self.journal.calls[step.same_as or step.key]
        task = self.guard.checks.task_of_a_new_agent() if source.ran_agents else Assignment()
        self.guard.made_up.also_known.update(source.known_ids)
        if not is_a_retry:
            self._recall_inner_calls(step.key, task)
            self.note(step, was_offered=bool(context.tool))
        content = copied(source.content) or [{"text": "Done."}]
        if source.content is None and source.status == CallStatus.UNKNOWN:
            content = [{"text": unknown_result(source.call)}]
        status: Any = "success" if source.status == CallStatus.DONE else "error"
        use_id = context.tool_use["toolUseId"]
        return ToolResultEvent({"toolUseId": use_id, "status": status, "content": content})

    def _recall_inner_calls(self, outer: str, task: Assignment) -> None:
        """Tell the rules what the agents inside a replayed tool did, as they don't run again."""
        checks = self.guard.checks
        for key in self.journal.keys_inside(outer):
            if self.tracker.has_entered(key):  # An agent in a hook has really run it again.
                continue
            self.tracker.enter(key)
            if not (step := self.journal.calls.get(key)):
                checks.blocked.note_start(key, task)
                continue
            run = run_of(key)
            caller, call = Caller(run, step.agent, reply_of(key, run)), Call(step.tool, step.given)
            if step.objection:
                checks.note_objection(caller, call, step.objection)
            elif step.status == CallStatus.DONE:
                if self.effects.take_uncounted(step):
                    self.guard.ledger.note_call(step.call, is_an_agents=step.is_an_agents)
                checks.note_success(caller, call)
            elif step.status != CallStatus.PAUSED:
                refusal = step.call.result if step.status == CallStatus.BLOCKED else None
                checks.note_failure(caller, call, refusal)
            checks.blocked.note_stop(run)
            self.note(step)
        for key in filter(self.journal.has_raised, self.journal.keys_inside(outer)):
            self.effects.note_failure(key)

    def note(self, step: RecordedCall, *, was_offered: bool = True) -> None:
        """Note a call that has ended, live or on replay."""
        self.effects.note(step)
        if step.status != CallStatus.DONE:
            self.effects.note_failure(step.key)
        self.failed.note(step, was_offered=was_offered)
