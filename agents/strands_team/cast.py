"""The `agent` that a wiring is given. It makes a fresh agent of a role."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from strands import Agent
from strands.models.model import Model

from .endings import MAX_TURNS
from .order import in_order
from .roles import Role, merged
from .rules import Guard

ModelFor = Callable[[str], Model]
"""Gives a role its model."""

AT_ONCE = 8
"""How many agents may work side by side for one lead, or on one list."""


class Cast:
    def __init__(
        self, roles: Sequence[Role], model_for: ModelFor | None, instructions: str, guard: Guard
    ) -> None:
        self.guard = guard
        self.roles = {role.name: role for role in roles}
        self._model_for, self._instructions = model_for, instructions
        self.reporters: WeakSet[Any] = WeakSet()
        """The agents whose words are for other agents or for code, and never for the user."""
        self.turns: WeakKeyDictionary[Agent, int] = WeakKeyDictionary()

    def __call__(
        self,
        role: Role | str,
        how: str = "",
        *,
        to_user: bool = False,
        tools: Iterable[Any] = (),
        hooks: Iterable[Any] = (),
        turns: int = MAX_TURNS,
    ) -> Agent:
        """A fresh agent.

        Args:
            role: One of the team's, by its name, or one that the wiring adds.
            how: What the wiring adds to the role's prompt.
            to_user: The user may read its words, so it is given the team's instructions.
            tools: The wiring's, beside the role's own.
            hooks: The same.
            turns: The most model calls that it may make for one piece of work.
        """
        role = self.role(role)
        if not self._model_for:
            raise ValueError("To make an agent of a role, give the Conversation a `model_for`.")
        has_instructions = f"\n{self._instructions}\n" in f"\n{role.prompt.strip()}\n"
        parts = self._instructions if to_user and not has_instructions else "", role.prompt, how
        # By default an agent prints all that it says, and forgets all but its last 40 messages.
        options: dict[str, Any] = {"callback_handler": None, "context_manager": False}
        options |= role.options
        if "conversation_manager" in options and options["context_manager"] is False:
            del options["context_manager"]
        options["hooks"] = [*options.get("hooks", ()), *hooks]
        agent = Agent(
            name=role.name,
            description=role.description,
            model=self._model_for(role.name),
            system_prompt="\n".join(filter(None, parts)),
            tools=[*role.tools, *tools],
            **options,
        )
        if not to_user:
            self.reporters.add(agent)
        self.turns[agent] = turns
        return agent

    def role(self, role: Role | str) -> Role:
        if isinstance(role, Role):
            return role
        if role not in self.roles:
            known = ", ".join(self.roles) or "none"
            raise ValueError(f"The wiring names {role!r}, which is not a role. There are: {known}.")
        return self.roles[role]

    def tool_name(self, role: str) -> str:
        """What a lead calls it. The SDK takes `a-b` and `a_b` for one name."""
        alike = sorted(n for n in self.roles if n.replace("-", "_") == role.replace("-", "_"))
        return f"ask_{role}" if role == alike[0] else f"ask_{role}_{alike.index(role) + 1}"

    def roster(self) -> str:
        """What a lead is told of the roles."""
        roles = in_order(list(self.roles.values()))
        return "\n".join(f"{role.name}: {role.description}" for role in roles)

    def merged(self, name: str, roles: Iterable[str]) -> Role:
        """One role with the prompts and the tools of these."""
        return merged(name, list(map(self.role, roles)))


class CastWithNoRoles(Cast):
    """With no roles to look up, a name gives that agent's model, as `model_for` does."""

    def __call__(self, role: Role | str, *args: Any, **kwargs: Any) -> Any:
        if isinstance(role, str) and self._model_for:
            return self._model_for(role)
        return super().__call__(role, *args, **kwargs)
