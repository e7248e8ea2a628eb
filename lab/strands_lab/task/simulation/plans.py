"""Divides a turn's steps into the tasks that an offline lead gives out."""

from collections.abc import Sequence
from itertools import groupby

from ..reading.steps import Step

Task = list[Step]
"""The work of one agent."""


def waves(steps: Sequence[Step]) -> list[list[Task]]:
    """Group the steps into waves of parallel tasks. Each item of a list is a task of its own."""
    made: list[list[Task]] = []
    home: dict[object, Task] = {}
    for _, batch in groupby(steps, key=lambda step: step.batch):
        tasks: dict[object, Task] = {}
        for step in batch:
            # One agent takes all of a role's steps in a lane, and all that one report is about.
            unit = (step.lane, step.role) if step.lane else step.report
            if unit in home:
                home[unit].append(step)
                continue
            is_item = step.is_item or step.lane
            task = tasks.setdefault(step if is_item else step.role, [])
            task.append(step)
            home |= {unit: task} if unit else {}
        last = made[-1][0] if made and len(made[-1]) == len(tasks) == 1 else None
        if last and last[0].role in tasks and not last[0].is_item:
            last += tasks[last[0].role]
            home |= {step.report: last for step in last if step.report}
        elif tasks:
            made.append(list(tasks.values()))
    return made
