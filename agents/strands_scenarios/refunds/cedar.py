"""The refund limit once more, as a Cedar policy that can be reviewed apart from the code."""

from pathlib import Path

from strands.vended_interventions.cedar import CedarAuthorization

from .ledger import Ledger
from .records import amount_of
from .shop import Json


def refund_limit(ledger: Ledger) -> CedarAuthorization:
    def facts(call: Json) -> Json:
        answer = ledger.read().answer
        cents = int((amount_of(call["tool_input"].get("amount")) or 0) * 100)
        return {"cents": cents, "approved": bool(answer and answer.approved)}

    policies = Path(__file__).with_name("limit.cedar").read_text()
    return CedarAuthorization(policies=policies, context_enricher=facts, on_error="deny")
