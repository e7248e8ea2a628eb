"""Which roles an offline router names for a turn, and what they do if the example gives them no
work in it."""

from collections.abc import Collection
from functools import cached_property

from strands_patterns.graph.plan import Plan, Requirement, endless_loop

from ..reading.example import Example
from ..reading.shape import Shape
from ..reading.steps import ExampleTurn, Step


class Routes:
    def __init__(self, example: Example, shape: Shape) -> None:
        self.example, self.team, self.shape = example, example.team, shape
        self._routes: dict[int, list[str]] = {}

    def of(self, turn: ExampleTurn) -> list[str]:
        """A router cannot know what will be found. So it names each role that has work in any turn
        with the same request, and the roles that those depend on."""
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

    def last_work(self, turn: ExampleTurn, roles: Collection[str]) -> list[Step]:
        """A `when` or an `each` reads only this message's reports. So a role that it reads, and
        that has no new work, goes over its last work again."""
        if any(step.role in roles for step in turn.steps) or not self._is_read(turn, roles):
            return []
        before = self.example.turns[: turn.number]
        own = [step for earlier in before for step in earlier.steps if step.role in roles]
        return [step for step in own if step.visit == own[-1].visit]

    def _is_read(self, turn: ExampleTurn, roles: Collection[str]) -> bool:
        readers = self.of(turn) if self.shape.routes else {step.role for step in turn.steps}
        return any(read in roles for name in readers for read in self.team.reads[name])

    def is_harmless(self, step: Step) -> bool:
        return not (step.call and (step.call.tool in self.team.effects or step.call.answer))

    def _knows(self, turn: ExampleTurn) -> set[str]:
        """Return who can answer a turn that has no steps, if the router itself cannot."""
        steps = [step for use in turn.reply_uses for step in use.sources]
        steps += self.example.rests_on(turn.reply_basis) if turn.reply_basis else []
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
