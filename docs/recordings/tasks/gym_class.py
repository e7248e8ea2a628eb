"""The look-up has two ids, and only one is of the right kind."""

from strands import tool

from strands_patterns import From, Once, Role, Turn
from strands_testkit import call


@tool
def find_booking(name: str) -> dict[str, object]:
    """Find a member's next class by their name."""
    if "okafor" not in name.lower():
        return {"booking": None}
    return {"member": "MB-2290", "class": "spinning", "booking": "BK-6147"}


@tool
def cancel_booking(booking: str) -> str:
    """Cancel a booking for a class."""
    raise NotImplementedError


ROLES = [
    Role("desk", "You look up bookings for classes.", tools=[find_booking]),
    Role("canceller", "You cancel bookings.", tools=[cancel_booking], needs=["desk"]),
]
CASES = {
    "cancel": Turn(
        "I am Nia Okafor. Please cancel my next class.",
        call("find_booking", name="Nia Okafor"),
        call("cancel_booking", booking="BK-6147").returns("Cancelled."),
        "Your class is cancelled.",
    )
}
LOOKUPS, EFFECTS = ["find_booking"], ["cancel_booking"]
# As `strands-patterns rules` proposes them.
RULES = [
    From("cancel_booking", "booking", source="tools", like=r"BK-\d+"),
    Once("cancel_booking", per=["booking"]),
]
