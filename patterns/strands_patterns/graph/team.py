"""Each role is a node of a Graph, and the last role to run answers the user.

A role's `needs` are the edges into its node, and its `when` is the condition on those edges.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, field_validator
from strands import Agent
from strands.hooks import AfterNodeCallEvent, BeforeInvocationEvent
from strands.multiagent import GraphBuilder
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, Status
from strands.multiagent.graph import Graph, GraphState

from strands_patterns.errors import naming_the_role
from strands_patterns.for_each import ForEach
from strands_patterns.graph.conditions import (
    has_finished,
    has_heard_back,
    has_new_input,
    reports,
    require,
    route,
)
from strands_patterns.graph.plan import Node, Plan
from strands_patterns.prompts import prompt_of
from strands_team import Conversation, ModelFor, Role, Rule, Send

REPORT = """\
Do only your own part. Other agents read your report and do the rest, so don't say whether their \
parts are done."""
ANSWER = "Do your own part. Then answer the user, and name any ids you found."
ROUTE = """\
Name each role that has work to do on the user's message, or may have, and leave the reply empty. \
A role that you leave out does not run. If none has work, name none and give the reply yourself. \
The roles are:"""
# Strands' default reminder names no tool, so a small model replies to it with more prose.
ROUTE_AGAIN = "Give that answer by calling Route. Write nothing else."

# By default a Strands agent prints its replies, and keeps only its last 40 messages.
DEFAULTS: dict[str, Any] = {"callback_handler": None, "context_manager": False}


class Empty(MultiAgentBase):
    """A node with no work and no output. It exists only so that edges can start from it."""

    async def invoke_async(self, *_: Any, **__: Any) -> MultiAgentResult:
        return MultiAgentResult(Status.COMPLETED)


def reply_as_text(event: AfterNodeCallEvent) -> None:
    """Make the router's reply its result if it chose no role, because the Graph ends there."""
    graph: Any = event.source
    node = graph.state.results.get("router") if event.node_id == "router" else None
    for result in node.get_agent_results() if node else ():
        if (chosen := result.structured_output) and not chosen.roles:
            result.structured_output = None
            result.message = {"role": "assistant", "content": [{"text": chosen.reply}]}


def router(model_for: ModelFor, plan: Plan, instructions: str) -> Agent:
    names: Any = Literal[tuple(plan.roles)]

    class Route(BaseModel):
        """Either roles and an empty reply, or no roles and the reply to the user."""

        roles: list[names]
        reply: str

        @field_validator("roles")
        @classmethod
        def can_be_followed(cls, roles: list[str]) -> list[str]:
            for one in plan.requirements:
                require(roles, one.name, one.one_of, one.after)
            return roles

    roster = [f"{role.name}: {role.description}" for role in plan.roles.values()]
    return Agent(
        name="router",
        model=model_for("router"),
        system_prompt=prompt_of(instructions, ROUTE, *roster, *plan.advice),
        structured_output_model=Route,
        structured_output_prompt=ROUTE_AGAIN,
        **DEFAULTS,
    )


def can_start(plan: Plan, node: Node, state: GraphState) -> bool:
    """Return whether a role can run now. This is the condition on every edge into the role.

    A Graph also calls it to decide which parents' reports to pass to the role.
    """
    named = route(state) if plan.routes else plan.roles

    def is_wanted(one: Node) -> bool:
        if not has_heard_back(state, one.name, *(n for n in one.checked_by if n in named)):
            return False
        with naming_the_role(one.role, "when"):
            return not one.role.when or bool(one.role.when(reports(state, named)))

    def has_work(one: Node) -> bool:
        is_due = one.name in named and has_new_input(state, one.name, *one.role.needs)
        return is_due and is_wanted(one)

    if node.name not in named:
        return False
    if not has_finished(state, *(name for name in node.waits_for if name in named)):
        return False
    if any(has_work(other) for other in plan.nodes if other.name in node.waits_while):
        return False
    needs_input = node.checks_for_input and any(parent in named for parent in node.parents)
    if needs_input and not has_new_input(state, node.name, *node.role.needs):
        return False
    return is_wanted(node)


def team(model_for: ModelFor, roles: Sequence[Role] | Plan, instructions: str = "") -> Graph:
    """Build a new Graph for each message, because its nodes remember their last run."""
    plan = roles if isinstance(roles, Plan) else Plan(roles)

    def named() -> Collection[str]:
        return route(graph.state) if plan.routes else plan.roles

    def new_agent(node: Node) -> Agent:
        def tell_it_who_reads(event: BeforeInvocationEvent) -> None:
            if node.name in plan.checkers or any(name in named() for name in node.reports_to):
                event.agent.system_prompt = prompt_of(node.role.prompt, REPORT)
            else:
                event.agent.system_prompt = prompt_of(instructions, node.role.prompt, ANSWER)

        agent = Agent(
            name=node.name,
            model=model_for(node.name),
            tools=node.role.tools,
            **(DEFAULTS | node.role.options),
        )
        agent.add_hook(tell_it_who_reads, order=-100)
        return agent

    def items(role: Any) -> Any:
        with naming_the_role(role, "each"):
            return role.each(reports(graph.state, named()))

    builder = GraphBuilder()
    if plan.opening:
        first = router(model_for, plan, instructions) if plan.routes else Empty()
        builder.add_node(first, plan.opening)
    for node in plan.nodes:
        if node.woken_by:
            builder.add_node(Empty(), node.waker)
        if node.role.each:
            builder.add_node(
                ForEach(partial(new_agent, node), partial(items, node.role)), node.name
            )
        else:
            builder.add_node(new_agent(node), node.name)
    for node in plan.nodes:
        for source, target in plan.edges_into(node):
            builder.add_edge(source, target, condition=partial(can_start, plan, node))
    for name in plan.entry_points:
        builder.set_entry_point(name)
    graph = builder.set_max_node_executions(plan.max_node_runs).build()
    graph.add_hook(reply_as_text)
    return graph


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    routes: bool | None = None,
    answers: Collection[str] | None = None,
    checkers: Mapping[str, str] | None = None,
    **options: Any,
) -> Send:
    """Wrap the team in a `Conversation` and return its `send`.

    `Plan` explains `routes`, `answers` and `checkers`. The other options go to `Conversation`.
    """
    plan = Plan(roles, routes, answers, checkers)
    new_team = partial(team, roles=plan, instructions=instructions)
    return Conversation(new_team, roles, model_for, rules=rules, checkers=checkers, **options).send
