from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def find_rider(phone: str) -> str:
    """Find a rider's account."""
    return "The account is U-77."


@tool
def find_bike(station: str) -> str:
    """Find a free bike."""
    return "Bike B-12 is free."


@tool
def unlock(bike: str, account: str) -> str:
    """Unlock a bike for a rider."""
    raise NotImplementedError


ROLES = [
    Role("clerk", "You find riders' accounts.", tools=[find_rider]),
    Role("scout", "You find bikes.", tools=[find_bike]),
    Role("keeper", "You unlock bikes.", tools=[unlock], needs=["clerk", "scout"]),
]
CASES = {
    "hire": Turn(
        "Get me a bike at Quay. My phone is 555-0100.",
        [call("find_rider", phone="555-0100"), call("find_bike", station="Quay")],
        call("unlock", bike="B-12", account="U-77").returns("Unlocked."),
        "Take bike B-12.",
    ),
    "ask": Turn(
        "Is there a bike at Quay?",
        call("find_bike", station="Quay"),
        "Yes, bike B-12 is free.",
    ),
}
LOOKUPS = ["find_rider", "find_bike"]
EFFECTS = ["unlock"]
