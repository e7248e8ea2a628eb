"""Graph: take one branch.

In a Graph, your code decides what runs next. Each agent is a node, and an edge can have a
condition. Here the triage agent answers "billing" or "repairs", and only that desk should get the
ticket. You write plain Strands.

`str(state.results["triage"])` is what triage said. Strands puts a line break at the end of it.

Predict: which agents run today?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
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


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


@pytest.mark.parametrize("desk", ["billing", "repairs"])
def test_only_the_named_desk_gets_the_ticket(offline, desk):
    offline.script("triage", desk)
    offline.script(desk, "We will see to it.")
    offline.auto()  # The other desk answers too, if it is asked.
    result = result_of(help_desk())("My boiler contract is wrong. Is that billing or repairs?")

    said, desks = str(result.results["triage"]), offline.trace.path[1:]
    print(f'str(state.results["triage"]) is {said!r}')
    assert desks, (
        f"Neither desk ran, so both conditions were false. Triage's result as text is {said!r}, "
        "with a line break at the end. To compare it with ==, use str(...).strip()."
    )
    assert desks == [desk], f"Triage chose {desk}, but the ticket went to {' and '.join(desks)}."
