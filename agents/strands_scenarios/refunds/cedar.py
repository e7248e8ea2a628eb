"""The refund limit once more, as a Cedar policy that can be reviewed apart from the code."""

from pathlib import Path

from strands.vended_interventions.cedar import CedarAuthorization

from strands_team import Ledger

from .records import amount_of
from .shop import Json


def refund_limit(ledger: Ledger) -> CedarAuthorization:
    def facts(call: Json) -> Json:
        is_approved = any(answer.approved for answer in ledger.approvals)
        cents = int((amount_of(call["tool_input"].get("amount")) or 0) * 100)
        return {"cents": cents, "approved": is_approved}

    policies = Path(__file__).with_name("limit.cedar").read_text()
    return CedarAuthorization(policies=policies, context_enricher=facts, on_error="deny")
