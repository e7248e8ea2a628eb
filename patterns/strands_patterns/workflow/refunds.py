"""A coordinator runs the four steps as one tool. Every step runs, whatever the request."""

from strands import Agent
from strands.multiagent.graph import Graph

from strands_scenarios.refunds.desk import Desk, Prompt, Result
from strands_team import graph_as_tool

from .dag import Task, graph_of

# A node sees its direct parents only, so a task names all whose findings it needs.
TASKS = [
    Task("clerk", "clerk"),
    Task("risk", "risk", needs=("clerk",)),
    Task("cashier", "cashier", needs=("clerk", "risk")),
    Task("writer", "writer", needs=("clerk", "cashier")),
]
HANDLE = "Check the request, carry out the decision and confirm it to the customer."


def team(desk: Desk) -> Agent:
    def workflow() -> Graph:
        return graph_of(TASKS, lambda step: desk.agent(step.role)).build()

    handle_request = graph_as_tool(workflow, "handle_request", HANDLE, output="writer")
    return desk.agent("coordinator", tools=[handle_request])


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt)
