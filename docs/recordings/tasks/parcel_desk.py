"""A small task for a real model: an order leads to a parcel, which is sent to a locker."""

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def get_order(order: str) -> str:
    """Get an order by its number."""
    return "One kettle, in parcel PX-66120. Not yet delivered." if order == "8841" else "Not found."


@tool
def send_to_locker(parcel_id: str) -> str:
    """Have a parcel left in the nearest locker."""
    raise NotImplementedError


ROLES = [
    Role("clerk", "You look up orders.", tools=[get_order]),
    Role("courier", "You change deliveries.", tools=[send_to_locker], needs=["clerk"]),
]
CASES = {
    "locker": Turn(
        "I am away this week. Please send order 8841 to a locker, and tell me which one.",
        call("get_order", order="8841"),
        call("send_to_locker", parcel_id="PX-66120").returns("It will go to locker K-17."),
        "It will go to locker K-17.",
    ),
}
LOOKUPS = ["get_order"]
EFFECTS = ["send_to_locker"]
