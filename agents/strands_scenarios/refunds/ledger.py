"""What the run's tools have established, whichever agent called them.

It is kept in the shop's database, so it spans every agent and outlives the process. The SDK's
LedgerProvider lives in memory, and would be empty after a resume.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from .records import Answer, RefundRequest
from .shop import Json, Shop, money

CHECKS = {
    "lookup_order": "order",
    "lookup_customer": "customer",
    "check_eligibility": "eligibility",
    "assess_risk": "risk",
}


@dataclass(frozen=True)
class LedgerFacts:
    """The ledger at one moment. A step that has not been taken is an empty dict."""

    request: RefundRequest
    order: Json = field(default_factory=dict)
    customer: Json = field(default_factory=dict)
    eligibility: Json = field(default_factory=dict)
    risk: Json = field(default_factory=dict)
    answer: Answer | None = None
    paid: str | None = None
    declined: bool = False
    confirmed: bool = False


class Ledger:
    def __init__(self, shop: Shop, request: RefundRequest) -> None:
        self._shop, self._request = shop, request

    def note(self, fact: str, value: Any) -> None:
        self._shop.query("INSERT OR REPLACE INTO ledger VALUES (?, ?)", fact, json.dumps(value))

    def note_answer(self, proposal: Json, answer: Answer) -> None:
        """An answer holds for the refund that was proposed, and for no other."""
        self.note("approval", {"proposal": proposal, "answer": answer.model_dump(mode="json")})

    def answer_to(self, proposal: Json) -> Json | None:
        approval = self._facts().get("approval", {})
        return approval["answer"] if approval.get("proposal") == proposal else None

    def read(self) -> LedgerFacts:
        facts = self._facts()
        approval = facts.pop("approval", None)
        # Side effects are read from their own tables: a crash can come between one and a note.
        [done] = self._shop.query(
            "SELECT (SELECT cents FROM refunds) AS paid,"
            " (SELECT count(*) FROM declines) AS declined,"
            " (SELECT count(*) FROM confirmations) AS confirmed"
        )
        return LedgerFacts(
            self._request,
            **facts,
            answer=Answer(**approval["answer"]) if approval else None,
            paid=money(done["paid"]) if done["paid"] else None,
            declined=bool(done["declined"]),
            confirmed=bool(done["confirmed"]),
        )

    def _facts(self) -> Json:
        rows = self._shop.query("SELECT fact, value FROM ledger")
        return {row["fact"]: json.loads(row["value"]) for row in rows}
