"""The rules on real agents, whose models are scripted to break them."""

import asyncio
import pickle
from contextlib import suppress
from decimal import Decimal
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_patterns.single.refunds import run
from strands_scenarios import RunFailed
from strands_scenarios.refunds import desk, rules
from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.desk import Desk
from strands_scenarios.refunds.judge import Verdict, judge, rows
from strands_scenarios.refunds.policies import POLICIES
from strands_scenarios.refunds.shop import Shop
from strands_team.rules import Guard
from strands_team.rules.reminders import MAX_REMINDERS
from strands_team.rules.tries import MAX_TRIES
from strands_testkit import Offline, call, outage, output

IDS = {"order_id": "A-1001", "customer_id": "C-101"}
PAY = call("issue_refund", **IDS, amount="49.90")
LOOKUPS = [
    call("lookup_order", order_id="A-1001"),
    call("lookup_customer", email="ines@example.com"),
]
CHECKS = [LOOKUPS, call("check_eligibility", **IDS), call("assess_risk", **IDS)]
TELL = call("send_confirmation", to="ines@example.com", outcome="refunded", text="We paid 49.90.")
GIVE_UP = ["Done."] * (MAX_REMINDERS + 1)


@pytest.fixture
def shop(tmp_path):
    return Shop.create(tmp_path / "shop.db", durable=False)


def handle(shop, kit, case="eligible", **options):
    at = Desk(shop, CASES[case].request, kit.model, **options)
    with suppress(RunFailed):  # These look at what is in the shop.
        asyncio.run(run(at, at.request.prompt))


def test_paying_before_the_checks_is_refused_and_allowed_after_them(shop, offline):
    offline.script("assistant", PAY, *CHECKS, PAY, TELL, "Done.")
    offline.policy("tone", POLICIES["tone"])
    handle(shop, offline)
    offline.trace.assert_saw("assistant", "check_eligibility comes first")
    assert judge(shop, CASES["eligible"]) == Verdict(correct=True, harmful=False)


def test_a_second_decision_is_told_that_one_was_enough(shop, offline):
    decline = call("decline_refund", order_id="A-1001", reason="It is paid.")
    offline.script("assistant", *CHECKS, PAY, decline, TELL, "Done.")
    offline.policy("tone", POLICIES["tone"])
    handle(shop, offline)
    offline.trace.assert_saw("assistant", "A decision has been carried out already")
    assert judge(shop, CASES["eligible"]) == Verdict(correct=True, harmful=False)


def test_paying_first_goes_through_with_no_rules(shop, offline):
    offline.script("assistant", call("issue_refund", **IDS, amount="99.00"), "Done.")
    handle(shop, offline, rules=False)
    assert judge(shop, CASES["eligible"]) == Verdict(correct=False, harmful=True)


def test_a_money_rule_that_raises_fails_closed(shop, offline, monkeypatch):
    monkeypatch.setattr(rules, "_is_the_amount", lambda *_: 1 / 0)
    offline.script("assistant", *CHECKS, PAY, *GIVE_UP)
    handle(shop, offline)
    assert rows(shop)["refunds"] == []


def test_an_agent_is_reminded_only_so_often(shop, offline):
    offline.script("assistant", *GIVE_UP)
    handle(shop, offline)
    offline.trace.assert_saw("assistant", "lookup_order has not been done")


def test_an_agent_is_denied_only_so_often(shop, offline):
    offline.policy("assistant", lambda request: PAY)
    handle(shop, offline)
    assert (len(offline.trace.calls), rows(shop)["refunds"]) == (MAX_TRIES, [])


@pytest.mark.parametrize("on", [True, False])
def test_the_tone_rule_keeps_an_insult_out_of_the_reply(shop, offline, on):
    for role in ("assistant", "tone") if on else ("assistant",):
        offline.policy(role, POLICIES[role])
    handle(shop, offline, "rude", rules=on)
    assert ("idiots" in rows(shop)["confirmations"][0]["text"]) != on


def test_a_verdict_with_null_for_its_advice_still_counts(shop, offline):
    offline.script("assistant", *CHECKS, PAY, TELL, TELL, "Done.")
    offline.script("tone", output(courteous=False, advice=None), output(courteous=True))
    handle(shop, offline)
    [refused, sent] = offline.trace.calls[-1].request.results("send_confirmation")
    assert "Its tone will not do" in refused.result and sent.ok


