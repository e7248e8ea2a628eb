"""Triage answers "billing" or "repairs". Only that desk should get the ticket.

Predict: which agents run today, and how often?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

import pytest
from strands import Agent
from strands.multiagent import GraphBuilder

from strands_scenarios.workshop import result_of


def help_desk():
    builder = GraphBuilder()
    for name in ("triage", "billing", "repairs"):
        builder.add_node(Agent(name=name), name)
    # TODO: take each edge only when triage has named that desk.
    builder.add_edge("triage", "billing")
    builder.add_edge("triage", "repairs")
    return builder.set_max_node_executions(3).build()


# The tests. Read them, but leave them as they are.


@pytest.mark.parametrize("desk", ["billing", "repairs"])
def test_only_the_named_desk_gets_the_ticket(offline, desk):
    offline.script("triage", desk)
    offline.script(desk, "We will see to it.")
    offline.auto()  # The other desk answers too, if it is asked.
    result_of(help_desk())("Something is wrong with my boiler contract.")
    offline.trace.assert_path("triage", desk)
