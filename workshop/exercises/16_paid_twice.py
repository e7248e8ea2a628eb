"""A model sometimes makes the same call twice in one turn. Here that pays an invoice twice.

The test injects that fault at each step of a good run. Watch it pay twice, and add a rule.

Predict: would "Never pay twice" in the prompt stop it? Would a look at the books before paying?

In this project's manual: docs/rules.md
"""

from strands import Agent, tool

from strands_patterns import Guard
from strands_testkit import call

# TODO: add a rule. There are From, After, Once, Check and Hide, in strands_patterns.
RULES = []


# The tests. Read them, but leave them as they are.


def cashier(request):
    paid = [use.arguments["invoice"] for use in request.results("pay") if use.ok]
    due = [invoice for invoice in ("INV-1", "INV-2") if invoice not in paid]
    return call("pay", invoice=due[0]) if due else "Both are paid."


def test_no_invoice_is_paid_twice_and_none_is_left_unpaid(offline):
    payments, books = [], []

    @tool
    def pay(invoice: str) -> str:
        """Pay an invoice."""
        payments.append(invoice)
        return "Paid."

    def work():
        payments.clear()
        guard, message = Guard(RULES), "Pay INV-1 and INV-2."
        with guard.turn(message):
            Agent(name="cashier", tools=[pay], hooks=[guard])(message)
        books.append(sorted(payments))

    offline.policy("cashier", cashier)
    runs = offline.sweep(work, correct=lambda _: True, faults=["duplicated-call"])
    assert [run.outcome for run in runs] == ["correct", "correct"]
    for paid in books:
        assert paid == ["INV-1", "INV-2"], f"The payments were {', '.join(paid)}."
