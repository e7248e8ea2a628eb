"""A role describes one agent: its prompt, its tools, and whose reports it needs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any

from strands import Agent
from strands.models.model import Model

from .approval import AskFirst, hooks_of

ModelFor = Callable[[str], Model]
"""A function from an agent's name to its model."""


class Reports(dict[str, str]):
    """A stand-in for the reports given to `when` and `each`, which records the ones they read."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.read: list[str] = []
        self.was_listed = False

    def __getitem__(self, role: str) -> str:
        self.read.append(role)
        return super().get(role, "")

    def get(self, role: str, default: Any = None, /) -> Any:
        self.read.append(role)
        return super().get(role, default)

    def __iter__(self) -> Iterator[str]:
        self.was_listed = True
        return super().__iter__()

    def keys(self) -> Any:
        self.was_listed = True
        return super().keys()

    def values(self) -> Any:
        self.was_listed = True
        return super().values()

    def items(self) -> Any:
        self.was_listed = True
        return super().items()


class Role:
    """Describes one agent, independently of the pattern that will run it.

    Args:
        name: The agent's name. Other agents, `needs` and a task file's `KEEP_FROM` refer to it.
        prompt: The agent's system prompt.
        tools: Anything that Strands' `Agent(tools=...)` accepts.
        needs: The names of the roles whose reports this role uses. A report is what an agent tells
            other agents. Roles that need one another form a loop.
        ask_first: The names of the tools that need a person's approval. As a dict, it maps each
            name to a function of the call's arguments, and approval is needed when that is true.
        approver: A function that takes the user who answers an approval request, and returns
            whether that user may. By default only the conversation's own user may.
        when: A function of the reports so far. A Graph runs this role only if it returns true.
        each: A function of the reports so far, which returns a list of items. A Graph or a workflow
            gives each item to a new agent.
        options: Further arguments for the role's `Agent`, such as `hooks`.
    """

    def __init__(
        self,
        name: str,
        prompt: str,
        tools: Iterable[Any] = (),
        needs: Iterable[str] = (),
        *,
        ask_first: Iterable[str] | Mapping[str, Callable[[Any], object]] = (),
        approver: Callable[[Any], object] | None = None,
        when: Callable[[Mapping[str, str]], object] | None = None,
        each: Callable[[Mapping[str, str]], Iterable[object]] | None = None,
        **options: Any,
    ) -> None:
        self.name, self.prompt = name, prompt
        self.tools, self.needs = listed(tools), listed(needs)
        self.ask_first = dict(ask_first) if isinstance(ask_first, Mapping) else listed(ask_first)
        self.approver, self.when, self.each = approver, when, each
        self.own_options = options

    @property
    def description(self) -> str:
        """The text that describes this role to other agents."""
        if "description" in self.own_options:
            return str(self.own_options["description"])
        sentences = [re.split(r"(?<=[.!?])\s|\n", self.prompt.strip())[0][:200]]
        if names := [tool.tool_name for tool in self.tools if hasattr(tool, "tool_name")]:
            sentences.append(f"Tools: {', '.join(names)}.")
        if self.needs:
            sentences.append(f"Works after: {', '.join(self.needs)}.")
        return " ".join(sentences)

    @property
    def approval(self) -> AskFirst:
        """The `AskFirst` hook for the tools in `ask_first`."""
        only_if = self.ask_first if isinstance(self.ask_first, dict) else None
        return AskFirst(*self.ask_first, only_if=only_if, approver=self.approver)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments for `Agent(**role.options)`, including the role's approval hook."""
        options = {key: value for key, value in self.own_options.items() if key != "description"}
        if self.ask_first:
            options["hooks"] = [*options.get("hooks", ()), self.approval]
        return options

    def with_hook(self, hook: object) -> "Role":
        """Return a copy of the role with one more hook."""
        role = copy(self)
        role.own_options = self.own_options | {"hooks": [hook, *self.own_options.get("hooks", ())]}
        return role

    def __repr__(self) -> str:
        return f"Role({self.name!r})"


def add_approvals(agent: Agent, roles: Sequence[Role]) -> None:
    """Add a role's approval hook to an agent that has the role's tool but not its options.

    An agent is left alone if its own role lists the same tool, and does not ask for approval.
    """
    own = (tool for role in roles if role.name == agent.name for tool in role.tools)
    covered = {tool for hook in hooks_of(agent) for tool in hook.tools}
    borrowed = set(agent.tool_names) - covered
    unasked = set(names_of(list(own)))
    for role in roles:
        asked = borrowed.intersection(role.ask_first)
        if asked and (role.name == agent.name or asked - unasked):
            agent.hooks.add_hook(role.approval)


def listed(given: Any) -> list[Any]:
    """Return the value as a list, so that a single name or tool needs no brackets."""
    if given is None:
        return []
    is_many = isinstance(given, Iterable) and not isinstance(given, str | dict)
    return list(given) if is_many else [given]


def names_of(tools: Any) -> list[str]:
    """Return the names of one tool or of several, each given as the tool or as its name."""
    return [str(getattr(tool, "tool_name", tool)) for tool in listed(tools)]
