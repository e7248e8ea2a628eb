"""Records each model reply, and returns the recorded reply in a replay."""

from collections.abc import AsyncIterator, Mapping
from math import inf
from typing import Any

from strands import hooks
from strands.interrupt import InterruptException
from strands.middleware import InvokeModelContext, InvokeModelStage, ModelStopReason
from strands.types.agent import Limits
from strands.types.exceptions import ContextWindowOverflowException

from ..cancelling import StopSignal
from ..encoding import copied
from ..entries import ModelReply, UnusableReply
from ..journal import Journal
from .approvals import waiting
from .interception import Handlers
from .positions import StepTracker, here

_FINISHED = "end_turn", "tool_use", "stop_sequence", "model_context_window_exceeded"
_OVERFLOW = "overflow"


class ModelCalls:
    def __init__(
        self,
        journal: Journal,
        tracker: StepTracker,
        stop_signal: StopSignal,
        limits: Limits,
        *,
        is_dry: bool,
    ) -> None:
        self.journal, self.tracker, self.stop_signal, self.is_dry = (
            journal,
            tracker,
            stop_signal,
            is_dry,
        )
        self.limits: Mapping[str, Any] = limits if journal.answers else {}

    def register(self, handlers: Handlers, agent: Any) -> None:
        handlers.add_middleware(InvokeModelStage, self._call)
        if agent.model.stateful:
            handlers.add_callback(hooks.AfterModelCallEvent, self._keep_model_state, order=-200)

    async def _call(self, context: InvokeModelContext, call_the_model: Any) -> AsyncIterator[Any]:
        """Replay a model call, or run it and record the reply.

        A reply that a hook discards is recorded like any other. In a replay, the hook discards it
        again.
        """
        run = here().run
        assert run
        self.stop_signal.raise_if_on()
        run.replies += 1
        self.tracker.enter(key := run.reply_key)
        if saved := self.journal.replies.get(key):
            if saved.stop_reason == _OVERFLOW:  # So that the history is cut down as it was then.
                raise ContextWindowOverflowException("The context window is full.")
            reply: Any = saved.stop_reason, copied(saved.message), dict(saved.usage)
            yield ModelStopReason(reply[0], reply[1], reply[2], {"latencyMs": 0})
            return
        if self.is_dry:
            raise InterruptException(waiting(key))
        if reached := self._limit_reached():
            raise RuntimeError(f"The {context.agent.name} stopped early: limit_{reached}")
        try:
            async for event in call_the_model(context):
                if isinstance(event, ModelStopReason):
                    run.model_is_down = False
                    await self.journal.try_to_save(entry := _entry(key, event))
                    run.replies -= isinstance(entry, UnusableReply)
                yield event
        except ContextWindowOverflowException:
            run.model_is_down = False
            self.journal.add(ModelReply(key=key, stop_reason=_OVERFLOW, message={}, usage={}))
            raise
        except Exception:
            run.replies, run.model_is_down = run.replies - 1, True
            raise

    def _limit_reached(self) -> str | None:
        """Return the name of the limit that the whole message has reached, if any.

        A replayed tool does not run the agents inside it, so the SDK does not count their usage.
        Without this check, a message's limits would start from zero after each approval.
        """
        replies = self.journal.replies.values()
        for name, key in ("total_tokens", "totalTokens"), ("output_tokens", "outputTokens"):
            most = self.limits.get(name)
            if most and sum(reply.usage.get(key, 0) for reply in replies) >= most:
                return name
        return "turns" if len(replies) >= (self.limits.get("turns") or inf) else None

    async def _keep_model_state(self, event: hooks.AfterModelCallEvent) -> None:
        """Record or restore the state of a model that keeps the conversation on its server.

        Such a model continues from the id of its last reply, which a replay would not give it.
        """
        run = here().run
        if not (event.stop_response and run and (saved := self.journal.replies.get(run.reply_key))):
            return
        snapshot = event.agent.take_snapshot(include=["model_state"])
        if saved.model_state is None:
            change = {"model_state": snapshot.data["model_state"]}
            await self.journal.try_to_save(saved.model_copy(update=change))
        else:
            snapshot.data["model_state"] = saved.model_state
            event.agent.load_snapshot(snapshot)


def _entry(key: str, event: ModelStopReason) -> ModelReply | UnusableReply:
    usage = {name: count for name, count in event.usage.items() if isinstance(count, int)}
    if event.stop_reason not in _FINISHED:
        return UnusableReply(usage=usage)
    message = copied(event.message)
    return ModelReply(key=key, stop_reason=event.stop_reason, message=message, usage=usage)
