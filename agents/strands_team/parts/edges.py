"""Conditions for a Graph's edges. By itself, a Graph runs a node whenever any parent finishes."""

import json
from collections.abc import Callable, Collection
from typing import Any, Literal

from pydantic import BaseModel, create_model
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, Status
from strands.multiagent.graph import EdgeConditionWithContext, Graph, GraphState

from ..cast import Cast
from ..roles import Reports, Role
from ..this_turn import ThisTurn
from .nodes import output_of, outputs

ROUTER = "router"
ROUTE = """\
Name each role that has work to do on the user's message, or may have, and leave the reply empty. \
If none has, name none and give the reply yourself. The roles are:"""


def in_a_fixed_order(graph: Graph) -> Graph:
    """A node reads its parents' output in the order of a set, which differs in each process. That
    would spoil a provider's cache, and a replay."""
    place = {name: number for number, name in enumerate(graph.nodes)}
    edges: Any = sorted(graph.edges, key=lambda edge: place[edge.from_node.node_id])
    graph.edges = edges
    return graph


def all_done(*parents: str) -> Callable[[GraphState], bool]:
    """For each edge into a node that must wait for all its parents."""
    asked: tuple[GraphState, int] | None = None
    are_done = False

    def condition(state: GraphState) -> bool:
        nonlocal asked, are_done
        # It is asked once for every edge, so the answer is kept until this run's next node ends.
        if not asked or asked[0] is not state or asked[1] != len(state.results):
            asked = state, len(state.results)
            results = (state.results.get(name) for name in parents)
            are_done = all(result and result.status == Status.COMPLETED for result in results)
        return are_done

    return condition


def when(role: str, *, passes_on: bool = True) -> EdgeConditionWithContext:
    """For each edge into a role's node. It holds once no role before that one has work left, and
    if the role's own `when` does. After a `router`, the role must also be on the route.

    With `passes_on=False` the edge can start the node, and shows it nothing.
    """

    def condition(state: GraphState, *, invocation_state: dict[str, Any], **_: Any) -> bool:
        turn = ThisTurn.of(invocation_state)
        # The Graph asks again as the node starts, to choose whose output it is shown.
        if turn.team.nodes[role].execution_status == Status.EXECUTING:
            return passes_on
        is_next = not any(_has_work(other, state, turn) for other in turn.earlier[role])
        return is_next and _has_work(role, state, turn)

    return condition


def _has_work(name: str, state: GraphState, turn: ThisTurn) -> bool:
    """A parent has finished since it last did, and its `when` holds."""
    role, route = turn.roles[name], _route(state)
    ended = {node.node_id: number for number, node in enumerate(state.execution_order)}
    has_news = any(ended.get(parent, -1) > ended.get(name, -1) for parent in role.needs)
    if route is None:
        has_work = has_news or (name not in ended and not turn.earlier[name])
    else:  # The router does not overrule code, which takes the branches and ends the loops.
        is_in_a_loop = any(name in turn.roles[other].needs for other in turn.earlier[name])
        is_left_to_code = bool(role.when) or is_in_a_loop
        is_chosen = name in route
        has_work = (is_chosen and name not in ended) or (
            has_news and (is_chosen or is_left_to_code)
        )
    if not (has_work and role.when):
        return bool(has_work)
    try:
        return bool(role.when(_reports(state, turn, route)))
    except Exception as error:
        hint = 'A role that has not reported yet gives "".'
        raise RuntimeError(f"The {name}'s `when` failed. {hint} {error}") from error


def _reports(state: GraphState, turn: ThisTurn, route: Collection[str] | None) -> Reports:
    """A role that the router has left out stands by its report from an earlier turn."""
    earlier = {n: text for n, text in turn.reports.items() if route is not None and n not in route}
    now = {name: output_of(result) for name, result in state.results.items()}
    return Reports({"user": turn.message} | earlier | now)


def _route(state: GraphState) -> list[str] | None:
    if ROUTER not in state.results:
        return None
    return list(json.loads(output_of(state.results[ROUTER]))["roles"])


class Route(BaseModel):
    """Either roles and an empty reply, or no roles and the reply to the user."""

    roles: list[str]
    reply: str


def router(agent: Cast) -> Role:
    """For a Graph's first node, where messages start at different roles."""
    names: Any = Literal[tuple(sorted(agent.roles))]
    route = create_model("Route", __base__=Route, __doc__=Route.__doc__, roles=(list[names], ...))
    return Role(
        ROUTER,
        f"{ROUTE}\n{agent.roster()}",
        structured_output_model=route,
        # The SDK's own words name no tool, and a small model answers them with more prose.
        structured_output_prompt="Give that answer by calling Route. Write nothing else.",
    )


class Start(MultiAgentBase):
    """A first node that does nothing. An entry point can have no condition, and an edge can."""

    async def invoke_async(self, *_: Any, **__: Any) -> MultiAgentResult:
        return outputs([])
