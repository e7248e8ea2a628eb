"""Only a proper end of turn is a report or a reply. The SDK raises for none of the others."""

from collections.abc import Callable, Container
from typing import Any

from strands import hooks

from .outcomes import Blocked, Json
from .rules.calls import HANDOFF, is_a_colleague, last_uses
from .rules.words import ids_in

MAX_TURNS, MAX_ASKS = 50, 5
SAY_SOMETHING = "That was empty. Write your answer."


class Endings:
    """A hook for one agent. It raises if the agent is stopped early, or goes on too long.

    `is_the_start` tells whether nothing but the user's message has been sent to a model yet.
    """

    def __init__(self, turns: int, is_the_start: Callable[[], bool]) -> None:
        self.most_turns, self.is_the_start = turns, is_the_start
        self._turns = self._texts = 0
        self._was_empty = False

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.BeforeModelCallEvent, self._before_the_model)
        registry.add_callback(hooks.AfterModelCallEvent, self._after_the_model)
        registry.add_callback(hooks.AfterInvocationEvent, self._check_the_reason, order=-99)
        registry.add_callback(hooks.AfterInvocationEvent, self._check_the_words, order=100)

    def _before_the_model(self, event: hooks.BeforeModelCallEvent) -> None:
        self._turns += 1
        if self._turns > self.most_turns:
            raise RuntimeError(f"The {event.agent.name} stopped early: limit_turns")
        if self._texts >= MAX_ASKS:
            raise RuntimeError(f"The {event.agent.name} wrote {MAX_ASKS} answers that won't do.")

    def _after_the_model(self, event: hooks.AfterModelCallEvent) -> None:
        self._texts += bool(event.stop_response and event.stop_response.stop_reason == "end_turn")

    def _check_the_reason(self, event: hooks.AfterInvocationEvent) -> None:
        result, self._texts = event.result, 0
        if result and result.stop_reason == "guardrail_intervened" and self.is_the_start():
            raise Blocked(str(result).strip() or "A guardrail blocked the message.")
        is_proper = not result or result.interrupts or result.structured_output
        if result and not is_proper and result.stop_reason not in ("end_turn", "stop_sequence"):
            raise RuntimeError(f"The {event.agent.name} stopped early: {result.stop_reason}")

    def _check_the_words(self, event: hooks.AfterInvocationEvent) -> None:
        is_a_member = HANDOFF in event.agent.tool_names  # Its hand-off speaks for it.
        if event.result and not (event.resume or is_a_member or str(event.result).strip()):
            if self._was_empty:
                raise RuntimeError(f"The {event.agent.name} gave an empty answer.")
            event.resume, self._was_empty = SAY_SOMETHING, True
        if not event.resume:
            self._turns, self._was_empty = 0, False


class FailedColleagues:
    """A hook for a lead. A colleague's failure is only a tool result, and a lead can talk past it.
    So `failed` has each such call, until it is made again and works."""

    def __init__(self, failed: list[Json]) -> None:
        self.failed = failed

    def register_hooks(self, registry: hooks.HookRegistry, **_: Any) -> None:
        registry.add_callback(hooks.AfterToolCallEvent, self._note)

    def _note(self, event: hooks.AfterToolCallEvent) -> None:
        use, tools = event.tool_use, event.agent.tool_registry.registry
        beside = {other["toolUseId"] for other in last_uses(event.agent)}
        earlier = (one for one in self.failed if one["toolUseId"] not in beside)
        if retried := next((one for one in earlier if _is_retry(use, one, tools)), None):
            self.failed.remove(retried)
        has_only_colleagues = bool(tools) and all(map(is_a_colleague, tools.values()))
        counts = has_only_colleagues or is_a_colleague(tools.get(use["name"]))
        if counts and event.result["status"] == "error":
            said = " ".join(part.get("text", "") for part in event.result["content"])
            self.failed.append({**use, "error": said})

    def check(self) -> None:
        if self.failed:
            raise RuntimeError(f"{self.failed[0]['name']} failed: {self.failed[0]['error']}")


def _is_retry(use: Any, failed: Json, tools: Container[str]) -> bool:
    """The words of a brief may change. If both briefs have ids, it takes one in common."""
    now, then = ids_in(use["input"]), ids_in(failed["input"])
    is_same_tool = use["name"] == failed["name"] or failed["name"] not in tools
    return is_same_tool and not (now and then and now.isdisjoint(then))
