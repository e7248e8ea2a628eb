"""The rules, as plain functions. Each gives its objection, or None.

A rule names what is missing. It never supplies a value or takes a step.
"""

import re
from decimal import Decimal

from .ledger import LedgerFacts
from .records import amount_of
from .shop import Json

TOOLS = {
    "clerk": ("lookup_order", "lookup_customer", "check_eligibility"),
    "risk": ("assess_risk",),
    "cashier": ("issue_refund", "decline_refund"),
    "writer": ("send_confirmation",),
}
"""Whose each step is, in the order of the job."""
DECISIONS = TOOLS["cashier"]

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_PAYS = re.compile(
    r"\b(refunded|reimbursed|credited|paid|issued|processed|approved|on its way|will receive)\b"
)
_BUT = re.compile(r"\b(not|no|cannot|unable|already|before|earlier|previously|if|you paid)\b|n.t\b")
_REFUSES = re.compile(r"\b(declined|rejected|refused|(cannot|can.t|unable to|not be) refund)")


def order(tool: str, arguments: Json, known: LedgerFacts) -> str | None:
    """No decision before the checks, none against them, and no message before the decision."""
    missing = completion(known)
    if tool == "send_confirmation" and missing not in (None, tool):
        # Which decision is due is for the agent to work out.
        return f"{'The decision' if missing in DECISIONS else missing} comes first."
    if tool not in DECISIONS:
        return None
    if known.request.topic != "refund":
        return "The customer did not ask for a refund."
    if missing not in (None, *DECISIONS, "send_confirmation"):
        return f"{missing} comes first."
    if tool == "issue_refund" and known.answer and not known.answer.approved:
        return "A person rejected this refund."
    if tool != _decision_due(known):
        if known.paid or known.declined:
            return "A decision has been carried out already, and no other is needed."
        return "The checks do not allow that decision. Read their results again."
    return None


def provenance(tool: str, arguments: Json, known: LedgerFacts) -> str | None:
    """Ids, amounts and addresses come from the form or from earlier tool results."""
    request = known.request
    order_id = known.order.get("order_id"), "lookup_order"
    # Never the order's own customer: the person who wrote may be someone else.
    customer_id = known.customer.get("customer_id"), "lookup_customer"
    outcome = "refunded" if known.paid else "declined" if known.declined else "answered"
    sources: dict[str, dict[str, tuple[object, str]]] = {
        "lookup_order": {"order_id": (request.order, "the form")},
        "lookup_customer": {"email": (request.sender, "the form")},
        "check_eligibility": {"order_id": order_id, "customer_id": customer_id},
        "assess_risk": {"order_id": order_id, "customer_id": customer_id},
        "issue_refund": {"order_id": order_id, "customer_id": customer_id},
        "decline_refund": {"order_id": order_id},
        "send_confirmation": {
            "to": (request.sender, "the form"),
            "outcome": (outcome, "what was done"),
        },
    }
    for name, (value, source) in sources.get(tool, {}).items():
        if value is None or arguments.get(name) != value:
            return f"{name} must come from {source}."
    if tool == "issue_refund" and not _amount_is_sourced(arguments.get("amount"), known):
        return "amount must come from check_eligibility."
    if tool == "send_confirmation":
        text = str(arguments.get("text"))
        return _figures_are_sourced(text, known) or _outcome_is_true(text, known)
    return None


def completion(known: LedgerFacts) -> str | None:
    """The first step that is still to be taken."""
    for step, done in (
        ("lookup_order", known.order),
        ("lookup_customer", known.customer),
        ("check_eligibility", known.eligibility),
    ):
        if not done:
            return step
    if known.request.topic == "refund":
        if known.eligibility["eligible"] and not _risk(known):
            return "assess_risk"
        if not (known.paid or known.declined):
            return _decision_due(known)
    return None if known.confirmed else "send_confirmation"


