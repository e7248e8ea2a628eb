"""A hook that has an agent wait for a person before it runs certain tools."""

from typing import Any

from strands.hooks import BeforeToolCallEvent, HookRegistry


class AskFirst:
    """Interrupts the run before each call of these tools. Any answer but "yes" refuses it."""

    def __init__(self, *tools: str) -> None:
        self.tools = tools

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        registry.add_callback(BeforeToolCallEvent, self.ask)

    def ask(self, event: BeforeToolCallEvent) -> None:
        if event.tool_use["name"] in self.tools:
            question = {"tool": event.tool_use["name"], "arguments": event.tool_use["input"]}
            answer = event.interrupt("approval", reason=question)
            if str(answer).strip().lower() not in ("yes", "y", "true"):
                event.cancel_tool = "A person refused this call."
