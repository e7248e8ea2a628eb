"""A Graph node that gives each item of a list a fresh agent. A Graph's own nodes are fixed before
it runs, and the list may not be known until then."""

import asyncio
from collections.abc import Iterable
from typing import Any

from strands.agent.invocation_context import InvocationContext
from strands.interrupt import Interrupt, InterruptException
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, Status

from ..cast import AT_ONCE, Cast
from ..outcomes import Json
from ..roles import Reports
from ..rules.blocked import Assignment
from ..rules.calls import identity
from ..this_turn import ThisTurn
from .nodes import inputs_of, outputs

MAX_ITEMS = 5000
ITEM = "Work only on this item, as others have the rest: "
NO_ITEMS = "There were no items."


class Each(MultiAgentBase):
    """Takes what `agent(...)` takes. Its output is the report on each item, in the list's order."""

    def __init__(self, agent: Cast, role: str, how: str = "", *, to_user: bool = False) -> None:
        super().__init__()
        self.cast, self.role, self.how, self.to_user = agent, agent.role(role), how, to_user
        self.hooks: list[Any] = []
        """For each of its agents."""
        if not to_user:
            agent.reporters.add(self)

    async def invoke_async(
        self,
        task: Any,
        invocation_state: Json | None = None,
        *,
        invocation_context: InvocationContext | None = None,
        **_: Any,
    ) -> MultiAgentResult:
        turn, slots = ThisTurn.of(invocation_state), asyncio.Semaphore(AT_ONCE)
        reports = dict.fromkeys(self._items(task, turn), "")
        waiting: list[Interrupt] = []
        given_at = (blocked := self.cast.guard.blocked).now()

        async def work(item: str) -> None:
            async with slots:
                agent = self.cast(self.role, self.how, to_user=self.to_user, hooks=self.hooks)
                blocked.note_start(identity(agent), Assignment(identity(agent), given_at))
                prompt: Any = [*task, {"text": ITEM + item}]
                try:
                    result = await agent.invoke_async(
                        prompt,
                        invocation_state=turn.state(),
                        invocation_context=invocation_context,
                    )
                    reports[item] = str(result).strip()
                except InterruptException as needs_approval:  # The other items go on.
                    waiting.append(needs_approval.interrupt)

        try:
            async with asyncio.TaskGroup() as group:
                for item in reports:
                    group.create_task(work(item))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        if waiting:
            return MultiAgentResult(Status.INTERRUPTED, interrupts=waiting)
        done = [f"On {item:.80}: {report}" for item, report in reports.items()]
        return outputs(done or [NO_ITEMS])

    def _items(self, task: Any, turn: ThisTurn) -> list[str]:
        """Each once, however often a report has named it."""
        name, each = self.role.name, self.role.each
        if not each:
            raise ValueError(f"Give the {name} an `each`, which lists its items.")
        now = {parent: "".join(texts).strip() for parent, texts in inputs_of(task).items()}
        earlier = {need: turn.reports[need] for need in self.role.needs if need in turn.reports}
        try:
            found = each(Reports({"user": turn.message} | earlier | now))
            if isinstance(found, str) or not isinstance(found, Iterable):
                raise TypeError(f"it gave {found!r:.40}, and not a list")
            items = list(dict.fromkeys(str(item).strip() for item in found))
        except Exception as error:
            raise RuntimeError(f"The {name}'s `each` failed: {error}") from error
        if len(items) > MAX_ITEMS:
            raise RuntimeError(f"The {name}'s `each` gave over {MAX_ITEMS:,} items.")
        return [item for item in items if item]