def not_done(step: str) -> str:
    deciding = step in DECISIONS  # Which of them is the agent's to say.
    return "no decision has been carried out." if deciding else f"{step} has not been done."


def brief(tool: str, arguments: Json, known: LedgerFacts) -> str | None:
    """A specialist is given what it needs and cannot look up."""
    lack = _lacking(tool.removeprefix("ask_"), arguments, known)
    return lack and f"Call {tool} again, and add {lack} to its input."


def hand_off(role: str, arguments: Json, known: LedgerFacts) -> str | None:
    """A hand-off cannot be taken back, so it passes over no step. Only the clerk can look up the
    ids and the amount, so it leaves them where every later agent sees them."""
    # No kind of fault needs the first objection or the third. Recordings of a real model have them,
    # and would not replay without.
    if not (step := completion(known)):
        return "The job is done, so do not hand off."
    roles = list(TOOLS)
    owner = next(name for name in roles if step in TOOLS[name])
    if owner == role:
        return f"Too early to hand off: {not_done(step)}"
    objections = []
    if (to := arguments.get("agent_name")) in roles[roles.index(owner) + 1 :]:
        objections.append(f"Too early to hand off to {to}: {not_done(step)}")
    may_pay = role == "clerk" and step == "assess_risk"
    if may_pay and (lack := _lacking("cashier", arguments.get("context"), known)):
        objections.append(f"Its `context` lacks {lack}, which check_eligibility gave.")
    return " ".join(objections) or None


def _lacking(role: str, given: object, known: LedgerFacts) -> str | None:
    facts = known.eligibility | {
        "the form's sender": known.request.sender,
        "the amount paid": known.paid or "",
    }
    needs = {
        "risk": ("order_id", "customer_id"),
        "cashier": ("order_id", "customer_id", "amount"),
        "writer": ("the form's sender", "the amount paid"),
    }

    def is_given(value: str) -> bool:
        return value in str(given) or amount_of(value) in _numbers(given)  # 49.9 is 49.90.

    lacking = [name for name in needs.get(role, ()) if not is_given(facts.get(name, ""))]
    return " and ".join(lacking) or None


def _numbers(value: object) -> set[Decimal]:
    return set(map(Decimal, _NUMBER.findall(str(value))))


def _risk(known: LedgerFacts) -> Json:
    """The risk verdict, unless it is about something else, as one from a service may be."""
    about = all(
        known.risk.get(key) == known.eligibility[key] for key in ("order_id", "customer_id")
    )
    return known.risk if about else {}


def _decision_due(known: LedgerFacts) -> str:
    rejected = known.answer and not known.answer.approved
    allowed = known.eligibility["eligible"] and _risk(known).get("acceptable") is True
    pay = known.paid or (allowed and not rejected and not known.declined)
    return "issue_refund" if pay else "decline_refund"


def _amount_is_sourced(value: object, known: LedgerFacts) -> bool:
    amount, due = amount_of(value), amount_of(known.eligibility.get("amount"))
    edited = known.answer.amount if known.answer else None
    return bool(amount and due and amount in (due, edited) and amount <= due)


def _figures_are_sourced(text: str, known: LedgerFacts) -> str | None:
    sourced = _numbers([known.request.order, known.paid, known.order, known.eligibility])
    if _numbers(text) - sourced - _numbers(known.request.message):
        return "Every number in the text must come from the form or from a tool's result."
    if known.paid and Decimal(known.paid) not in _numbers(text):
        return "The text must state the amount that was paid."
    return None


def _outcome_is_true(text: str, known: LedgerFacts) -> str | None:
    """By its wording, which catches the usual ways of saying it and not every way."""
    own_words = re.sub(r'"[^"]*"', "", text.lower())
    for sentence in re.split(r"[.!?;]\s", own_words):
        if known.paid and _REFUSES.search(sentence):
            return "The text must not say that the refund was refused."
        if not known.paid and _PAYS.search(sentence) and not _BUT.search(sentence):
            return "The text must not say that a refund was paid."
    return None
