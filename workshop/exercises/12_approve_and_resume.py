"""Interrupts: ask for approval today, and go on tomorrow.

A refund needs a person's approval. Strands' `HumanInTheLoop` stops the agent with an interrupt
before the tool runs. The answer comes the next day, when the process has been restarted and the
Agent object is gone. Make a new agent carry out that answer. You write plain Strands.

Predict: what does the second agent know about the first? What does it do with "yes"?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/agents/session-management/
and https://strandsagents.com/docs/user-guide/sdk/interrupts/
"""

import runpy
from random import randint

import pytest
from strands import Agent, tool
from strands.vended_interventions.hitl import HumanInTheLoop

from strands_scenarios.workshop import result_of
from strands_testkit import call

PAID = []


@tool
def refund(order: str) -> str:
    """Refund an order."""
    PAID.append(order)
    return "Paid."


def cashier(folder):
    # TODO: save the agent's session in `folder`.
    return Agent(name="cashier", tools=[refund], interventions=[HumanInTheLoop()])


def resume(folder, interrupt_id, answer):
    # TODO: send the answer as a response to the interrupt, and not as a new message.
    return cashier(folder)(answer)


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def model(request):
    """Refund the order that is the last word of the request."""
    if results := request.results("refund"):
        return "It is refunded." if results[0].ok else "It was not approved."
    return call("refund", order=request.prompt.split()[-1]) if request.prompt else "Refund what?"


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_a_new_agent_carries_out_the_answer(offline, tmp_path, answer):
    # Each run_path loads this file afresh, as a new process would.
    today, tomorrow = runpy.run_path(__file__), runpy.run_path(__file__)
    offline.policy("cashier", model)
    folder, order = str(tmp_path), f"A-{randint(1000, 9999)}"

    result = result_of(today["cashier"](folder))(f"Refund order {order}")
    assert not today["PAID"], "The refund was paid before anyone approved it."
    interrupt_id = result.interrupts[0].id

    result = result_of(tomorrow["resume"](folder, interrupt_id, answer))
    assert result.stop_reason == "end_turn", "The agent is asking for approval again."
    remembered = offline.trace.calls[-1].request.results("refund")
    assert remembered, "The second agent knows nothing of the refund. It needs the saved session."
    paid, due = tomorrow["PAID"], [order] if answer == "yes" else []
    assert paid == due, f"The answer was {answer!r}, so the payments should be {due}, not {paid}."