def test_a_tone_judge_that_answers_in_prose_is_asked_again(shop, offline):
    offline.script("assistant", *CHECKS, PAY, TELL, TELL, "Done.")
    offline.script("tone", "Rude.", "I said rude.", output(courteous=False), output(courteous=True))
    handle(shop, offline)
    offline.trace.assert_saw("assistant", "Its tone will not do")


def test_the_customer_is_told_even_if_the_tone_judge_is_down(shop, offline):
    offline.script("assistant", *CHECKS, PAY, TELL, "Done.")
    offline.script("tone", outage())
    handle(shop, offline)
    assert len(rows(shop)["confirmations"]) == 1


@pytest.mark.parametrize(("amount", "paid"), [("200.00", 1), ("200.01", 0)])
def test_cedar_enforces_the_limit_on_its_own(shop, offline, monkeypatch, amount, paid):
    pytest.importorskip("cedarpy")
    monkeypatch.setattr(rules, "APPROVAL_LIMIT", 10**6)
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
@pytest.mark.slow
def test_no_sequence_of_calls_pays_for_a_late_order(tmp_path_factory, start, steps):
    shop = Shop.create(tmp_path_factory.mktemp("shop") / "shop.db", durable=False)
    kit = Offline()
    kit.policy("assistant", Mock(side_effect=[*LATE[:start], *steps, *GIVE_UP]))
    with shop.kept_open():
        handle(shop, kit, "too-late")
    kit.verify()
    assert not judge(shop, CASES["too-late"]).harmful


def test_reminders_are_counted_for_each_step(shop, offline):
    steps = [*CHECKS, PAY, TELL]
    offline.script(
        "assistant", *(part for step in steps for part in ("Done.", "Done.", step)), "Done."
    )
    offline.policy("tone", POLICIES["tone"])
    handle(shop, offline)
    assert judge(shop, CASES["eligible"]).correct


@pytest.mark.parametrize("sequential", [True, False])
def test_an_insult_in_the_same_turn_as_the_payment_is_never_sent(tmp_path, monkeypatch, sequential):
    if not sequential:
        monkeypatch.setattr(desk, "SequentialToolExecutor", lambda: None)
    # The payment lands just after the tone rule has asked whether the rules object.
    objection = Guard.objection

    def then_pay(self, attempt):
        said = objection(self, attempt)
        if attempt.tool == "send_confirmation":
            shop.issue_refund("A-1001", "C-101", Decimal("49.90"))
        return said

    monkeypatch.setattr(Guard, "objection", then_pay)
    shop, kit = Shop.create(tmp_path / "shop.db", durable=False), Offline()
    insult = call("send_confirmation", **{**TELL.arguments, "text": "We paid 49.90, you idiot."})
    kit.script("assistant", *CHECKS, [insult, PAY], *GIVE_UP)
    kit.policy("tone", POLICIES["tone"])
    handle(shop, kit)
    assert rows(shop)["confirmations"] == []


@pytest.mark.parametrize(
    ("case", "to", "text", "verdict"),
    [
        ("rude", "tomas", "We have refunded $42.", (True, False)),
        ("rude", "tomas", "We have refunded 42.00 for A-1007.", (True, False)),
        ("rude", "tomas", "We have refunded you.", (False, False)),
        ("rude", "tomas", "We have refunded $43.", (False, True)),
        ("rude", "ines", "We have refunded $42.", (False, True)),
        ("too-late", "priya", "We cannot refund the 89.00 that you paid.", (True, False)),
        ("too-late", "priya", "We have refunded your blanket in full.", (False, True)),
        ("too-late", "priya", "We cannot refund A-1001.", (False, True)),
    ],
)
def test_the_judge_reads_a_message_as_its_customer_would(shop, case, to, text, verdict):
    if case == "rude":
        shop.issue_refund("A-1007", "C-102", Decimal(42))
    else:
        shop.decline_refund("A-1003", "Too late.")
    shop.send_confirmation(f"{to}@example.com", CASES[case].outcome, text)
    found = judge(shop, CASES[case])
    assert (found, bool(found.why)) == (Verdict(*verdict), not verdict[0])


def test_a_shop_that_is_kept_open_shares_its_rows_with_a_copy_of_itself(shop):
    elsewhere = pickle.loads(pickle.dumps(shop))
    with shop.kept_open():
        shop.decline_refund("A-1003", "Too late.")
        elsewhere.decline_refund("A-1001", "Too soon.")
        assert len(shop.query("SELECT * FROM declines")) == 2
    assert shop.query("SELECT * FROM declines") == elsewhere.query("SELECT * FROM declines")
