"""A lead agent runs the four steps as one tool. Every step runs, whatever the request."""

from strands import Agent, ToolContext, tool

from strands_scenarios.refunds.desk import Desk, Prompt, Result
from strands_scenarios.refunds.prompts import PROMPTS
from strands_scenarios.refunds.rules import TOOLS

from .dag import Task, graph_of, outputs_of

# A node sees only its direct parents, so each task lists every task whose findings it needs.
TASKS = [
    Task("clerk", "clerk"),
    Task("risk", "risk", needs=("clerk",)),
    Task("cashier", "cashier", needs=("clerk", "risk")),
    Task("writer", "writer", needs=("clerk", "cashier")),
]


def node(desk: Desk, role: str) -> Agent:
    return Agent(
        name=role,
        model=desk.model_for(role),
        system_prompt=PROMPTS[role],
        tools=desk.tools(*TOOLS[role]),
        **desk.options(),
    )


def team(desk: Desk) -> Agent:
    @tool(context=True)
    async def handle_request(task: str, tool_context: ToolContext) -> str:
        """Check the request, carry out the decision and confirm it to the customer.

        Args:
            task: The form's JSON, unchanged.
        """
        # Build a new Graph for each call, because its nodes remember their last run.
        graph = graph_of(TASKS, lambda step: node(desk, step.role)).build()
        result = await graph.invoke_async(
            task,
            dict(tool_context.invocation_state),
            invocation_context=tool_context.invocation_context,  # Share the lead's limits.
        )
        outputs = outputs_of(result.results)
        if "writer" not in outputs:  # A Graph that reaches a limit does not raise.
            raise RuntimeError("The workflow stopped before the writer was done.")
        return outputs["writer"]

    return Agent(
        name="coordinator",
        model=desk.model_for("coordinator"),
        system_prompt=PROMPTS["coordinator"],
        tools=[handle_request],
        **desk.options(),
    )


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt, sub_agents=["handle_request"])
