"""Writes each effect down before and after it is made, so that a second try does not repeat it.

A message that fails, or whose process is killed, is tried again from its start. So is a specialist
that fails. Only these notes are left of the first try.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from copy import copy
from dataclasses import dataclass
from typing import Any

from strands.hooks import AfterInvocationEvent, BeforeToolCallEvent, HookRegistry

from .rules import Arguments, Ledger, Rule, arguments_of, ids_in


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
        self._made_by: dict[Any, list[Effect]] = {}

    def rules(self) -> list[Rule]:
        return [NotAgain(tool, self) for tool in self.tools]

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        registry.add_callback(BeforeToolCallEvent, self._wrap, order=100)
        registry.add_callback(AfterInvocationEvent, self._end)

    def _end(self, event: AfterInvocationEvent) -> None:
        """An agent that fails leaves no report, and its lead may ask another to do the same."""
        if not event.result:
            own = self._made_by.pop(event.agent, ())
            self.earlier += [e for e in own if e in self.noted and e not in self.earlier]

    def _wrap(self, event: BeforeToolCallEvent) -> None:
        """The hook itself notes nothing, as it also runs for a call that waits for a person."""
        if not (tool := event.selected_tool) or tool.tool_name not in self.tools:
            return
        effect = Effect(tool.tool_name, arguments_of(event), self.message)

        async def stream(use: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            same = (
                e for e in self.earlier if (e.tool, e.arguments) == (effect.tool, effect.arguments)
            )
            if made := next((e for e in same if e.result), None):
                self.earlier.remove(made)
                self.reused.append(made)
                self._made_by.setdefault(event.agent, []).append(made)
                yield {**(made.result or {}), "toolUseId": use["toolUseId"]}
                return
            self.noted.append(effect)
            self._made_by.setdefault(event.agent, []).append(effect)
            await self.save()
            async for part in tool.stream(use, *args, **kwargs):
                result = getattr(part, "tool_result", part if isinstance(part, dict) else {})
                if result.get("status") == "success":
                    effect.result = dict(result)
                    await self.save()
                elif "Timeout" in type(getattr(part, "exception", None)).__name__:
                    self.earlier.append(effect)  # The other end may have acted.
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
        return to_report


class NotAgain(Rule):
    """Blocks a call that was cut off, or that may be an earlier try's in other words."""

    def __init__(self, tool: str, effects: Effects) -> None:
        self.tool, self.effects = tool, effects

    def objection(self, arguments: Arguments, ledger: Ledger) -> str | None:
        earlier = [effect for effect in self.effects.earlier if effect.tool == self.tool]
        if same := [effect for effect in earlier if effect.arguments == arguments]:
            return None if any(effect.result for effect in same) else str(same[0])
        for effect in earlier:
            then, now = ids_in(effect.arguments), ids_in(arguments)
            is_open = not effect.is_reported or effect.message == self.effects.message
            if is_open and not (then and now and then.isdisjoint(now)):
                return str(effect)
        return None
