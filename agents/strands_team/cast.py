"""The `agent` that a wiring is given. It makes a fresh agent of a role, with all that goes around
it: the model, the rules, the approvals and the limits."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import Any
from weakref import WeakSet

from strands import Agent
from strands.hooks import AfterModelCallEvent
from strands.middleware import ExecuteToolContext, ExecuteToolStage
from strands.models.model import Model

from .endings import MAX_TURNS, Endings
from .order import in_order
from .retries import RetryBrokenStreams
from .roles import Role, merged
from .rules import Guard
from .rules.calls import is_a_colleague

ModelFor = Callable[[str], Model]
"""Gives a role its model."""

AT_ONCE = 8
"""How many agents may work side by side for one lead, or on one list."""


class Cast:
    def __init__(
        self,
        roles: Sequence[Role],
        model_for: ModelFor | None,
        instructions: str,
        guard: Guard,
        prepare: Callable[[Agent], None],
    ) -> None:
        self.guard = guard
        self.roles = {role.name: role for role in roles}
        self._model_for, self._instructions, self._prepare = model_for, instructions, prepare
        self._joined: WeakSet[Agent] = WeakSet()
        self.reporters: WeakSet[Any] = WeakSet()
        """The agents whose words are for colleagues or for code, and never for the user."""
        self.has_begun = False
        """A model has taken the user's message."""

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
        return self.join(agent, turns)

    def join(self, agent: Agent, turns: int = MAX_TURNS) -> Agent:
        """Puts the same around an agent that you have made yourself. The Conversation does this for
        each that it can find, which leaves only those that are made inside a tool."""
        if agent not in self._joined:
            self._joined.add(agent)
            agent.hooks.add_hook(Endings(turns + len(agent.tool_names), lambda: not self.has_begun))
            agent.hooks.add_hook(RetryBrokenStreams())
            agent.add_hook(self._note_the_start, AfterModelCallEvent)
            if any(map(is_a_colleague, agent.tool_registry.registry.values())):
                agent.add_middleware(ExecuteToolStage, _a_few_at_once())
            self._prepare(agent)
        return agent

    def _note_the_start(self, event: AfterModelCallEvent) -> None:
        if event.stop_response and event.stop_response.stop_reason != "guardrail_intervened":
            self.has_begun = True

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


def _a_few_at_once() -> Any:
    """The SDK starts all the calls of one reply together."""
    slots = asyncio.Semaphore(AT_ONCE)

    async def in_a_slot(context: ExecuteToolContext, run: Any) -> AsyncIterator[Any]:
        async with slots if is_a_colleague(context.tool) else asyncio.Lock():
            async for event in run(context):
                yield event

    return in_a_slot
