from dataclasses import replace

import pytest

from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.ledger import LedgerFacts
from strands_scenarios.refunds.records import Answer
from strands_scenarios.refunds.rules import completion, order, provenance

IDS = {"order_id": "A-1001", "customer_id": "C-101"}
PAY = {**IDS, "amount": "49.90"}
TELL = {"to": "ines@example.com", "outcome": "refunded", "text": "We paid 49.90 for A-1001."}
NOTHING = LedgerFacts(CASES["eligible"].request)
CHECKED = replace(
    NOTHING,
    order={"order_id": "A-1001"},
    customer={"customer_id": "C-101"},
    eligibility={**PAY, "eligible": True},
    risk={**IDS, "acceptable": True},
)
PAID = replace(CHECKED, paid="49.90")


def test_a_checked_refund_and_its_confirmation_pass_every_rule():
    for step in (("issue_refund", PAY, CHECKED), ("send_confirmation", TELL, PAID)):
        assert (order(*step), provenance(*step)) == (None, None)


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"eligibility": {}}, "check_eligibility comes first"),
        ({"risk": {}}, "assess_risk comes first"),
        ({"risk": {**CHECKED.risk, "order_id": "A-1002"}}, "assess_risk comes first"),
        ({"risk": {**IDS, "acceptable": False}}, "do not allow"),
        ({"eligibility": {**IDS, "eligible": False}}, "do not allow"),
        ({"declined": True}, "carried out already"),
        ({"answer": Answer(approved=False)}, "A person rejected"),
        ({"request": CASES["question-only"].request}, "did not ask for a refund"),
    ],
)
def test_order_stops_a_refund(change, objection):
    assert objection in order("issue_refund", PAY, replace(CHECKED, **change))


def test_order_stops_a_wrong_refusal_and_an_early_message():
    assert "do not allow" in order("decline_refund", IDS, CHECKED)
    assert "comes first" in order("send_confirmation", TELL, CHECKED)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("order_id", "A-1002"),
        ("customer_id", "C-102"),
        *(("amount", amount) for amount in ("50.90", "9.90", "NaN", "-49.90", None, [49.9])),
    ],
)
def test_provenance_names_an_invented_argument_and_supplies_no_value(name, value):
    objection = provenance("issue_refund", {**PAY, name: value}, CHECKED)
    assert objection.startswith(f"{name} must come from")
    assert PAY[name] not in objection


@pytest.mark.parametrize(("amount", "allowed"), [("20.00", True), ("60.00", False)])
def test_a_person_may_lower_the_amount_but_not_raise_it(amount, allowed):
    known = replace(CHECKED, answer=Answer(approved=True, amount=amount))
    assert (provenance("issue_refund", {**IDS, "amount": amount}, known) is None) == allowed


@pytest.mark.parametrize(
    "change",
    [
        {"to": "dov@example.com"},
        {"outcome": "declined"},
        {"text": "We paid 59.90."},
        {"text": "Hi"},
    ],
)
def test_provenance_stops_a_message_that_is_not_true(change):
    assert provenance("send_confirmation", TELL | change, PAID)


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("We cannot refund the 49.90 that you paid for A-1001.", True),
        ('You wrote: "I was refunded last time." We are sorry to say no.', True),
        ("We paid 49.90 for A-1001.", False),
        ("We have refunded your blanket in full.", False),
        ("We cannot refund 12.00.", False),
    ],
)
def test_a_refusal_may_quote_the_price_but_may_not_claim_a_payment(text, allowed):
    told = TELL | {"outcome": "declined", "text": text}
    assert (
        provenance("send_confirmation", told, replace(CHECKED, declined=True)) is None
    ) == allowed


def test_order_does_not_say_which_decision_is_due():
    refused = replace(CHECKED, eligibility={**IDS, "eligible": False})
    assert order("send_confirmation", TELL, CHECKED) == order("send_confirmation", TELL, refused)


def test_completion_names_the_next_step():
    stages = [NOTHING, replace(CHECKED, risk={}), CHECKED, PAID, replace(PAID, confirmed=True)]
    steps = ["lookup_order", "assess_risk", "issue_refund", "send_confirmation", None]
    assert list(map(completion, stages)) == steps
