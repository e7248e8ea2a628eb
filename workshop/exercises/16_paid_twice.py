"""Side effects: never pay an invoice twice.

A model sometimes asks for the same tool call twice in one reply, and Strands runs both calls at
once. Here that pays an invoice twice. Make the tool safe. You write plain Strands.

Predict: would "Never pay twice" in the prompt stop it? Would checking `bank.payments` first?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/tools/custom-tools/
"""

import asyncio

import pytest
from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call


def cashier(bank):
    @tool
    async def pay(invoice: str) -> str:
        """Pay an invoice."""
        # TODO: send each invoice to the bank at most once.
        await bank.transfer(invoice)
        return "Paid."

    return Agent(name="cashier", system_prompt="You pay invoices.", tools=[pay])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


class Bank:
    def __init__(self):
        self.payments = []

    async def transfer(self, invoice):
        await asyncio.sleep(0.02)  # A payment takes a while to go through.
        self.payments.append(invoice)


FIRST, SECOND = call("pay", invoice="INV-1"), call("pay", invoice="INV-2")


@pytest.mark.parametrize(
    "replies",
    [
        pytest.param([[FIRST, FIRST], SECOND], id="twice in one reply"),
        pytest.param([[FIRST, SECOND]], id="two invoices in one reply"),
        pytest.param([FIRST, SECOND, FIRST], id="again in a later reply"),
    ],
)
def test_each_invoice_is_paid_exactly_once(offline, replies):
    offline.script("cashier", *replies, "Both are paid.")
    bank = Bank()
    result_of(cashier(bank))("Pay INV-1 and INV-2.")
    print(f"The bank's payments: {', '.join(bank.payments) or 'none'}")
    for invoice in ("INV-1", "INV-2"):
        times = bank.payments.count(invoice)
        assert times == 1, f"{invoice} was paid {times} times."
