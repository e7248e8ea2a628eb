"""A Graph: a clerk, and then a writer if there is something to tell.

Run it with `python minimal.py`. It needs Strands and the test kit, and no key.
"""

import re

from strands import Agent, tool
from strands.models.model import Model
from strands.multiagent import GraphBuilder
from strands.multiagent.graph import GraphState

from strands_testkit import OfflineModel, Request, Step, Trace, call

QUESTION = "Where is my order A7?"
trace = Trace()


@tool
def lookup(order: str) -> str:
    """Get an order's record."""
    return f"Order {order} has shipped as TRACK-42. It was paid with card 4111-1111."


def model_for(name: str) -> Model:
    model = OfflineModel(offline_reply)  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def has_shipped(state: GraphState) -> bool:
    return "TRACK-" in str(state.results.get("clerk"))


def answer(question: str) -> str:
    clerk = Agent(
        name="clerk",
        model=model_for("clerk"),
        system_prompt="You look up orders, and report the tracking number.",
        tools=[lookup],
        callback_handler=None,
    )
    writer = Agent(
        name="writer",
        model=model_for("writer"),
        system_prompt="You tell the customer where their order is.",
        callback_handler=None,
    )
    builder = GraphBuilder()
    builder.add_node(clerk, "clerk")
    builder.add_node(writer, "writer")
    # The writer gets the question and the clerk's last words.
    builder.add_edge("clerk", "writer", condition=has_shipped)
    result = builder.set_max_node_executions(2).build()(question)
    # With no edge to take a Graph still ends COMPLETED, so look at who ran.
    return str(result.results.get("writer", "No tracking number was found.")).strip()


def offline_reply(request: Request) -> Step:
    """Stands in for a model. It knows only what its request holds."""
    text = " ".join([request.prompt, *(use.result or "" for use in request.results())])
    order, tracking = re.findall(r"\bA\d+", text), re.findall(r"TRACK-\d+", text)
    if "lookup" in request.tools and not request.results():
        return call("lookup", order=order[0])
    return f"It has shipped as {tracking[0]}." if tracking else "I was not told where it is."


def main() -> None:
    print(answer(QUESTION))
    for fact in ("TRACK-42", "4111-1111"):
        print(f"{fact} was seen by: {', '.join(trace.seen_by(fact)) or 'nobody'}")


if __name__ == "__main__":
    main()
