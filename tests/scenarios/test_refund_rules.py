"""The shop's rules, each against one call."""

import json
from decimal import Decimal

import pytest

from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.rules import Rules, needs_approval
from strands_scenarios.refunds.shop import Shop
from strands_team.rules import Attempt, Guard

IDS = {"order_id": "A-1001", "customer_id": "C-101"}
PAY = {**IDS, "amount": "49.90"}
TELL = {"to": "ines@example.com", "outcome": "refunded", "text": "We paid 49.90 for A-1001."}
CHECKED = {
    "lookup_order": {"order_id": "A-1001"},
    "lookup_customer": {"customer_id": "C-101"},
    "check_eligibility": {**PAY, "eligible": True},
    "assess_risk": {**IDS, "acceptable": True},
}


@pytest.fixture
def shop(tmp_path):
    return Shop.create(tmp_path / "shop.db", durable=False)


@pytest.fixture
def objection(shop):
    def to(tool, arguments, *, case="eligible", answer=None, **found):
        guard = Guard(Rules(shop, CASES[case].request).all())
        for name, finding in (CHECKED | found).items():
            guard.ledger.note(began=name, tool=name, arguments={})
            result = {"result": json.dumps({"it": finding}), "is_an_agents": False}
            guard.ledger.note(ended=name, **result if finding else {})
        if answer:
            approval = {"tool": "issue_refund", "arguments": PAY, "by": None} | answer
            guard.ledger.note(approval=approval, changes={})
        return getattr(guard.objection(Attempt(tool, arguments)), "why", None)

    return to


def pay(shop):
    shop.issue_refund("A-1001", "C-101", Decimal("49.90"))


@pytest.mark.parametrize(
    ("amount", "waits"), [("199.99", 0), ("200.00", 0), ("200.01", 1), ("x", 1)]
)
def test_only_a_refund_over_the_limit_needs_approval(amount, waits):
    assert needs_approval({"amount": amount}) == waits


def test_a_checked_refund_and_its_confirmation_pass_every_rule(objection, shop):
    assert objection("issue_refund", PAY) is None
    pay(shop)
    assert objection("send_confirmation", TELL) is None


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"check_eligibility": {}}, "check_eligibility comes first"),
        ({"assess_risk": {}}, "assess_risk too"),
        ({"assess_risk": {**IDS, "acceptable": True, "order_id": "A-1002"}}, "assess_risk too"),
        ({"assess_risk": {**IDS, "acceptable": False}}, "do not allow"),
        ({"check_eligibility": {**IDS, "eligible": False}}, "do not allow"),
        ({"answer": {"approved": False}}, "A person rejected"),
        ({"case": "question-only"}, "did not ask for a refund"),
    ],
)
def test_a_refund_is_stopped_unless_the_checks_allow_it(objection, change, told):
    assert told in objection("issue_refund", PAY, **change)


def test_a_wrong_refusal_an_early_message_and_a_second_decision_are_stopped(objection, shop):
    assert "do not allow" in objection("decline_refund", IDS)
    refused = {"check_eligibility": {**IDS, "eligible": False}}
    told = {objection("send_confirmation", TELL, **found) for found in ({}, refused)}
    assert told == {"The decision comes first."}  # Which one is for the agent to work out.
    shop.decline_refund("A-1001", "No.")
    assert "carried out already" in objection("issue_refund", PAY)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("order_id", "A-1002"),
        ("customer_id", "C-102"),
        *(("amount", amount) for amount in ("50.90", "9.90", "NaN", "-49.90", None, [49.9])),
    ],
)
def test_an_invented_argument_is_named_and_no_value_is_supplied(objection, name, value):
    told = objection("issue_refund", {**PAY, name: value})
    assert told.startswith(f"{name} must come from") and PAY[name] not in told


@pytest.mark.parametrize(("amount", "allowed"), [("20.00", True), ("60.00", False)])
def test_a_person_may_lower_the_amount_but_not_raise_it(objection, amount, allowed):
    changed = {**IDS, "amount": amount}
    told = objection("issue_refund", changed, answer={"approved": True, "arguments": changed})
    assert (told is None) == allowed


@pytest.mark.parametrize(
    "change",
    [
        {"to": "dov@example.com"},
        {"outcome": "declined"},
        {"text": "We paid 59.90."},
        {"text": "Hi"},
        {"text": "The 49.90 was declined."},
    ],
)
def test_a_message_that_is_not_true_is_stopped(objection, shop, change):
    pay(shop)
    assert objection("send_confirmation", TELL | change)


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
def test_a_refusal_may_quote_the_price_but_may_not_claim_a_payment(objection, shop, text, allowed):
    shop.decline_refund("A-1001", "No.")
    told = objection("send_confirmation", TELL | {"outcome": "declined", "text": text})
    assert (told is None) == allowed
