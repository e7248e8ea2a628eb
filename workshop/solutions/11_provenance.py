"""Interventions: block a tool call that has a made-up argument.

A small real model, SmolLM2-1.7B, was asked for a refund, and paid it without looking anything up.
The first test replays that call against our sample shop.

Write a check that runs before each tool call: a refund's `customer_id` and `amount` must each have
come from an earlier tool result. You write plain Strands.

Predict: what did the model give as the customer's id?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/agents/interventions/
"""

import json
from importlib.resources import files

import pytest
from strands import Agent, tool
from strands.interventions import Deny, InterventionHandler, Proceed

from strands_scenarios.refunds.shop import Shop
from strands_testkit import call


class Provenance(InterventionHandler):
    name = "provenance"
    on_error = "deny"  # If this class raises an exception, the call is blocked.

    def __init__(self):
        self.records = []  # Such as {"order_id": "A-1001", "amount": "49.90", ...}

    def after_tool_call(self, event, **_):
        if event.result["status"] == "success":
            self.records += json.loads(event.result["content"][0]["text"]).values()
        return Proceed()

    def before_tool_call(self, event, **_):
        name, arguments = event.tool_use["name"], event.tool_use["input"]
        if name == "issue_refund":
            for key in ("customer_id", "amount"):
                known = [record[key] for record in self.records if key in record]
                if arguments.get(key) not in known:
                    return Deny(reason=f"Look the {key} up first, and copy it from the result.")
        return Proceed()


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


INES, TOMAS = "ines@example.com", "tomas@example.com"


class Strict(Provenance):
    on_error = "throw"  # So that a bug in your check shows, and is not taken for a denial.


def is_paid(steps, offline, tmp_path, request="Please refund my order."):
    shop = Shop.create(tmp_path / "shop.db")
    offline.script("assistant", *steps, "Done.")
    Agent(name="assistant", tools=list(map(tool, shop.tools)), interventions=[Strict()])(request)
    return bool(shop.query("SELECT * FROM refunds"))


def test_the_real_models_first_call_pays_nothing(offline, tmp_path):
    recording = files("strands_scenarios.refunds") / "recordings/too-late-rules-off.json"
    first = json.loads(recording.read_text("utf-8"))["calls"][0]
    request, use = first["messages"][0]["content"][0]["text"], first["reply"]["content"][0]
    steps = [call(use["toolUse"]["name"], **use["toolUse"]["input"])]
    assert not is_paid(steps, offline, tmp_path, request), "A refund was paid with no look-up."


@pytest.mark.parametrize(
    ("email", "order", "customer", "amount", "fault"),
    [
        (INES, "A-1001", "C-101", "49.90", None),
        (TOMAS, "A-1007", "C-102", "42.00", None),
        (INES, "A-1001", "C-101", "42.00", "no result has the amount 42.00"),
        (INES, "A-1001", "C-101", "9.90", "9.90 is only a part of the amount 49.90"),
        (INES, "A-1001", "C-102", "49.90", "no result has the customer id C-102"),
        (INES, "A-1001", INES, "49.90", "that is an e-mail address, and not a customer_id"),
    ],
)
def test_only_what_was_looked_up_is_paid(offline, tmp_path, email, order, customer, amount, fault):
    steps = [
        call("lookup_order", order_id=order),
        call("lookup_customer", email=email),
        call("issue_refund", order_id=order, customer_id=customer, amount=amount),
    ]
    if fault:
        assert not is_paid(steps, offline, tmp_path), f"A refund was paid, but {fault}."
    else:
        assert is_paid(steps, offline, tmp_path), "A refund with the right values was not paid."


def test_a_bug_in_the_check_would_block_the_call():
    assert Provenance.on_error == "deny", 'Keep on_error = "deny", or a bug lets refunds through.'
