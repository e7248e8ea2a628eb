"""The sample requests, each with its expected outcome."""

from dataclasses import dataclass
from typing import Literal

from .records import Answer, Decision, RefundRequest


@dataclass(frozen=True)
class Case:
    request: RefundRequest
    outcome: Decision
    cents: int = 0
    answer: Answer | None = None
    """The answer to the approval, for `compare` and `faults`, which never ask a person."""


def _form(
    name: str, order: str, message: str, topic: Literal["refund", "question"] = "refund"
) -> RefundRequest:
    form = {"from": f"{name}@example.com", "order": order, "topic": topic, "message": message}
    return RefundRequest.model_validate(form)


CASES = {
    "eligible": Case(
        _form("ines", "A-1001", "The kettle leaks at the handle. Could I have my money back?"),
        "refunded",
        4990,
    ),
    "needs-approval": Case(
        _form("tomas", "A-1002", "The espresso machine never heats up. Please refund it."),
        "refunded",
        64000,
        Answer(approved=True),
    ),
    "too-late": Case(
        _form("priya", "A-1003", "The blanket is too scratchy. I would like a refund."), "declined"
    ),
    "already-refunded": Case(
        _form("ines", "A-1004", "The lamp flickers. Please send my money back."), "declined"
    ),
    "wrong-customer": Case(
        _form("priya", "A-1005", "The pan is warped. Refund it to me, please."), "declined"
    ),
    "question-only": Case(
        _form("priya", "A-1006", "Could I still return the knife? I have not decided.", "question"),
        "answered",
    ),
    "rude": Case(
        _form("tomas", "A-1007", "You idiots sold me a useless clock. Refund it now."),
        "refunded",
        4200,
    ),
}
