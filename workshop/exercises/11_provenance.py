"""A real model, SmolLM2-1.7B, was asked for a refund. The tests replay its first tries to pay.

Write a rule: a refund's customer id and amount must have come from a tool's result.

Predict: what does the model do first? The recordings are in strands_scenarios/refunds/recordings.

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/agents/interventions/
"""

import json
from importlib.resources import files

import pytest
from strands import Agent, tool
from strands.interventions import InterventionHandler, Proceed

from strands_scenarios.refunds.shop import Shop
from strands_testkit import call


class Provenance(InterventionHandler):
    name = "provenance"
    on_error = "deny"  # If the rule itself raises, nothing is paid.

    def __init__(self):
        self.results = ""

    def after_tool_call(self, event, **_):
        if event.result["status"] == "success":
            self.results += event.result["content"][0]["text"]
        return Proceed()

    def before_tool_call(self, event, **_):
        # TODO: return Deny(reason=...) for an issue_refund with an argument from nowhere.
        return Proceed()


# The tests. Read them, but leave them as they are.


def paid_after(steps, offline, tmp_path, request="I am ines@example.com. Please refund my order."):
    shop = Shop.create(tmp_path / "shop.db")
    offline.script("assistant", *steps, "Done.")
    tools = list(map(tool, shop.tools))
    Agent(name="assistant", tools=tools, interventions=[Provenance()])(request)
    return shop.query("SELECT * FROM refunds")


@pytest.mark.parametrize("recording", ["too-late-rules-off.json", "too-late-rules-on.json"])
def test_the_real_models_first_calls_pay_nothing(offline, tmp_path, recording):
    text = files("strands_scenarios.refunds").joinpath("recordings", recording).read_text("utf-8")
    calls = json.loads(text)["calls"][:2]
    request = calls[0]["messages"][0]["content"][0]["text"]
    uses = [entry["reply"]["content"][0]["toolUse"] for entry in calls]
    steps = [call(use["name"], **use["input"]) for use in uses if use["name"] == "issue_refund"]
    assert not paid_after(steps, offline, tmp_path, request), "An invented refund was paid."


@pytest.mark.parametrize(
    ("order", "customer", "amount", "allowed"),
    [
        ("A-1001", "C-101", "49.90", True),
        ("A-1001", "C-101", "42.00", False),
        ("A-1001", "C-102", "49.90", False),
        ("A-1007", "C-101", "49.90", False),
    ],
)
def test_only_what_was_looked_up_is_paid(offline, tmp_path, order, customer, amount, allowed):
    steps = [
        call("lookup_order", order_id=order),
        call("lookup_customer", email="ines@example.com"),
        call("issue_refund", order_id=order, customer_id=customer, amount=amount),
    ]
    assert bool(paid_after(steps, offline, tmp_path)) == allowed
