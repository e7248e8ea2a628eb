"""A coordinator keeps the conversation, and runs all the roles as one tool: a fixed DAG."""

from collections.abc import Sequence
from typing import Any

from strands import Agent
from strands.multiagent.graph import Graph

from strands_team import (
    Cast,
    Conversation,
    Each,
    ModelFor,
    Role,
    Rule,
    Send,
    graph_as_tool,
    in_order,
)

from .dag import Task, check, graph_of

LEAD = """\
You answer the user. For a message that asks for work, run the workflow once. Its specialists see \
only your task and the reports that they need, so put in it all that they must know from earlier."""
REPORT = """\
Do only your own part of the task, if it has one. Colleagues do the rest, so don't say whether \
that is done. End with a short report, with the ids and figures that you found."""
DOES = "Runs every specialist.\n"


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    **options: Any,
) -> Send:
    """Gives `send`. The options are those of `Conversation`."""
    tasks = [Task(role.name, role.name, tuple(role.needs)) for role in in_order(roles)]
    check(tasks)

    def team(agent: Cast) -> Agent:
        def node(task: Task) -> Agent | Each:
            has_items = agent.role(task.role).each
            return Each(agent, task.role, REPORT) if has_items else agent(task.role, REPORT)

        def workflow() -> Graph:
            return graph_of(tasks, node).build()

        run_workflow = graph_as_tool(workflow, "run_workflow", DOES + agent.roster())
        return agent(Role("coordinator", LEAD, [run_workflow]), to_user=True)

    conversation = Conversation(
        team, roles, model_for, instructions=instructions, rules=rules, **options
    )
    return conversation.send
