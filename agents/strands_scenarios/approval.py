"""A hook that has an agent wait for a person before it runs certain tools."""

from collections.abc import Callable, Mapping
from typing import Any

from strands.hooks import BeforeToolCallEvent, HookRegistry


class AskFirst:
    """Interrupts the run before each call of these tools. Any answer but "yes" refuses it.

    `only_if` may give a tool a function of its arguments. Only calls for which that holds wait.
    """

    def __init__(
        self, *tools: str, only_if: Mapping[str, Callable[[Any], object]] | None = None
    ) -> None:
        self.tools, self.only_if = tools, only_if or {}

    def waits(self, tool: str, arguments: Any) -> bool:
        if tool not in self.only_if:
            return tool in self.tools
        try:
            return bool(self.only_if[tool](arguments))
        except Exception:  # As for an amount in quotes. In doubt, a person decides.
            return True

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        registry.add_callback(BeforeToolCallEvent, self.ask)

    def ask(self, event: BeforeToolCallEvent) -> None:
        if not event.cancel_tool and self.waits(event.tool_use["name"], event.tool_use["input"]):
            question = {"tool": event.tool_use["name"], "arguments": event.tool_use["input"]}
            answer = event.interrupt("approval", reason=question)
            if str(answer).strip().lower() not in ("yes", "y", "true"):
                event.cancel_tool = "A person refused this call."
