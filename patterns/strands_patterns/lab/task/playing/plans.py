"""How an offline lead cuts the steps that are left into tasks."""

from collections.abc import Callable, Sequence
from itertools import groupby

from ..reading.example import Example
from ..reading.steps import Step

Task = list[Step]
"""The work of one agent."""


def waves(example: Example, steps: Sequence[Step]) -> list[list[Task]]:
    """The tasks of a wave are parallel. Each of several like items gets an agent of its own."""
    made: list[list[Task]] = []
    home: dict[object, Task] = {}
    whole = _kept_whole(example, steps)
    for _, batch in groupby(steps, key=lambda step: step.batch):
        tasks: dict[object, Task] = {}
        for step in batch:
            # One agent takes all of a role's steps in a lane, and all that one report is about.
            unit = (step.lane, step.role) if step.lane and step.visit not in whole else step.report
            if unit in home:
                home[unit].append(step)
                continue
            is_item = (step.is_item or step.lane) and step.visit not in whole
            task = tasks.setdefault(step if is_item else step.role, [])
            task.append(step)
            home |= {unit: task} if unit else {}
        last = made[-1][0] if made and len(made[-1]) == len(tasks) == 1 else None
        if last and last[0].role in tasks and not (last[0].is_item and last[0].visit not in whole):
            last += tasks[last[0].role]
            home |= {step.report: last for step in last if step.report}
        elif tasks:
            made.append(list(tasks.values()))
    return made


def _kept_whole(example: Example, steps: Sequence[Step]) -> set[int]:
    """Code goes on as soon as a role has reported, so that role must finish in one task."""
    team = example.team
    feeding = {need for name in team.led_by_code for need in team.roles[name].needs}
    batches: dict[int, set[int]] = {}
    for step in steps:
        batches.setdefault(step.visit, set()).add(step.batch)
    return {
        step.visit
        for step in steps
        if step.role in team.led_by_code or (step.role in feeding and len(batches[step.visit]) > 1)
    }


def lap(
    example: Example,
    steps: Sequence[Step],
    is_known: Callable[[Step], bool],
    needs_a_brief: Callable[[str], bool],
) -> list[Task]:
    """As many tasks as a Graph can take at once, with the roles' `needs` for its edges."""
    team = example.team
    tasks: list[Task] = []
    planned: set[Step] = set()
    waits: dict[str, set[str]] = {}
    """For each role in the lap, those that its edges have it wait for."""
    for wave in waves(example, steps):
        roles = {task[0].role for task in wave}
        by_code = {role for role in roles if _is_started_by_code(example, role, set(waits))}
        others = [task for task in wave if task[0].role not in by_code]
        if waits and not all(_fits(example, task, planned, waits, is_known) for task in others):
            break
        tasks += [
            task
            for task in wave
            if task[0].role not in by_code
            or (task[0].role not in waits and needs_a_brief(task[0].role))
        ]
        waits |= {role: _upstream(team.roles[role].needs, waits) for role in roles - waits.keys()}
        planned |= {step for task in wave for step in task}
    return tasks


def _is_started_by_code(example: Example, role: str, planned: set[str]) -> bool:
    team = example.team
    return role in team.led_by_code and bool(
        planned & (team.loops[role] or {*team.roles[role].needs})
    )


def _upstream(needs: Sequence[str], waits: dict[str, set[str]]) -> set[str]:
    return {role for need in needs if need in waits for role in (need, *waits[need])}


def _fits(
    example: Example,
    task: Task,
    planned: set[Step],
    waits: dict[str, set[str]],
    is_known: Callable[[Step], bool],
) -> bool:
    team, role = example.team, task[0].role
    needs = team.roles[role].needs
    is_needed = any(role in team.roles[r].needs and role not in team.loops[r] for r in waits)
    if role in waits or is_needed or (task[0].is_item and not is_known(task[0])):
        return False
    uses, bases = example.needs_of(task)
    # The router is told whose findings a role uses, and believes it. So a missing `needs` shows.
    if any(
        set(u.sources) <= planned and not (u.is_from_user or _from(u.sources, needs)) for u in uses
    ):
        return True
    rested_on = {
        step.role for basis in bases for step in example.rests_on(basis) if step in planned
    }
    awaited = {before.role for step in task for before in step.after if before in planned}
    return rested_on <= set(needs) and awaited <= _upstream(needs, waits)


def _from(sources: Sequence[Step], roles: Sequence[str]) -> bool:
    return any(step.role in roles for step in sources)
