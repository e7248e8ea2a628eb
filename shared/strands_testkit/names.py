"""Which name of the test's an agent answers to."""

from collections.abc import Container
from typing import Any
from weakref import WeakKeyDictionary

from .calls import UNNAMED

NO_AGENT = "no-agent"
_SDK_DEFAULT = "Strands Agents"
_NAMELESS = _SDK_DEFAULT, "subagent"


class Names:
    def __init__(self) -> None:
        self.aliases: list[tuple[str, object, str | None]] = []
        self.used: set[str] = set()
        self.nodes: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
        self.latest: WeakKeyDictionary[Any, str] = WeakKeyDictionary()

    def of_agent(self, agent: Any, tool: str | None, known: Container[str] | None) -> str:
        """`tool` is the one that the agent runs in. A nameless agent takes that name, or its
        node's, if the name is `known` or nothing is."""
        nameless = agent.name in _NAMELESS
        name = self._alias(agent, (agent.system_prompt or "") if nameless else "")
        if not name and nameless:
            places = (p for p in (self.nodes.get(agent), tool) if p and p not in _NAMELESS)
            name = next((place for place in places if known is None or place in known), None)
        self.latest[agent] = name or (UNNAMED if agent.name == _SDK_DEFAULT else str(agent.name))
        return self.latest[agent]

    def of_prompt(self, prompt: str) -> str:
        """For a model that is called outside any agent's loop, as by a summariser."""
        return self._alias(NO_AGENT, prompt) or NO_AGENT

    def is_borrowed(self, agent: Any) -> bool:
        """Whether other agents could answer to this one's name without the test's meaning it."""
        return agent.name in _NAMELESS and not any(agent is given for _, given, _ in self.aliases)

    def _alias(self, agent: object, prompt: str) -> str | None:
        by_object = (name for name, given, _ in self.aliases if given is agent)
        by_prompt = (name for name, _, fragment in self.aliases if fragment and fragment in prompt)
        if name := next(by_object, None) or next(by_prompt, None):
            self.used.add(name)
        return name
