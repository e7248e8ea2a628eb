"""A refund waits for a person, who answers tomorrow, when this agent object is long gone.

Predict: what does the second agent know of the first? What does it do with "yes"?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/agents/session-management/
https://strandsagents.com/docs/user-guide/sdk/interrupts/
"""

from secrets import token_hex

import pytest
from strands import Agent, tool
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage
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
    session = SnapshotSessionManager("refund", storage=LocalFileStorage(folder))
    return Agent(
        name="cashier", tools=[refund], interventions=[HumanInTheLoop()], session_manager=session
    )


def resume(folder, interrupt_id, answer):
    response = {"interruptId": interrupt_id, "response": answer}
    return cashier(folder)([{"interruptResponse": response}])


# The tests. Read them, but leave them as they are.


def model(request):
    if request.results("refund"):
        return "That is settled."
    return call("refund", order=request.prompt.split()[-1])


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_a_new_agent_carries_out_the_answer(offline, tmp_path, answer):
    PAID.clear()
    offline.policy("cashier", model)
    order = token_hex(4)
    [interrupt] = result_of(cashier(str(tmp_path)))(f"Refund order {order}").interrupts
    assert not PAID, "Nothing may be paid before the answer."
    result = result_of(resume(str(tmp_path), interrupt.id, answer))
    assert result.stop_reason == "end_turn", "The run is still waiting."
    assert ([order] if answer == "yes" else []) == PAID
