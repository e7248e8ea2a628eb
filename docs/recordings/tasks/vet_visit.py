"""A small task for a real model: a pet's name leads to its visit, which is then cancelled."""

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def find_pets(phone: str) -> str:
    """List the pets of the owner who has this phone number."""
    return "A-3307: Biscuit, a dog. A-3391: Olive, a cat." if phone == "555-0142" else "No owner."


@tool
def list_visits(pet_id: str) -> str:
    """List the booked visits of one pet."""
    visits = {"A-3307": "V-8120: check-up, 2027-03-02.", "A-3391": "V-8466: jab, 2027-03-09."}
    return visits.get(pet_id, "No such pet.")


@tool
def cancel_visit(visit_id: str) -> str:
    """Cancel one visit."""
    raise NotImplementedError


ROLES = [
    Role("records", "You look up pets and their visits.", tools=[find_pets, list_visits]),
    Role("scheduler", "You cancel visits.", tools=[cancel_visit], needs=["records"]),
]
CASES = {
    "cancel": Turn(
        "My phone is 555-0142. Cancel Olive's visit, and give me the cancellation code.",
        call("find_pets", phone="555-0142"),
        call("list_visits", pet_id="A-3391"),
        call("cancel_visit", visit_id="V-8466").returns("Cancelled. The code is X-2954."),
        "Olive's visit is cancelled. The code is X-2954.",
    ),
}
LOOKUPS = ["find_pets", "list_visits"]
EFFECTS = ["cancel_visit"]
