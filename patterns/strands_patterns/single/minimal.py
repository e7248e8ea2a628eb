"""One agent with all the tools: an order desk, over two turns of a conversation.

Run it with `python minimal.py`, or give your own turns:
    python minimal.py "Where is order A8?" "Please return it."
"""

import argparse
import re
from typing import Any

from strands import Agent, tool
from strands.models.model import Model

from strands_testkit import OfflineModel, Request, Step, Trace, call

QUESTION = "Where is my order A7?"
FOLLOW_UP = "Thanks. I would like to return it."

ORDERS = {
    "A7": {"item": "kettle", "parcel": "TRACK-42", "card": "4111-1111"},
    "A8": {"item": "toaster", "parcel": "TRACK-43", "card": "5500-0004"},
}
PARCELS = {"TRACK-42": "with your neighbour at number 9", "TRACK-43": "at the Leeds depot"}


@tool
def find_order(order: str) -> dict[str, Any]:
    """Get an order's record by its number, such as A7."""
    return ORDERS.get(order, {"error": f"There is no order {order}."})


@tool
def track_parcel(parcel: str) -> str:
    """Find out where a parcel is, by the tracking number in its order's record."""
    return PARCELS.get(parcel, "not known to the carrier")


@tool
def return_label(order: str) -> str:
    """Get the label with which a customer can send an order back."""
    return f"RETURN-{order}" if order in ORDERS else f"There is no order {order}."


def build_assistant() -> Agent:
    return Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt="You help a shop's customers to track and return their orders.",
        tools=[find_order, track_parcel, return_label],
        context_manager=False,  # Keep every message. The default keeps only the last 40.
        callback_handler=None,  # By default each reply is printed as it arrives.
    )


def answer(question: str, assistant: Agent | None = None) -> str:
    # An Agent keeps its messages, so calling the same one again continues the conversation.
    assistant = assistant or build_assistant()
    return str(assistant(question)).strip()


# Running the sample. From here on, the code uses our test kit, which is not part of Strands.
# OfflineModel stands in for an LLM, and Trace records every model call.

# The output says which agents had each of these texts in a request.
FACTS = {"the card number of A7": "4111-1111"}
trace = Trace()


def model_for(name: str) -> Model:
    """Return the model for the agent with this name, wrapped so that its calls are recorded."""
    model = OfflineModel(offline_assistant)  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def main() -> None:
    parser = argparse.ArgumentParser(description="Talk to an order desk.")
    parser.add_argument("turns", nargs="*")
    turns = [turn for turn in parser.parse_args().turns if turn.strip()] or [QUESTION, FOLLOW_UP]
    assistant = build_assistant()
    for number, question in enumerate(turns, 1):
        trace.next_turn()
        print(f"Request: {question}\nAnswer: {answer(question, assistant)}")
        print(trace.turn(number).summary(FACTS), end="\n\n")


# The offline model's policy. A policy is a function from a model's request to its reply, and knows
# only what is in that request. Delete it when you switch to a real model.


def offline_assistant(request: Request) -> Step:
    orders = re.findall(r"\b[A-Z]\d+\b", request.prompt.upper())
    if not orders:
        return "I can track or return an order. What is its number?"
    order = orders[-1]  # The number may come from an earlier turn.
    results = {(use.name, *use.arguments.values()): use for use in request.results()}

    if not (found := results.get(("find_order", order))):
        return call("find_order", order=order)
    if "error" in found.data:
        return str(found.data["error"])
    item, parcel = found.data["item"], found.data["parcel"]

    if "return" in request.prompt.splitlines()[-1].lower():
        if not (label := results.get(("return_label", order))):
            return call("return_label", order=order)
        return f"Send the {item} back with the label {label.result}."
    if not (place := results.get(("track_parcel", parcel))):
        return call("track_parcel", parcel=parcel)
    return f"Your {item} is {place.result}."


if __name__ == "__main__":
    main()
