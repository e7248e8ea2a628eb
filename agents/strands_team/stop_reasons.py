"""Raises an error when an agent stops without finishing its turn.

The SDK returns a result for most stop reasons, which could be mistaken for a finished answer.
"""

from collections.abc import Callable
from typing import Any

from strands import hooks

from .outcomes import Blocked
from .rules.calls import HANDOFF
from .rules.hide import text_of

MAX_TURNS, MAX_ASKS = 50, 5
SAY_SOMETHING = "That was empty. Write your answer."


class StopReasonCheck:
    """A hook for one agent. It raises if the agent stops early, says nothing or goes on too long.

    `is_the_start` returns whether only the user's message has been sent to a model so far.
    """

    def __init__(self, turns: int, is_the_start: Callable[[], bool]) -> None:
        self.max_turns, self.is_the_start = turns, is_the_start
        self._turns = self._answers = 0
        self._last_error = ""
        self._was_empty = self._has_handed_off = False

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.BeforeModelCallEvent, self._before_the_model)
        registry.add_callback(hooks.AfterModelCallEvent, self._after_the_model)
        registry.add_callback(hooks.AfterToolCallEvent, self._after_a_tool)
        registry.add_callback(hooks.AfterInvocationEvent, self._check_the_reason, order=-99)
        registry.add_callback(hooks.AfterInvocationEvent, self._check_not_empty, order=100)

    def _before_the_model(self, event: hooks.BeforeModelCallEvent) -> None:
        self._turns += 1
        if self._turns > self.max_turns:
            raise RuntimeError(f"The {event.agent.name} stopped early: limit_turns")
        if self._answers >= MAX_ASKS:
            problem = f"The {event.agent.name} gave {MAX_ASKS} answers, and none was accepted."
            raise RuntimeError(f"{problem} {self._last_error}".strip())

    def _after_the_model(self, event: hooks.AfterModelCallEvent) -> None:
        self._answers += bool(event.stop_response and event.stop_response.stop_reason == "end_turn")

    def _after_a_tool(self, event: hooks.AfterToolCallEvent) -> None:
        tool, has_worked = event.selected_tool, event.result["status"] == "success"
        self._has_handed_off |= has_worked and event.tool_use["name"] == HANDOFF
        if tool and tool.tool_type == "structured_output" and not has_worked:
            self._answers += not event.cancel_message  # The rules count their own objections.
            self._last_error = " ".join(text_of(event.result["content"]).split())[:300]

    def _check_the_reason(self, event: hooks.AfterInvocationEvent) -> None:
        result, self._answers = event.result, 0
        if result and result.stop_reason == "guardrail_intervened" and self.is_the_start():
            raise Blocked(str(result).strip() or "A guardrail blocked the message.")
        is_proper = not result or result.interrupts or result.structured_output
        if result and not is_proper and result.stop_reason not in ("end_turn", "stop_sequence"):
            raise RuntimeError(f"The {event.agent.name} stopped early: {result.stop_reason}")

    def _check_not_empty(self, event: hooks.AfterInvocationEvent) -> None:
        if event.result and not (event.resume or self._has_handed_off or str(event.result).strip()):
            if self._was_empty:
                raise RuntimeError(f"The {event.agent.name} gave an empty answer.")
            event.resume, self._was_empty = SAY_SOMETHING, True
        if not event.resume:
            self._turns, self._was_empty, self._has_handed_off = 0, False, False
