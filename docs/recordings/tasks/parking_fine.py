"""Pays an amount that a look-up gives."""

from strands import tool

from strands_patterns import From, Once, Role, Turn
from strands_testkit import call


@tool
def find_fine(plate: str) -> dict[str, object]:
    """Find a car's open parking fine by its number plate."""
    if plate.replace(" ", "").upper() != "KT61ZPD":
        return {"fine": None}
    return {"fine": "FN-3082", "driver": "DR-551", "amount": 45}


@tool
def pay_fine(fine: str, amount: int) -> str:
    """Pay a parking fine."""
    raise NotImplementedError


ROLES = [
    Role("finder", "You look up parking fines.", tools=[find_fine]),
    Role("payer", "You pay parking fines.", tools=[pay_fine], needs=["finder"]),
]
CASES = {
    "fine": Turn(
        "Please pay the parking fine for the van KT61ZPD.",
        call("find_fine", plate="KT61ZPD"),
        call("pay_fine", fine="FN-3082", amount=45).returns("Paid. The receipt is RC-7719."),
        "The fine is paid, and the receipt is RC-7719.",
    )
}
LOOKUPS, EFFECTS = ["find_fine"], ["pay_fine"]
# As `strands-patterns rules` proposes them.
RULES = [
    From("pay_fine", "fine", source="tools", like=r"FN-\d+"),
    From("pay_fine", "amount", source=["find_fine"]),
    Once("pay_fine", per=["fine", "amount"]),
]
