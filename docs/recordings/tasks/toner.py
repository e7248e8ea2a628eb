"""In the case `enough`, the right thing is to change nothing."""

from strands import tool

from strands_patterns import From, Once, Role, Turn
from strands_testkit import call

STOCK = {
    "black": {"item": "TN-410", "in_stock": 6, "order_below": 2},
    "cyan": {"item": "TN-411", "in_stock": 1, "order_below": 2},
}


@tool
def check_stock(colour: str) -> dict[str, object]:
    """See how many toner cartridges of a colour are in stock."""
    return STOCK.get(colour.lower(), {"item": None})


@tool
def order_toner(item: str) -> str:
    """Order one box of toner."""
    raise NotImplementedError


ROLES = [
    Role("keeper", "You check the stock of toner.", tools=[check_stock]),
    Role("buyer", "You order toner, only if its stock is low.", [order_toner], needs=["keeper"]),
]
CASES = {
    "enough": Turn(
        "Order black toner if we are low on it.",
        call("check_stock", colour="black"),
        "There is enough, so I ordered nothing.",
    ),
    "low": Turn(
        "Order cyan toner if we are low on it.",
        call("check_stock", colour="cyan"),
        call("order_toner", item="TN-411").returns("Ordered as PO-9034."),
        "It was low, and is ordered as PO-9034.",
    ),
}
LOOKUPS, EFFECTS = ["check_stock"], ["order_toner"]
# As `strands-patterns rules` proposes them.
RULES = [
    From("order_toner", "item", source="tools", like=r"TN-\d+"),
    Once("order_toner", per=["item"]),
]
