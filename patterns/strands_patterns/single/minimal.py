"""One agent does the whole job.

Run it with `python minimal.py`. It needs Strands and the test kit, and no key.
"""

import re

from strands import Agent, tool
from strands.models.model import Model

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


def answer(question: str) -> str:
    assistant = Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt="You look up orders, and tell the customer where theirs is.",
        tools=[lookup],
        callback_handler=None,
    )
    return str(assistant(question)).strip()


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
