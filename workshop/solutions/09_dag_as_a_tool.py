"""An assistant has one tool that should always take the same steps:

    prices --.
              >--> summary
    reviews -'

Today the tool runs only the last of them.

Predict: once it is mended, will the assistant see the prices?
"""

from secrets import token_hex

from strands import Agent, tool

from strands_patterns.workflow.dag import Task, graph_of
from strands_testkit import call


@tool
async def research(product: str) -> str:
    """Research a product, and get a summary."""
    tasks = [
        Task("prices", role="prices"),
        Task("reviews", role="reviews"),
        Task("summary", role="summary", needs=("prices", "reviews")),
    ]
    graph = graph_of(tasks, lambda task: Agent(name=task.role)).build()
    return str((await graph.invoke_async(product)).results["summary"])


# The tests. Read them, but leave them as they are.


def test_the_summary_gets_both_findings_and_the_assistant_only_the_summary(offline):
    price, review, summary = (token_hex(4) for _ in range(3))
    offline.script("assistant", call("research", product="kettle"), "Buy it.")
    offline.policy("prices", lambda request: price)
    offline.policy("reviews", lambda request: review)
    offline.script("summary", summary)
    Agent(name="assistant", tools=[research])("Should I buy the kettle?")
    offline.trace.assert_path({"prices", "reviews"}, "summary")
    offline.trace.assert_only_seen_by(price, "summary")
    offline.trace.assert_only_seen_by(review, "summary")
    offline.trace.assert_only_seen_by(summary, "assistant")
