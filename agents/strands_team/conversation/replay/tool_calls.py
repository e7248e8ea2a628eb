"""Runs a tool and records its result, or returns the recorded result instead of running it."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

from strands import hooks
from strands.interrupt import InterruptException
from strands.middleware import ExecuteToolContext, ExecuteToolStage, ToolResultEvent

from ...outcomes import Event, NotMade
from ...rules import Guard
from ...rules.calls import HANDOFF, is_a_sub_agent, with_defaults
from ..cancelling import StopSignal
from ..encoding import copied
from ..entries import CallStatus, Forgotten, RecordedCall, StateChanges
from ..journal import Journal
from .approvals import Approvals, waiting
from .decisions import this_call
from .effect_observer import EffectObserver, error_in
from .interception import Handlers
from .positions import PendingCall, StepTracker, current, effect_id
from .results import Results
from .side_state import StateReplay, StateWatch, merged


@dataclass
class ToolCalls:
    journal: Journal
    tracker: StepTracker
    guard: Guard
    results: Results
    approvals: Approvals
    stop_signal: StopSignal
    tell: Callable[[Event], None] | None
    is_dry: bool
    _state: StateReplay = field(default_factory=StateReplay)

    def register(self, handlers: Handlers) -> None:
        handlers.add_middleware(ExecuteToolStage, self._call)
        handlers.add_callback(hooks.AfterToolCallEvent, self._end, order=200)

    async def _call(self, context: ExecuteToolContext, run: Any) -> AsyncIterator[Any]:
        call = this_call()
        self.stop_signal.raise_if_on()
        if call.recorded and call.recorded.is_sent_again:
            self.results.effects.unreached.pop(call.key, None)
            call.recorded = None
        if not call.recorded and (interrupt := self.approvals.next_from_the_tool(call)):
            raise InterruptException(interrupt)
        is_a_retry, call.has_started = call.has_started, True
        saved = self.journal.calls.get(call.key)
        if saved and not is_a_retry and (saved.is_sent_again or not saved.runs_again):
            number = self.journal.last[call.key]
            self._state.apply(saved.changes, number, context.agent, context.invocation_state)
        if call.recorded and not call.recorded.runs_again:
            yield self.results.result_of(call.recorded, context, is_a_retry=is_a_retry)
            call.recorded = None
            return
        if call.agent_waits or (self.is_dry and not self._is_safe_in_a_dry_run(call, context)):
            raise InterruptException(waiting(call.key))
        call.step = step = self._step(call, context)
        if self.tell and context.tool and not call.recorded:
            call.shown_as = uuid4().hex
            self.tell(Event("tool", step.agent, context.tool.tool_name, call=call.shown_as))
        if self._is_an_effect(call, context):
            events = await self.stop_signal.uninterrupted(self._effect(call, step, context, run))
            for event in events:
                yield event
        else:
            async for event in self._live(call, step, context, run):
                yield event

    def _is_safe_in_a_dry_run(self, call: PendingCall, context: ExecuteToolContext) -> bool:
        """Return whether running the tool would only replay agents that are in the journal."""
        if self._is_an_effect(call, context) and not self._is_a_sub_agent(context.tool):
            return False
        return bool(call.recorded or self.journal.keys_inside(call.key))

    def _is_a_sub_agent(self, tool: Any) -> bool:
        return is_a_sub_agent(tool, self.guard.sub_agents)

    def _is_an_effect(self, call: PendingCall, context: ExecuteToolContext) -> bool:
        is_listed = context.tool_use["name"] in self.guard.effects
        is_ours = context.tool is None or _changes_the_team(context.tool)
        return not is_ours and (is_listed or self.approvals.was_asked_about(call))

    async def _effect(
        self, call: PendingCall, step: RecordedCall, context: ExecuteToolContext, run: Any
    ) -> list[Any]:
        """Store a side effect as unknown, and then run it. If it can't be stored, it doesn't
        run."""
        step.effect_id, step.changes = effect_id(self.journal, call.key), self._changes_so_far(call)
        self.stop_signal.raise_if_on()
        try:
            await self.journal.save(step.model_copy(), durable=True)
            self.stop_signal.raise_if_on()
        except Exception as error:
            self.stop_signal.trigger(error)
            await self.journal.try_to_save(Forgotten(keys=[call.key]))
            raise
        return [event async for event in self._live(call, step, context, run)]

    async def _live(
        self, call: PendingCall, step: RecordedCall, context: ExecuteToolContext, run: Any
    ) -> AsyncIterator[Any]:
        watch, last, stop = StateWatch(context.agent, context.invocation_state), None, None
        if context.tool and context.tool.tool_type == "agent":
            result_last: Any = _ResultLastTool(context.tool)
            context = context.replace(tool=result_last)
        observer: Any = None
        if step.effect_id:
            observer = EffectObserver(context.tool, partial(self._has_calls_inside, call))
            context = context.replace(tool=observer)
        try:
            async for event in run(context):
                if _is_the_last(event):
                    last = event
                else:
                    yield event
        except InterruptException as interrupt:
            stop = interrupt
        step.changes, step.runs_again = watch.changes(), watch.has_other_changes()
        if call.agent_waits:  # An agent inside needs approval, so ignore what the tool returned.
            stop = InterruptException(waiting(call.key))
        if stop or not isinstance(last, ToolResultEvent):
            await self._pause(call, step)
        else:
            step.status = _status_of(last, step, observer)
            await self._record(call, step, last)
            if call.recorded and (content := call.recorded.content):  # Later replies relied on it.
                last.tool_result["content"] = copied(content)
        if self.tell and call.shown_as:
            status = step.status.value
            self.tell(Event("tool_end", step.agent, step.tool, call=call.shown_as, status=status))
        if stop:
            raise stop
        yield last

    def _has_calls_inside(self, call: PendingCall) -> bool:
        return any(key in self.journal.calls for key in self.journal.keys_inside(call.key))

    async def _pause(self, call: PendingCall, step: RecordedCall) -> None:
        if step.effect_id and call.agent_waits and not self._is_a_sub_agent(call.tool):
            error = ValueError(
                f"{step.tool} has side effects, and an agent inside it needs approval. To continue "
                f"after the answer, {step.tool} would have to run twice. Ask for approval of "
                f"{step.tool} itself, or list only the inner agent's tools in `effects=`."
            )
            self.stop_signal.trigger(error)
            return
        step.status, step.runs_again = CallStatus.PAUSED, False
        step.changes = merged(self._changes_so_far(call), step.changes)
        await self.journal.try_to_save(step)

    async def _record(self, call: PendingCall, step: RecordedCall, event: ToolResultEvent) -> None:
        is_done = step.status == CallStatus.DONE
        # The SDK's tools for sub-agents run again, since a sub-agent may keep its messages.
        is_the_sdks = bool(call.tool) and (
            call.tool.tool_type == "agent" or _changes_the_team(call.tool)
        )
        step.runs_again = is_done and not step.effect_id and (is_the_sdks or step.runs_again)
        if not (step.runs_again and is_the_sdks):
            step.content = copied(event.tool_result["content"])
        step.changes = merged(self._changes_so_far(call), step.changes)
        step.ran_agents = call.ran_agents
        step.is_a_sub_agent |= call.agent_failed
        step.known_ids = sorted(self.guard.made_up.also_known) if call.ran_agents else []
        # A call that failed because the message was stopped has not really been tried.
        must_be_saved = step.effect_id or not self.stop_signal.is_on
        if call.remote:
            call.remote.end()
        if must_be_saved and not (call.recorded and is_done):
            await self.journal.try_to_save(step)
        self.results.note(step, was_offered=bool(call.tool))

    def _changes_so_far(self, call: PendingCall) -> StateChanges | None:
        """Return what the tool wrote before it last stopped to wait."""
        earlier = self.journal.calls.get(call.key)
        return earlier.changes if earlier else None

    def _step(self, call: PendingCall, context: Any) -> RecordedCall:
        given, tools = copied(context.tool_use["input"]), context.agent.tool_registry.registry
        # If all of a lead's tools are sub-agents, a call by a wrong name was meant for one of them.
        meant = [call.tool] if call.tool else tools.values()
        return RecordedCall(
            key=call.key,
            status=CallStatus.UNKNOWN,
            agent=context.agent.name,
            tool=context.tool_use["name"],
            given=given,
            defaults=with_defaults({}, call.tool),
            asked=None if given == call.asked else call.asked,
            approval=call.approval,
            is_a_sub_agent=bool(meant) and all(map(self._is_a_sub_agent, meant)),
        )

    def _end(self, event: hooks.AfterToolCallEvent) -> None:
        call = this_call()
        call.is_interrupted = False
        if event.cancel_message or call.objection or call.recorded:
            self._record_if_blocked(call, event)
        elif event.result["status"] == "error":
            self.results.effects.note_shown_as_failed(call.key)
        if not event.retry:
            self.tracker.leave(call.key)
            current.set(call.outer)

    def _record_if_blocked(self, call: PendingCall, event: hooks.AfterToolCallEvent) -> None:
        if call.recorded:
            if call.recorded.status == CallStatus.BLOCKED:
                self.results.note(call.recorded)
            return
        step = self._step(call, event)
        step.status, step.objection = CallStatus.BLOCKED, call.objection
        why = event.cancel_message or f"Not done: {call.objection and call.objection.why}"
        step.content = [{"text": why}]
        step.is_a_repeat = (
            bool(call.objection) and call.is_a_repeat and step.tool in self.guard.effects
        )
        step.is_a_sub_agent &= not call.approval  # A person's "no" is an answer, not a failure.
        self.journal.add(step)
        self.results.note(step)


class _ResultLastTool:
    """Wraps a tool so that it has fully ended before its result is passed on.

    The SDK leaves an `as_tool()` agent locked until the event loop's next turn, and a replay may
    call it again before that.
    """

    def __init__(self, tool: Any) -> None:
        self._tool = tool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tool, name)

    async def stream(self, *args: Any, **options: Any) -> AsyncIterator[Any]:
        held = []
        async for event in self._tool.stream(*args, **options):
            if _is_the_last(event):
                held.append(event)
            else:
                yield event
        for event in held:
            yield event


def _status_of(
    result: ToolResultEvent, step: RecordedCall, observer: EffectObserver | None
) -> CallStatus:
    if result.tool_result["status"] == "success":
        return CallStatus.DONE
    if observer:
        is_harmless = observer.saw_nothing_change(result)
    else:  # A call of a remote agent becomes an effect only as it is sent.
        is_harmless = not step.effect_id or isinstance(error_in(result), NotMade)
    return CallStatus.FAILED if is_harmless else CallStatus.UNKNOWN


def _is_the_last(event: Any) -> bool:
    is_an_interrupt = isinstance(event, dict) and "tool_interrupt_event" in event
    return isinstance(event, ToolResultEvent) or is_an_interrupt


def _changes_the_team(tool: Any) -> bool:
    """Return whether the tool changes the running team, which a replay must do again."""
    return bool(tool.tool_name == HANDOFF or tool.tool_type == "structured_output")
