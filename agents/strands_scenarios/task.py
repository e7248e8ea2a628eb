"""How a task file describes a team, and one good run of it. docs/own-task.md has an example."""

import re
from collections.abc import Iterable
from typing import Any


class Role:
    """One agent's job.

    Args:
        name: What colleagues, `needs` and `KEEP_FROM` call it.
        prompt: Its system prompt.
        tools: Whatever `Agent(tools=...)` takes.
        needs: The roles whose findings it uses.
        ask_first: The names of its tools that wait for a person's approval.
        options: Further arguments for its `Agent`, such as `hooks`.
    """

    def __init__(
        self,
        name: str,
        prompt: str,
        tools: Iterable[Any] = (),
        needs: Iterable[str] = (),
        *,
        ask_first: Iterable[str] = (),
        **options: Any,
    ) -> None:
        self.name, self.prompt = name, prompt
        self.tools, self.needs, self.ask_first = _list(tools), _list(needs), _list(ask_first)
        self.own_options = options

    @property
    def description(self) -> str:
        """What a colleague is told about it."""
        if "description" in self.own_options:
            return str(self.own_options["description"])
        opening = re.split(r"(?<=[.!?])\s|\n", self.prompt.strip())[0][:200]
        names = [tool.tool_name for tool in self.tools if hasattr(tool, "tool_name")]
        tools = f" Tools: {', '.join(names)}." if names else ""
        needs = f" Uses the findings of: {', '.join(self.needs)}." if self.needs else ""
        return f"{opening}{tools}{needs}"

    @property
    def options(self) -> dict[str, Any]:
        """For `Agent(**role.options)`: its own, with the hook that `ask_first` stands for."""
        from .approval import AskFirst  # Not at the top, so that --help need not import Strands.

        options = {key: value for key, value in self.own_options.items() if key != "description"}
        if self.ask_first:
            options["hooks"] = [*options.get("hooks", ()), AskFirst(*self.ask_first)]
        return options

    def __repr__(self) -> str:
        return f"Role({self.name!r})"


class Turn:
    """What the user says, then the tool calls of a good run, then the reply.

    A list of calls is made in parallel.
    """

    def __init__(self, message: str, *steps: Any) -> None:
        self.message, self.steps = message, steps

    def __repr__(self) -> str:
        return f"Turn({', '.join(map(repr, (self.message, *self.steps)))})"


def _list(given: Any) -> list[Any]:
    """One name or tool without its brackets means the same."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | dict)
    return list(given) if is_many else [] if given is None else [given]
