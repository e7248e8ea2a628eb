"""Writes each effect down before and after it is made, so that a second try does not repeat it.

A message that fails, or whose process is killed, is tried again from its start. Only these notes
are left of the first try.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from copy import copy
from dataclasses import dataclass
from typing import Any

from strands.hooks import BeforeToolCallEvent, HookRegistry

from .rules import Arguments, Ledger, Rule, ids_in


@dataclass(eq=False)
class Effect:
    tool: str
    arguments: Arguments
    message: Any
    """The one that it was made for."""
    result: dict[str, Any] | None = None
    """None until it has finished."""
    is_reported: bool = False

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r:.80}" for name, value in self.arguments.items())
        if self.result:
            return f"{self.tool}({arguments}) was made in an earlier try, and is not made again."
        return (
            f"{self.tool}({arguments}) was cut off, so nobody knows whether it was made. "
            "It is not tried again. A person must check."
        )


class Effects:
    """A hook for each agent that has one of `tools`. `save` must store `noted`."""

    def __init__(
        self,
        tools: Collection[str],
        noted: list[Effect],
        message: Any,
        save: Callable[[], Awaitable[None]],
    ) -> None:
        self.tools, self.noted, self.message, self.save = tools, noted, message, save
        self.earlier = list(noted)
        """Those from earlier tries that this one has not come to yet."""
        self.reused: list[Effect] = []

    def rules(self) -> list[Rule]:
        return [NotAgain(tool, self.earlier) for tool in {effect.tool for effect in self.earlier}]

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        registry.add_callback(BeforeToolCallEvent, self._wrap, order=100)

    def _wrap(self, event: BeforeToolCallEvent) -> None:
        """The hook itself notes nothing, as it also runs for a call that waits for a person."""
        if not (tool := event.selected_tool) or tool.tool_name not in self.tools:
            return

        async def stream(use: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            same = (e for e in self.earlier if (e.tool, e.arguments) == (use["name"], use["input"]))
            if made := next((effect for effect in same if effect.result), None):
                self.earlier.remove(made)
                self.reused.append(made)
                yield {**(made.result or {}), "toolUseId": use["toolUseId"]}
                return
            self.noted.append(effect := Effect(use["name"], use["input"], self.message))
            await self.save()
            async for part in tool.stream(use, *args, **kwargs):
                result = getattr(part, "tool_result", part if isinstance(part, dict) else {})
                if result.get("status") == "success":
                    effect.result = dict(result)
                    await self.save()
                elif result.get("status") == "error" or hasattr(part, "interrupts"):
                    self.noted.remove(effect)
                    await self.save()
                yield part

        event.selected_tool = copy(tool)
        event.selected_tool.stream = stream  # type: ignore[method-assign,assignment]

    def keep(self, *, is_over: bool) -> list[Effect]:
        """For when the team's own state is stored: keeps only what that does not know of.

        Once the message `is_over`, it gives what the user must be told.
        """
        cut_off = [e for e in self.noted if not e.result and e not in self.earlier]
        self.noted[:] = [*self.earlier, *cut_off]
        to_report = [effect for effect in self.noted if is_over and not effect.is_reported]
        for effect in to_report:
            effect.is_reported = True
        self.noted[:] = [e for e in self.noted if not (e.is_reported and e.result)]
        return to_report


class NotAgain(Rule):
    """Blocks a call that was cut off, or that may be an earlier try's in other words."""

    def __init__(self, tool: str, earlier: list[Effect]) -> None:
        self.tool, self.earlier = tool, earlier

    def objection(self, arguments: Arguments, ledger: Ledger) -> str | None:
        earlier = [effect for effect in self.earlier if effect.tool == self.tool]
        if same := [effect for effect in earlier if effect.arguments == arguments]:
            return None if any(effect.result for effect in same) else str(same[0])
        for effect in (effect for effect in earlier if not effect.is_reported):
            then, now = ids_in(effect.arguments), ids_in(arguments)
            if not (then and now and then.isdisjoint(now)):
                return str(effect)
        return None
