"""Variants of a case that `compare` and `choose` try: other assumptions, and other sizes."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Protocol

from strands_scenarios import HAND_OVERS
from strands_team import Role

from ..catalog import ONE_AGENT
from ..engine.job import Growth, Job, WhatIfs
from .growth import growths_of
from .reading.caveats import caveats
from .reading.example import Example
from .reading.items import listed_by
from .reading.team_file import TeamFile
from .reading.values import holds, is_prose

_RULES_ADDED = (
    "Your wiring does not pass **role.options to its agents, so strands-patterns added the rules "
    "for this run. Pass **role.options in your app, or the rules will not apply there."
)


class _Task(Protocol):
    source: TeamFile
    example: Example
    assumptions: Sequence[str]
    fixed_hand_over: str | None
    had_rules_added: bool

    def with_example(self, example: Example) -> Job: ...


class TaskWhatIfs(WhatIfs):
    hand_overs = HAND_OVERS

    def __init__(self, task: _Task) -> None:
        self._task, self._example, self._team = task, task.example, task.example.team

    @property
    def _can_change_the_roles(self) -> bool:
        """Return whether a variant may change the roles.

        A project always reads its own roles.py.
        """
        return not (self._task.fixed_hand_over or self._task.source.file.project)

    def hands_over_freely(self, pattern: str) -> bool:
        return pattern != ONE_AGENT or pattern in self._task.source.wirings

    def caveats(self, winner: str) -> list[str]:
        added = [_RULES_ADDED] if self._task.had_rules_added else []
        return [*self._task.assumptions, *caveats(self._example, winner), *added]

    def with_informed_lead(self) -> Job | None:
        has_prose = any(is_prose(turn.reply) for turn in self._example.turns)
        if self._team.instructions or not (has_prose and self._can_change_the_roles):
            return None
        return self._with(instructions=self._team.all_prompts.strip())

    def with_each(self) -> tuple[str, Job] | None:
        roles: list[Role] = []
        changed = []
        for role in self._team.listed:
            roles.append(role := copy(role))
            own = ([s for s in turn.steps if s.role == role.name] for turn in self._example.turns)
            if not role.each and (items := [item for steps in own for item in listed_by(steps)]):
                role.each = _finding(items)
                changed.append(role.name)
        if not (changed and self._can_change_the_roles):
            return None
        return " and the ".join(changed), self._with(listed=roles)

    def growths(self, window: int) -> dict[str, Growth]:
        return growths_of(
            self._example,
            window,
            lambda resolved: self._task.with_example(Example(self._team, resolved)),
        )

    def _with(self, **changes: Any) -> Job:
        team = replace(self._team, **changes)
        return self._task.with_example(Example(team, self._example.resolved))


def _finding(items: Sequence[str]) -> Callable[[Any], list[str]]:
    """Return a stand-in for a user's `each`, which finds only the items named in the reports."""
    return lambda reports: [i for i in items if any(holds(text, i) for text in reports.values())]
