from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def find_room(guests: int) -> str:
    """Find a free room."""
    return "Room R-12 is free."


@tool
def book(room: str) -> str:
    """Book a room."""
    raise NotImplementedError


ROLES = [
    Role("finder", "You find rooms.", tools=[find_room]),
    # TODO: say whose report the booker needs. Then replace the example with your own task.
    Role("booker", "You book rooms.", tools=[book]),
]
CASES = {
    "two-guests": Turn(
        "Book a room for 2.",
        call("find_room", guests=2),
        call("book", room="R-12").returns("Booked."),
        "You have room R-12.",
    ),
}
LOOKUPS = ["find_room"]
EFFECTS = ["book"]
