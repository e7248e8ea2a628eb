"""Extracts the reply from a Swarm's or a Graph's result, with what later turns should remember."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from strands import Agent
from strands.multiagent import Status, Swarm
from strands.multiagent.base import NodeResult
from strands.multiagent.graph import Graph, GraphNode

from ..teams import output_of
from .replay.positions import Position
from .storage.record import PastTurn

NO_WORK = "Nothing was done, because this message met no role's `when` condition."


def of_a_swarm(swarm: Swarm, said: str) -> tuple[PastTurn, Any]:
    """Return the turn and its structured output. The last member to run gives the reply."""
    last = swarm.state.results[swarm.state.node_history[-1].node_id]
    shared = swarm.shared_context.context.values()
    notes = [f"{key}: {value}" for own in shared for key, value in own.items()]
    return PastTurn(said=said, reply=output_of(last), notes=notes), _structured_output([last])


def of_a_graph(
    graph: Graph, said: str, roles: Collection[str], checkers: Mapping[str, str]
) -> tuple[PastTurn, Any]:
    """Return the turn and its structured output.

    The last node to run gives the reply. If several branches end in parallel, their outputs are
    joined.
    """
    outputs = {name: output_of(done) for name, done in graph.state.results.items()}
    reports = {n: text for n, text in outputs.items() if text and not _is_a_route(graph, n, roles)}
    last: list[GraphNode] = []
    for node in reversed(graph.state.execution_order):
        if node.node_id in reports and not any(node in _up_to(later) for later in last):
            last.append(node)
    names = (node.node_id for node in last)
    authors = {checkers[name] if checkers.get(name) in reports else name for name in names}
    reply = "\n\n".join(reports[name] for name in graph.nodes if name in authors)
    output = _structured_output([graph.state.results[name] for name in authors])
    return PastTurn(said=said, reply=reply or NO_WORK, reports=reports), output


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
        return bool(getattr(tool, "delegate", False)) and len(outer.run.calls) == 1
    if not (own := next((node for node in team.nodes.values() if node.executor is agent), None)):
        return False
    if isinstance(team, Swarm):
        return not team.state.handoff_node
    if any(edge.from_node is own for edge in team.edges):
        return False
    # If two nodes end in parallel, neither has the whole reply.
    before = _up_to(own)
    begun = (
        n for n in team.nodes.values() if n is not own and n.execution_status != Status.PENDING
    )
    return all(node.execution_status == Status.COMPLETED and node in before for node in begun)


def _structured_output(last: Sequence[NodeResult]) -> Any:
    """Return the answering agent's structured output, or None if several agents answered."""
    results = [result for node in last for result in node.get_agent_results()]
    return results[0].structured_output if len(results) == 1 else None


def _is_a_route(graph: Graph, name: str, roles: Collection[str]) -> bool:
    """Return whether the node is a router: an entry node, not a role, with structured output."""
    is_first = bool(roles) and name not in roles and graph.nodes[name] in graph.entry_points
    leads_on = is_first and any(edge.from_node.node_id == name for edge in graph.edges)
    return leads_on and _structured_output([graph.state.results[name]]) is not None


def _up_to(node: GraphNode) -> set[GraphNode]:
    """Return the node, and all the nodes that lead to it."""
    found, pending = {node}, [node]
    while pending:
        pending += (new := pending.pop().dependencies - found)
        found |= new
    return found
