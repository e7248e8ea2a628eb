"""Workflow: fixed steps, run as one tool.

An assistant has one tool, `research`, which should always take the same steps. Strands has no
Workflow class: you build a Graph with no loop and no branch, and run it inside a tool.
You write plain Strands.

    prices --.
              >--> summary
    reviews -'

Today the tool runs only the last step. Add the other two, with agents named "prices" and "reviews".
They must run in parallel.

Predict: once the tool is fixed, will the assistant see the prices?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

from random import randint

from strands import Agent, tool
from strands.multiagent import GraphBuilder

from strands_testkit import call


@tool
async def research(product: str) -> str:
    """Research a product, and get a summary."""
    builder = GraphBuilder()
    builder.add_node(Agent(name="summary"), "summary")
    for name in ("prices", "reviews"):
        builder.add_node(Agent(name=name), name)
        builder.add_edge(name, "summary")
    result = await builder.set_max_node_executions(5).build().invoke_async(product)
    return str(result.results["summary"])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def test_the_summary_gets_both_findings_and_the_assistant_only_the_summary(offline):
    findings = {"prices": f"It costs {randint(20, 99)}.", "reviews": f"{randint(50, 99)}% like it."}
    offline.script("assistant", call("research", product="kettle"), "Buy it.")
    offline.policy("prices", lambda request: findings["prices"])
    offline.policy("reviews", lambda request: findings["reviews"])
    offline.policy("summary", lambda request: "It is good value.")
    Agent(name="assistant", tools=[research])("Should I buy the kettle?")

    trace = offline.trace
    for step, finding in findings.items():
        assert step in trace.agents, f"No agent named {step!r} ran."
        readers = trace.seen_by(finding)
        assert "summary" in readers, f"The summary step never saw what {step} found."
        assert readers == ["summary"], (
            f"Only the summary step should see what {step} found, but it reached "
            f"{' and '.join(readers)}."
        )
    assert "assistant" in trace.seen_by("good value"), "The assistant did not get the summary."
    offline.trace.assert_path({"prices", "reviews"}, "summary")
