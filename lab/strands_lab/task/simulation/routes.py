"""Decides which roles an offline router names for a turn."""

from collections.abc import Collection
from functools import cached_property

from strands_patterns.graph.plan import Plan, Requirement, endless_loop

from ..reading.example import Example
from ..reading.shape import Shape
from ..reading.steps import ExampleTurn


class Routes:
    def __init__(self, example: Example, shape: Shape) -> None:
        self.example, self.team, self.shape = example, example.team, shape
        self._routes: dict[int, list[str]] = {}

    def of(self, turn: ExampleTurn) -> list[str]:
        """Return the roles to run in a turn.

        A router cannot know what the tools will return, so it names each role that works in any
        equivalent turn, and the roles that those depend on.
        """
        if turn.number not in self._routes:
            first = (step for step in turn.steps if step.batch == 0)
            opening = frozenset((step.role, step.call.tool if step.call else "") for step in first)
            working = self.shape.roles_for.get((opening, turn.message))
            named = self._completed(
                {*(working or (s.role for s in turn.steps))} or self._knows(turn)
            )
            self._routes[turn.number] = [name for name in self.team.roles if name in named]
        return self._routes[turn.number]

    def running(self, turn: ExampleTurn) -> Collection[str]:
        """Return the roles that a Graph of this task may run in the turn."""
        return self.of(turn) if self.shape.routes else self.team.roles

    def _knows(self, turn: ExampleTurn) -> set[str]:
        """Return the role that can answer a turn with no steps, if the router itself cannot."""
        steps = [step for use in turn.reply_uses for step in use.sources]
        steps += self.example.dependencies_of(turn.reply_basis) if turn.reply_basis else []
        return {max(steps, key=lambda step: step.number).role} if steps else set()

    def _completed(self, named: set[str]) -> set[str]:
        while unmet := [one for one in self._requirements if not one.is_met_by(named)]:
            between = (n for n in unmet[0].one_of if self.team.earlier[n] & named)
            named.add(next(between, unmet[0].one_of[0]))
        return named

    @cached_property
    def _requirements(self) -> list[Requirement]:
        roles = self.team.listed
        return [] if endless_loop(roles) else Plan(roles, routes=True).requirements
