"""Enforces the approval limit with a Cedar policy, which can be reviewed apart from the code."""

from pathlib import Path

from strands.vended_interventions.cedar import CedarAuthorization

from strands_team.conversation import current_guard

from .records import amount_of
from .shop import Json


def refund_limit() -> CedarAuthorization:
    def facts(call: Json) -> Json:
        guard = current_guard()
        is_approved = bool(guard and any(answer.approved for answer in guard.ledger.approvals))
        cents = int((amount_of(call["tool_input"].get("amount")) or 0) * 100)
        return {"cents": cents, "approved": is_approved}

    policies = Path(__file__).with_name("limit.cedar").read_text()
    return CedarAuthorization(policies=policies, context_enricher=facts, on_error="deny")
