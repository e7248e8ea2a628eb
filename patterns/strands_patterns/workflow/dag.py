"""A fixed set of tasks, checked and then built into a Graph in which each runs once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from strands import Agent
from strands.multiagent import GraphBuilder
from strands.multiagent.base import MultiAgentBase

from strands_team import all_done


@dataclass(frozen=True)
class Task:
    name: str
    role: str
    needs: tuple[str, ...] = ()
    subject: str = ""
    """What the task is about, where its role has several tasks."""


def check(tasks: Sequence[Task]) -> None:
    """Raise ValueError for a repeated name, an unknown task or a cycle."""
    needs = {task.name: task.needs for task in tasks}
    if len(needs) < len(tasks):
        raise ValueError("Two tasks have the same name.")
    for task in tasks:
        if unknown := [name for name in task.needs if name not in needs]:
            raise ValueError(f"Task {task.name!r} needs {unknown[0]!r}, which is not a task.")
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise ValueError(f"The tasks form a cycle: {' -> '.join(error.args[1])}") from None


def graph_of(
    tasks: Sequence[Task], node_for: Callable[[Task], Agent | MultiAgentBase]
) -> GraphBuilder:
    check(tasks)
    builder = GraphBuilder()
    for task in tasks:
        builder.add_node(node_for(task), task.name)
    for task in tasks:
        # A Graph runs a node when any parent finishes. The condition makes it wait for all.
        ready = all_done(*task.needs)
        for name in task.needs:
            builder.add_edge(name, task.name, condition=ready)
    return builder.set_max_node_executions(len(tasks))
