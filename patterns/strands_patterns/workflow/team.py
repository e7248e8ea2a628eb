"""A lead agent keeps the conversation, and runs all the roles as one tool, in a fixed order."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from strands import Agent, ToolContext, tool
from strands.multiagent import Status
from strands.multiagent.graph import Graph

from strands_patterns.errors import naming_the_role
from strands_patterns.for_each import ForEach
from strands_patterns.prompts import prompt_of
from strands_patterns.workflow.dag import Task, check, graph_of, outputs_of
from strands_team import Conversation, ModelFor, Role, Rule, Send, in_order

LEAD = """\
You answer the user. For a message that asks for work, run the workflow once. Its specialists see \
only your task and the reports that they need, so put in it all that they must know from earlier."""
REPORT = """\
Do only your own part of the task, if it has one. Other agents do the rest, so don't say whether \
that is done. End with a short report, with the ids and figures that you found."""

# By default a Strands agent prints its replies, and keeps only its last 40 messages.
DEFAULTS: dict[str, Any] = {"callback_handler": None, "context_manager": False}


def new_agent(role: Role, model_for: ModelFor) -> Agent:
    return Agent(
        name=role.name,
        model=model_for(role.name),
        system_prompt=prompt_of(role.prompt, REPORT),
        tools=role.tools,
        **(DEFAULTS | role.options),
    )


def latest_message(lead: Agent) -> str:
    """Return the user's own words, which a role's `each` may read."""
    for message in reversed(lead.messages):
        texts = [block["text"] for block in message["content"] if "text" in block]
        if message["role"] == "user" and texts:
            return "\n".join(texts)
    return ""


def tasks_of(roles: Sequence[Role]) -> list[Task]:
    return [Task(role.name, role.name, tuple(role.needs)) for role in in_order(roles)]


def workflow(model_for: ModelFor, roles: Sequence[Role], message: str) -> Graph:
    """Build a new Graph for each run, because its nodes remember their last one."""
    by_name = {role.name: role for role in roles}

    def items(role: Any) -> Any:
        with naming_the_role(role, "each"):
            return role.each(defaultdict(str, outputs_of(graph.state.results), user=message))

    def node(task: Task) -> Agent | ForEach:
        role = by_name[task.role]
        if role.each:
            return ForEach(partial(new_agent, role, model_for), partial(items, role))
        return new_agent(role, model_for)

    graph = graph_of(tasks_of(roles), node).build()
    return graph


def team(model_for: ModelFor, roles: Sequence[Role], instructions: str = "") -> Agent:
    roster = "\n".join(f"{role.name}: {role.description}" for role in in_order(roles))

    @tool(description=f"Runs every specialist.\n{roster}", context=True)
    async def run_workflow(task: str, tool_context: ToolContext) -> str:
        """Run the DAG once.

        Args:
            task: What to do, with all the context it takes. The specialists cannot ask you back.
        """
        graph = workflow(model_for, roles, latest_message(tool_context.agent))
        result = await graph.invoke_async(
            task,
            dict(tool_context.invocation_state),
            invocation_context=tool_context.invocation_context,  # Share the lead's limits.
        )
        outputs = outputs_of(result.results)
        # A Graph that reaches a limit or needs approval does not raise.
        if result.status != Status.COMPLETED:
            raise RuntimeError(f"The workflow stopped early. These finished: {list(outputs)}")
        return "\n".join(f"{name}: {outputs[name]}" for name in graph.nodes)

    return Agent(
        name="coordinator",
        model=model_for("coordinator"),
        system_prompt=prompt_of(instructions, LEAD),
        tools=[run_workflow],
        **DEFAULTS,
    )


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    **options: Any,
) -> Send:
    """Wrap the team in a `Conversation` and return its `send`. `options` go to `Conversation`."""
    check(tasks_of(roles))
    new_team = partial(team, roles=roles, instructions=instructions)
    names = ["run_workflow"]
    return Conversation(new_team, roles, model_for, rules=rules, sub_agents=names, **options).send
