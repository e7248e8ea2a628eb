"""Builds a Strands Graph from a fixed list of tasks, so that each task runs exactly once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from strands import Agent
from strands.multiagent import GraphBuilder
from strands.multiagent.base import MultiAgentBase, NodeResult, Status
from strands.multiagent.graph import GraphState


@dataclass(frozen=True)
class Task:
    """One step of the workflow, and the names of the steps whose output it needs."""

    name: str
    role: str
    needs: tuple[str, ...] = ()
    subject: str = ""
    """What the task works on, such as one web page, when its role has several tasks."""


def check(tasks: Sequence[Task]) -> None:
    """Raise ValueError for a repeated name, an unknown task or a cycle."""
    needs = {task.name: task.needs for task in tasks}
    if len(needs) < len(tasks):
        names = [task.name for task in tasks]
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"Two tasks have the same name, {repeated!r}. Rename one of them.")
    for task in tasks:
        if unknown := [name for name in task.needs if name not in needs]:
            raise ValueError(f"Task {task.name!r} needs {unknown[0]!r}, which is not a task.")
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        raise ValueError(f"The tasks form a cycle: {' -> '.join(error.args[1])}") from None


def all_done(*parents: str) -> Callable[[GraphState], bool]:
    """Return the condition for each edge into a node that must wait for all its parents."""
    asked: tuple[GraphState, int] | None = None
    are_done = False

    def condition(state: GraphState) -> bool:
        nonlocal asked, are_done
        # Strands calls this once for each edge, so cache the answer until another node finishes.
        if not asked or asked[0] is not state or asked[1] != len(state.results):
            asked = state, len(state.results)
            results = (state.results.get(name) for name in parents)
            are_done = all(result and result.status == Status.COMPLETED for result in results)
        return are_done

    return condition


def outputs_of(results: Mapping[str, NodeResult]) -> dict[str, str]:
    """Return the text of each node that has finished."""
    return {
        name: "\n".join(str(result).strip() for result in node.get_agent_results())
        for name, node in results.items()
        if node.status == Status.COMPLETED
    }


def graph_of(
    tasks: Sequence[Task], node_for: Callable[[Task], Agent | MultiAgentBase]
) -> GraphBuilder:
    """Check the tasks, and return a builder with the node that `node_for` makes for each."""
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
