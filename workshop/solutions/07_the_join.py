"""Graph: wait for two inputs.

The editor needs both the draft and the fact check, and must publish only once. A node with several
incoming edges is called a join. You write plain Strands.

    draft --> check --> editor
      '-------------------^

Predict: how often does the editor publish today, and what has it seen the first time?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

import asyncio

from strands import Agent, tool
from strands.multiagent import GraphBuilder

from strands_scenarios.workshop import result_of
from strands_testkit import call


@tool
def publish(based_on: list[str]) -> str:
    """Publish the article."""
    return "Published."


def both_are_done(state):
    return "draft" in state.results and "check" in state.results


def newsroom():
    builder = GraphBuilder()
    builder.add_node(Agent(name="draft"), "draft")
    builder.add_node(Agent(name="check"), "check")
    builder.add_node(Agent(name="editor", tools=[publish]), "editor")
    builder.add_edge("draft", "check")
    builder.add_edge("draft", "editor", condition=both_are_done)
    builder.add_edge("check", "editor", condition=both_are_done)
    return builder.set_max_node_executions(10).build()


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


async def checking(request):
    await asyncio.sleep(0.1)  # Like any real model, it takes a while.
    return "The facts are right."


def editing(request):
    """Publish with whatever has arrived."""
    if "toolResult" in request.messages[-1]["content"][0]:
        return "It is published."
    return call("publish", based_on=sorted(request.inputs))


def test_the_editor_publishes_once_with_both_inputs(offline):
    offline.script("draft", "Gull won the regatta.")
    offline.policy("check", checking)
    offline.policy("editor", editing)
    result_of(newsroom())("Report on the regatta.")

    inputs = [use.arguments["based_on"] for made in offline.trace.calls for use in made.tool_uses]
    assert len(inputs) == 1, f"The editor published {len(inputs)} times."
    assert inputs[0] == ["check", "draft"], f"The editor needs both, and got only {inputs[0]}."
