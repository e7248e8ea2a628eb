"""A task file as release 6988a8c took it. The files beside it were made from it by that release."""

from strands import tool

from strands_patterns import Role, Turn
from strands_testkit import call


@tool
def find_parcel(order: str) -> str:
    """Find an order's parcel."""
    return f"Parcel P-{order[-1]}9 is lost. The door code is 7731."


@tool
def resend(parcel: str) -> str:
    """Send a parcel again."""
    raise NotImplementedError


@tool
def mail(text: str) -> str:
    """Mail the customer."""
    raise NotImplementedError


ROLES = [
    Role("tracker", "You find parcels.", tools=[find_parcel]),
    Role("packer", "You resend parcels.", tools=[resend], needs=["tracker"], ask_first=["resend"]),
    Role("mailer", "You mail customers.", tools=[mail], needs=["packer"]),
]
CASES = {
    "lost": [
        Turn(
            "Where are A-1 and A-2?",
            [call("find_parcel", order="A-1"), call("find_parcel", order="A-2")],
            "Both are lost.",
        ),
        Turn(
            "Resend the first, and tell the customer.",
            call("resend", parcel="P-19").returns("Sent as P-55.").approved(),
            call("mail", text="Your new parcel is P-55.").returns("Mailed."),
            "It is on its way as P-55.",
        ),
    ]
}
LOOKUPS = ["find_parcel"]
EFFECTS = ["resend", "mail"]
FACTS = {"door code": "7731", "lost parcel": "P-19", "order": "A-1"}
KEEP_FROM = {"door code": ["mailer"]}
