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
    claimed = set()

    @tool
    async def pay(invoice: str) -> str:
        """Pay an invoice."""
        if invoice in claimed:
            return f"{invoice} has been sent to the bank already."
        claimed.add(invoice)  # Before the `await`, at which the other call starts to run.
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


@pytest.mark.parametrize(
    "replies",  # For each of the model's replies, the invoices that it asks to pay.
    [
        [["INV-1", "INV-1"], ["INV-2"]],
        [["INV-3", "INV-4"]],
        [["INV-5"], ["INV-6"], ["INV-5"]],
    ],
)
def test_each_invoice_is_paid_exactly_once(offline, replies):
    steps = [[call("pay", invoice=invoice) for invoice in reply] for reply in replies]
    offline.script("cashier", *steps, "Both are paid.")
    bank, invoices = Bank(), sorted({invoice for reply in replies for invoice in reply})
    result_of(cashier(bank))(f"Pay {' and '.join(invoices)}.")
    print(f"The bank's payments: {', '.join(bank.payments) or 'none'}")
    for invoice in invoices:
        times = bank.payments.count(invoice)
        assert times == 1, f"{invoice} was paid {times} times."
