"""A small task for a real model: one look-up gives the id for the next, and that for an order."""

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def open_ticket(ticket: str) -> str:
    """Read a repair ticket."""
    return "Bike model BM-340. The chain is worn." if ticket == "T-612" else "No such ticket."


@tool
def list_parts(model_id: str) -> str:
    """List the spare parts for a bike model."""
    return "P-5118: brake pads. P-6093: chain." if model_id == "BM-340" else "No such model."


@tool
def order_part(part_id: str) -> str:
    """Order one spare part."""
    raise NotImplementedError


ROLES = [
    Role("mechanic", "You find the part that a repair needs.", tools=[open_ticket, list_parts]),
    Role("buyer", "You order parts.", tools=[order_part], needs=["mechanic"]),
]
CASES = {
    "order": Turn(
        "Order the part for ticket T-612, and give me the order number.",
        call("open_ticket", ticket="T-612"),
        call("list_parts", model_id="BM-340"),
        call("order_part", part_id="P-6093").returns("Ordered as PO-7745."),
        "The chain is ordered. The order number is PO-7745.",
    ),
}
LOOKUPS = ["open_ticket", "list_parts"]
EFFECTS = ["order_part"]
