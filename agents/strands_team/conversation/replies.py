"""The reply in a Swarm's or a Graph's result, and what later turns may know of it."""

from collections.abc import Container
from typing import Any

from strands import Agent
from strands.multiagent import Status, Swarm
from strands.multiagent.graph import Graph, GraphNode

from ..parts.edges import ROUTER, Route
from ..parts.nodes import output_of
from ..rules.calls import last_uses
from ..this_turn import ThisTurn
from .record import PastTurn

NO_WORK = "Nothing was done, because no role's condition holds for this message."


def of_a_swarm(swarm: Swarm, turn: ThisTurn) -> PastTurn:
    path = [member.node_id for member in swarm.state.node_history]
    if swarm.state.completion_status != Status.COMPLETED:
        _raise_the_cause(swarm)
        last = " -> ".join(path[-4:])
        raise RuntimeError(f"The swarm failed: it made {len(path)} hand-offs, the last {last}")
    shared = swarm.shared_context.context.values()
    notes = [f"{key}: {value}" for own in shared for key, value in own.items()]
    reply = turn.reply or output_of(swarm.state.results[path[-1]])
    return PastTurn(said=turn.message, reply=reply, notes=[*notes, *filter(None, [turn.notes])])


def of_a_graph(graph: Graph, turn: ThisTurn, reporters: Container[Any]) -> PastTurn:
    """The last node to run answers. If several end side by side, the user hears from them all."""
    ran = graph.state.execution_order
    if graph.state.status != Status.COMPLETED:
        _raise_the_cause(graph)
        raise RuntimeError(f"The graph stopped at {ran[-1].node_id}: no `when` ended its loop.")
    reports = {n: text for n, done in graph.state.results.items() if (text := output_of(done))}
    route = Route.model_validate_json(reports.pop(ROUTER)) if _has_a_router(graph) else None
    last: list[GraphNode] = []
    for node in reversed(ran):
        can_answer = node.node_id in reports and node.executor not in reporters
        if can_answer and not any(node in _up_to(later) for later in last):
            last.append(node)
    reply = "\n\n".join(reports[name] for name, node in graph.nodes.items() if node in last)
    if not reports:
        reply = route.reply if route and not route.roles else NO_WORK
    return PastTurn(said=turn.message, reply=reply, reports=reports)


def has_the_last_word(team: Any, agent: Agent) -> bool:
    """Whether the reply will be this agent's next answer, and nothing else."""
    if isinstance(team, Agent):
        asked = [team.tool_registry.registry.get(use["name"]) for use in last_uses(team)]
        is_a_delegate = len(asked) == 1 and getattr(asked[0], "delegate", False)
        return agent is team or bool(is_a_delegate and getattr(asked[0], "agent", None) is agent)
    nodes = team.nodes.values() if isinstance(team, Graph) else ()
    if not (own := next((node for node in nodes if node.executor is agent), None)):
        return False
    others = [node for node in nodes if node is not own and node.execution_status != Status.PENDING]
    are_before_it = (n.execution_status == Status.COMPLETED and n in _up_to(own) for n in others)
    return all(are_before_it) and not any(edge.from_node is own for edge in team.edges)


def _has_a_router(graph: Graph) -> bool:
    node = graph.nodes.get(ROUTER)
    kind = getattr(node and node.executor, "_default_structured_output_model", None)
    return bool(kind and issubclass(kind, Route))


def _up_to(node: GraphNode) -> set[GraphNode]:
    """The node, and all that lead to it."""
    found, pending = {node}, [node]
    while pending:
        pending += (new := pending.pop().dependencies - found)
        found |= new
    return found


def _raise_the_cause(team: Swarm | Graph) -> None:
    """Neither raises at a limit, and a Swarm does not for an error."""
    for name, node in team.state.results.items():
        if isinstance(node.result, Exception):
            raise node.result
        if node.status == Status.FAILED:
            raise RuntimeError(f"{name} failed: {node.result}")
