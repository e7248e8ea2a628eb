"""Each role is a node, its `needs` are the edges into it, and its `when` is their condition.
The last role to run answers the user."""

from collections.abc import Collection, Sequence
from typing import Any

from strands.multiagent import GraphBuilder
from strands.multiagent.graph import Graph

from strands_team import Cast, Conversation, Each, ModelFor, Role, Rule, Send, Start, router, when

from .layout import ROUTER, START, Layout, Node

REPORT = "Do only your own part. Your report goes to {}, so don't say whether their part is done."
EITHER = """\
Do only your own part. Your report goes to {} if there is work for them. If not, it goes to the \
user, so write it for both, and name any ids you found."""
ANSWER = "Do your own part. Then answer the user, and name any ids you found."


def prompt_for(node: Node) -> str:
    if not node.followers:
        return ANSWER
    return (EITHER if node.may_answer else REPORT).format(", ".join(node.followers))


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    routes: bool | None = None,
    checkers: Collection[str] = (),
    **options: Any,
) -> Send:
    """Gives `send`. The other options are those of `Conversation`.

    Args:
        routes: Messages start at different roles, so a router comes first. By default that is so
            where there are several roles, and none needs another.
        checkers: The roles whose verdict is not for the user, who gets the work that they passed.
    """
    layout = Layout(roles, routes, checkers)

    def team(agent: Cast) -> Graph:
        graph = GraphBuilder()
        if ROUTER in layout.entry_points:
            graph.add_node(agent(router(agent), to_user=True), ROUTER)
        if START in layout.entry_points:
            graph.add_node(Start(), START)
        for node in layout.nodes:
            given = node.name, prompt_for(node)
            if node.has_items:
                graph.add_node(Each(agent, *given, to_user=node.may_answer), node.name)
            else:
                graph.add_node(agent(*given, to_user=node.may_answer), node.name)
        for edge in layout.edges:
            condition = None if edge.is_plain else when(edge.to, passes_on=edge.passes_on)
            graph.add_edge(edge.source, edge.to, condition)
        for name in layout.entry_points:
            graph.set_entry_point(name)
        return graph.set_max_node_executions(layout.most_runs).build()

    conversation = Conversation(
        team, roles, model_for, instructions=instructions, rules=rules, **options
    )
    return conversation.send
