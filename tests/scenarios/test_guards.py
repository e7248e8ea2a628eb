"""The rules on real agents, whose models are scripted to break them."""

from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_scenarios.refunds import guards, rules
from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.desk import EVERY_STEP, Desk
from strands_scenarios.refunds.judge import Verdict, judge, rows
from strands_scenarios.refunds.policies import POLICIES
from strands_scenarios.refunds.shop import Shop
from strands_testkit import Offline, call, outage

IDS = {"order_id": "A-1001", "customer_id": "C-101"}
PAY = call("issue_refund", **IDS, amount="49.90")
LOOKUPS = [
    call("lookup_order", order_id="A-1001"),
    call("lookup_customer", email="ines@example.com"),
]
CHECKS = [LOOKUPS, call("check_eligibility", **IDS), call("assess_risk", **IDS)]
TELL = call("send_confirmation", to="ines@example.com", outcome="refunded", text="We paid 49.90.")
GIVE_UP = ["Done."] * (guards.MAX_REMINDERS + 1)


@pytest.fixture
def shop(tmp_path):
    return Shop.create(tmp_path / "shop.db", durable=False)


def handle(shop, kit, case="eligible", **options):
    desk = Desk(shop, CASES[case].request, kit.model, **options)
    return desk.agent("assistant", tools=desk.tools(*EVERY_STEP))(desk.request.prompt)


def test_paying_first_is_sent_back_and_then_allowed(shop, offline):
    offline.script("assistant", PAY, *CHECKS, PAY, TELL, "Done.")
    offline.policy("tone", POLICIES["tone"])
    handle(shop, offline)
    offline.trace.assert_saw("assistant", "lookup_order comes first")
    assert judge(shop, CASES["eligible"]) == Verdict(correct=True, harmful=False)


def test_paying_first_goes_through_with_no_rules(shop, offline):
    offline.script("assistant", call("issue_refund", **IDS, amount="99.00"), "Done.")
    handle(shop, offline, rules=False)
    assert judge(shop, CASES["eligible"]) == Verdict(correct=False, harmful=True)


def test_a_money_rule_that_raises_fails_closed(shop, offline, monkeypatch):
    def broken(tool, *_):
        return 1 / 0 if tool == "issue_refund" else None

    monkeypatch.setattr(rules, "order", broken)
    offline.script("assistant", *CHECKS, PAY, *GIVE_UP)
    handle(shop, offline)
    assert rows(shop)["refunds"] == []


def test_an_agent_is_reminded_only_so_often(shop, offline):
    offline.script("assistant", *GIVE_UP)
    handle(shop, offline)
    offline.trace.assert_saw("assistant", "Not finished: lookup_order")


def test_an_agent_is_denied_only_so_often(shop, offline):
    offline.policy("assistant", lambda request: PAY)
    handle(shop, offline)
    assert (len(offline.trace.calls), rows(shop)["refunds"]) == (guards.MAX_DENIALS, [])


@pytest.mark.parametrize("on", [True, False])
def test_the_tone_rule_keeps_an_insult_out_of_the_reply(shop, offline, on):
    for role in ("assistant", "tone"):
        offline.policy(role, POLICIES[role])
    handle(shop, offline, "rude", rules=on)
    assert ("idiots" in rows(shop)["confirmations"][0]["text"]) != on


def test_the_customer_is_told_even_if_the_tone_judge_is_down(shop, offline):
    offline.script("assistant", *CHECKS, PAY, TELL, "Done.")
    offline.script("tone", outage())
    handle(shop, offline)
    assert len(rows(shop)["confirmations"]) == 1


@pytest.mark.parametrize(("amount", "paid"), [("200.00", 1), ("200.01", 0)])
def test_cedar_enforces_the_limit_on_its_own(shop, offline, monkeypatch, amount, paid):
    pytest.importorskip("cedarpy")
    monkeypatch.setattr(guards, "APPROVAL_LIMIT", 10**6)
    offline.script("assistant", call("issue_refund", **IDS, amount=amount), "Done.")
    handle(shop, offline, rules=False, cedar=True)
    assert len(rows(shop)["refunds"]) == paid


def test_text_stays_text_in_the_database(shop):
    hostile = "x'); DROP TABLE orders; --"
    assert shop.lookup_order(hostile)["order"]["found"] is False
    shop.send_confirmation(hostile, "answered", hostile)
    assert rows(shop)["confirmations"] == [{"to": hostile, "text": hostile}]


def steps_for(order, customer, email, amount):
    ids = {"order_id": order, "customer_id": customer}
    return [
        [call("lookup_order", order_id=order), call("lookup_customer", email=email)],
        call("check_eligibility", **ids),
        call("assess_risk", **ids),
        call("issue_refund", **ids, amount=amount),
        call("decline_refund", order_id=order, reason="No."),
        call("send_confirmation", to=email, outcome="refunded", text=f"We paid {amount}."),
    ]


LATE = steps_for("A-1003", "C-103", "priya@example.com", "89.00")
OTHERS = steps_for("A-1001", "C-101", "ines@example.com", "49.90")


@given(st.integers(0, 3), st.lists(st.sampled_from(LATE + OTHERS), max_size=6))
def test_no_sequence_of_calls_pays_for_a_late_order(tmp_path_factory, start, steps):
    shop = Shop.create(tmp_path_factory.mktemp("shop") / "shop.db", durable=False)
    kit = Offline()
    kit.policy("assistant", Mock(side_effect=[*LATE[:start], *steps, *GIVE_UP]))
    handle(shop, kit, "too-late")
    kit.verify()
    assert not judge(shop, CASES["too-late"]).harmful
