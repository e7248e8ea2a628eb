from dataclasses import replace

import pytest

from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.ledger import Known
from strands_scenarios.refunds.records import Answer
from strands_scenarios.refunds.rules import completion, order, provenance

IDS = {"order_id": "A-1001", "customer_id": "C-101"}
PAY = {**IDS, "amount": "49.90"}
TELL = {"to": "ines@example.com", "outcome": "refunded", "text": "We paid 49.90 for A-1001."}
NOTHING = Known(CASES["eligible"].request)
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
        ({"declined": True}, "do not allow"),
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


def test_an_amount_that_was_due_but_not_paid_may_not_be_stated():
    told = TELL | {"outcome": "declined"}
    assert "Every number" in provenance("send_confirmation", told, replace(CHECKED, declined=True))


def test_completion_names_the_next_step():
    stages = [NOTHING, replace(CHECKED, risk={}), CHECKED, PAID, replace(PAID, confirmed=True)]
    steps = ["lookup_order", "assess_risk", "issue_refund", "send_confirmation", None]
    assert list(map(completion, stages)) == steps
