"""Records each model reply, and gives it again on replay."""

from collections.abc import AsyncIterator, Mapping
from math import inf
from typing import Any

from strands import hooks
from strands.interrupt import InterruptException
from strands.middleware import InvokeModelContext, InvokeModelStage, ModelStopReason
from strands.types.agent import Limits
from strands.types.exceptions import ContextWindowOverflowException

from ..cancelling import Brake
from ..encoding import copied
from ..entries import ModelReply, Spent
from ..journal import Journal
from .approvals import waiting
from .interception import Handlers
from .positions import Places, here

_FINISHED = "end_turn", "tool_use", "stop_sequence", "model_context_window_exceeded"
_OVERFLOW = "overflow"


class ModelCalls:
    def __init__(
        self, journal: Journal, places: Places, brake: Brake, limits: Limits, *, is_dry: bool
    ) -> None:
        self.journal, self.places, self.brake, self.is_dry = journal, places, brake, is_dry
        self.limits: Mapping[str, Any] = limits if journal.answers else {}

    def register(self, handlers: Handlers, agent: Any) -> None:
        handlers.add_middleware(InvokeModelStage, self._call)
        if agent.model.stateful:
            handlers.add_callback(hooks.AfterModelCallEvent, self._keep_model_state, order=-200)

    async def _call(self, context: InvokeModelContext, call_the_model: Any) -> AsyncIterator[Any]:
        """A reply that a hook discards and asks for again is a step like any other. On replay the
        hook discards it again."""
        run = here().run
        assert run
        self.brake.raise_if_on()
        run.replies += 1
        self.places.enter(key := run.reply_key)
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
                    run.replies -= isinstance(entry, Spent)
                yield event
        except ContextWindowOverflowException:
            run.model_is_down = False
            self.journal.add(ModelReply(key=key, stop_reason=_OVERFLOW, message={}, usage={}))
            raise
        except Exception:
            run.replies, run.model_is_down = run.replies - 1, True
            raise

    def _limit_reached(self) -> str | None:
        """A replayed tool does not run the agents inside it, so the SDK does not count them again.
        Without this, a message would get its limits afresh after each approval."""
        replies = self.journal.replies.values()
        for name, key in ("total_tokens", "totalTokens"), ("output_tokens", "outputTokens"):
            most = self.limits.get(name)
            if most and sum(reply.usage.get(key, 0) for reply in replies) >= most:
                return name
        return "turns" if len(replies) >= (self.limits.get("turns") or inf) else None

    async def _keep_model_state(self, event: hooks.AfterModelCallEvent) -> None:
        """Such a model goes on from the id of its last reply, which a replay does not give it."""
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


def _entry(key: str, event: ModelStopReason) -> ModelReply | Spent:
    usage = {name: count for name, count in event.usage.items() if isinstance(count, int)}
    if event.stop_reason not in _FINISHED:
        return Spent(usage=usage)
    message = copied(event.message)
    return ModelReply(key=key, stop_reason=event.stop_reason, message=message, usage=usage)
