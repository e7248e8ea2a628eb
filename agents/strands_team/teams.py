"""Lists what is inside an Agent, a Swarm or a Graph, and explains why one stopped."""

from collections.abc import Container, Iterator
from typing import Any

from strands import Agent
from strands.multiagent import Status, Swarm
from strands.multiagent.base import NodeResult
from strands.multiagent.graph import Graph


def parts_of(team: Any) -> Iterator[tuple[str, Any]]:
    """Yield the name and the object of each agent or team that is directly inside this team."""
    if isinstance(team, Graph | Swarm):
        yield from ((name, node.executor) for name, node in team.nodes.items())
    elif isinstance(team, Agent):
        for name, tool in team.tool_registry.registry.items():
            if tool.tool_type == "agent" and hasattr(tool, "agent"):  # From as_tool().
                yield name, tool.agent


def all_in(team: Any) -> Iterator[Any]:
    """Yield the team, and everything that is nested in it."""
    yield team
    for _, part in parts_of(team):
        yield from all_in(part)


def output_of(node: NodeResult) -> str:
    """Return the text that a finished node passes on."""
    return "\n".join(str(result).strip() for result in node.get_agent_results())


def raise_unless_completed(team: Swarm | Graph, cut_off: Container[Any] = ()) -> None:
    """Raise an error that says why a Swarm or a Graph did not complete.

    The SDK raises for neither when a limit is reached, and not for a Swarm when a member fails.
    `cut_off` has the agents that were cancelled while they ran.
    """
    status = team.state.completion_status if isinstance(team, Swarm) else team.state.status
    if status == Status.COMPLETED:
        return
    for name, node in team.state.results.items():
        if isinstance(node.result, Exception):
            raise node.result
        if node.status == Status.FAILED:
            if isinstance(inner := team.nodes[name].executor, Swarm | Graph):
                raise_unless_completed(inner, cut_off)
            raise RuntimeError(f"{name} failed: {node.result}")
    if isinstance(team, Swarm):
        raise RuntimeError(f"The swarm stopped: {_why_a_swarm_stopped(team, cut_off)}.")
    raise RuntimeError(f"The graph stopped: {_why_a_graph_stopped(team)}.")


def _why_a_swarm_stopped(swarm: Swarm, cut_off: Container[Any]) -> str:
    path, member = [node.node_id for node in swarm.state.node_history], swarm.state.current_node
    last = " -> ".join(path[-4:])
    if member and member.executor in cut_off:
        return f"{member.node_id} timed out, with node_timeout={swarm.node_timeout:g} s"
    if len(path) >= swarm.max_handoffs:
        return f"it reached its hand-off limit, max_handoffs={swarm.max_handoffs}, after {last}"
    if len(path) >= swarm.max_iterations:
        return f"it reached its node limit, max_iterations={swarm.max_iterations}, after {last}"
    if swarm.state.execution_time >= int(min(swarm.execution_timeout * 1000, 2**53)):
        return f"it timed out, with execution_timeout={swarm.execution_timeout:g} s"
    window = swarm.repetitive_handoff_detection_window
    is_repeating = len(set(path[-window:])) < swarm.repetitive_handoff_min_unique_agents
    if 0 < window <= len(path) and is_repeating:
        return f"the same agents kept handing off to each other, {last}"
    return f"a hook cancelled {member.node_id if member else 'it'}"


def _why_a_graph_stopped(graph: Graph) -> str:
    path, most = [node.node_id for node in graph.state.execution_order], graph.max_node_executions
    if most is not None and len(path) >= most:
        last = " -> ".join(path[-4:])
        return f"it reached its node limit, max_node_executions={most}, after {last}"
    if graph.execution_timeout is not None:
        return f"it timed out, with execution_timeout={graph.execution_timeout:g} s"
    return "a node did not finish"
