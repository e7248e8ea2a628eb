"""How a task file describes a team, and one good run of it. docs/own-task.md has an example."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any


class Role:
    """One agent's job.

    Args:
        name: What colleagues, `needs` and `KEEP_FROM` call it.
        prompt: Its system prompt.
        tools: Whatever `Agent(tools=...)` takes.
        needs: The roles whose findings it uses. Roles that need one another are a loop.
        ask_first: The names of its tools that wait for a person's approval. As a dict, it gives
            each a function of the call's arguments, and only calls for which that holds wait.
        when: A function of each role's latest report. A Graph runs this role only if it holds.
        options: Further arguments for its `Agent`, such as `hooks`.
    """

    def __init__(
        self,
        name: str,
        prompt: str,
        tools: Iterable[Any] = (),
        needs: Iterable[str] = (),
        *,
        ask_first: Iterable[str] | Mapping[str, Callable[[Any], object]] = (),
        when: Callable[[Mapping[str, str]], object] | None = None,
        **options: Any,
    ) -> None:
        self.name, self.prompt = name, prompt
        self.tools, self.needs = _list(tools), _list(needs)
        self.ask_first = dict(ask_first) if isinstance(ask_first, Mapping) else _list(ask_first)
        self.when, self.own_options = when, options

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
            only_if = self.ask_first if isinstance(self.ask_first, dict) else None
            hook = AskFirst(*self.ask_first, only_if=only_if)
            options["hooks"] = [*options.get("hooks", ()), hook]
        return options

    def __repr__(self) -> str:
        return f"Role({self.name!r})"


class Turn:
    """What the user says, then the steps of a good run, then the reply.

    A step is a `call(...)` or a `says(...)`. The steps in a list are taken in parallel.
    """

    def __init__(self, message: str, *steps: Any) -> None:
        self.message, self.steps = message, steps

    def __repr__(self) -> str:
        return f"Turn({', '.join(map(repr, (self.message, *self.steps)))})"


@dataclass(frozen=True)
class Says:
    role: str
    text: str


def says(role: str, text: str) -> Says:
    """A step in which a role writes.

    Straight after the role's own calls it is its report, which one agent need not write. Anywhere
    else it is work, such as a draft or a review, and every pattern pays for it.
    """
    return Says(role, text)


def _list(given: Any) -> list[Any]:
    """One name or tool without its brackets means the same."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | dict)
    return list(given) if is_many else [] if given is None else [given]
