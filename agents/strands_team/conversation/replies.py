"""The reply in a Swarm's or a Graph's result, and what later turns may know of it."""

from collections.abc import Container, Sequence
from typing import Any

from strands import Agent
from strands.multiagent import Status, Swarm
from strands.multiagent.base import NodeResult
from strands.multiagent.graph import Graph, GraphNode

from ..parts.edges import ROUTER, Route
from ..parts.nodes import output_of
from ..rules.calls import REPLY
from ..this_turn import ThisTurn
from .replay.positions import Position
from .storage.record import PastTurn

NO_WORK = "Nothing was done, because no role's condition holds for this message."


def of_a_swarm(swarm: Swarm, turn: ThisTurn) -> tuple[PastTurn, Any]:
    last = swarm.state.results[swarm.state.node_history[-1].node_id]
    shared = swarm.shared_context.context.values()
    notes = [f"{key}: {value}" for own in shared for key, value in own.items()]
    reply = turn.reply or output_of(last)
    ended = PastTurn(said=turn.message, reply=reply, notes=[*notes, *filter(None, [turn.notes])])
    return ended, _structured_output([last])


def of_a_graph(graph: Graph, turn: ThisTurn, reporters: Container[Any]) -> tuple[PastTurn, Any]:
    """The last node to run answers. If several end side by side, the user hears from them all."""
    ran = graph.state.execution_order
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
    output = _structured_output([graph.state.results[node.node_id] for node in last])
    return PastTurn(said=turn.message, reply=reply, reports=reports), output


def talks_to_the_user(team: Any, position: Position) -> bool:
    """Return whether the text that this agent writes next may be the reply."""
    assert position.run
    agent, outer = position.run.worker, position.run.outer
    if any(t.tool_type == "structured_output" for t in agent.tool_registry.dynamic_tools.values()):
        return False
    if agent is team:
        return True
    if not outer.run or outer.run.worker is not team:
        return False
    if isinstance(team, Agent):
        tool = outer.call and outer.call.has_started and outer.call.tool
        is_a_delegate = getattr(tool, "delegate", False) or getattr(tool, "delegates", False)
        return bool(is_a_delegate) and len(outer.run.calls) == 1
    if not (own := next((node for node in team.nodes.values() if node.executor is agent), None)):
        return False
    if isinstance(team, Swarm):
        return REPLY not in agent.tool_registry.registry and not team.state.handoff_node
    if any(edge.from_node is own for edge in team.edges):
        return False
    # Of two nodes that end side by side, neither has the whole reply.
    before = _up_to(own)
    begun = (
        n for n in team.nodes.values() if n is not own and n.execution_status != Status.PENDING
    )
    return all(node.execution_status == Status.COMPLETED and node in before for node in begun)


def _structured_output(last: Sequence[NodeResult]) -> Any:
    """If several agents answer together, no one output is the reply's."""
    results = [result for node in last for result in node.get_agent_results()]
    return results[0].structured_output if len(results) == 1 else None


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
