"""An application as a user would write it. It knows nothing of the test kit."""

from strands import Agent, tool


@tool
def lookup(order: str) -> dict:
    """Get an order's record."""
    return {"order": order, "tracking": "TRACKING-42", "note": 'Zoë said "leave it"\nat the door'}


@tool
def ask_clerk(question: str) -> str:
    """Ask the clerk about an order."""
    return str(Agent(name="clerk", tools=[lookup], callback_handler=None)(question))


def answer(question):
    return str(Agent(name="lead", tools=[ask_clerk], callback_handler=None)(question)).strip()
