"""A small task for a real model: two look-ups give the ids for one booking."""

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def find_staff(name: str) -> str:
    """Find a member of staff by name."""
    return "Staff id E-4471, floor 3." if "okafor" in name.lower() else "Nobody has that name."


@tool
def free_rooms(day: str) -> str:
    """List the rooms that are free on a day, given as YYYY-MM-DD."""
    return "R-210: Cedar, 4 seats. R-315: Larch, 12 seats." if day == "2027-02-03" else "None."


@tool
def book_room(room_id: str, staff_id: str) -> str:
    """Book a room for a member of staff."""
    raise NotImplementedError


ROLES = [
    Role("scout", "You look up staff and free rooms.", tools=[find_staff, free_rooms]),
    Role("booker", "You book rooms.", tools=[book_room], needs=["scout"]),
]
CASES = {
    "book": Turn(
        "I am Ada Okafor. Book me a room for ten people on 2027-02-03, and give me the reference.",
        [call("find_staff", name="Ada Okafor"), call("free_rooms", day="2027-02-03")],
        call("book_room", room_id="R-315", staff_id="E-4471").returns("Booked as B-9026."),
        "You have Larch. The reference is B-9026.",
    ),
}
LOOKUPS = ["find_staff", "free_rooms"]
EFFECTS = ["book_room"]
