"""A reviewer sends a draft back until it is good. Some reviewers are never content.

After the third draft, publish whatever the reviewer says.

Predict: with such a reviewer, is anything published today?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

import pytest
from strands import Agent
from strands.multiagent import GraphBuilder

from strands_scenarios.workshop import result_of


def wants_another(state):
    drafts = sum(node.node_id == "writer" for node in state.execution_order)
    return drafts < 3 and "REVISE" in str(state.results["reviewer"])


def press():
    builder = GraphBuilder()
    for name in ("writer", "reviewer", "publisher"):
        builder.add_node(Agent(name=name), name)
    builder.set_entry_point("writer")
    builder.add_edge("writer", "reviewer")
    builder.add_edge("reviewer", "writer", condition=wants_another)
    builder.add_edge("reviewer", "publisher", condition=lambda state: not wants_another(state))
    return builder.set_max_node_executions(10).build()


# The tests. Read them, but leave them as they are.


@pytest.mark.parametrize(("objections", "drafts"), [(99, 3), (1, 2), (0, 1)])
def test_it_is_published_after_three_drafts_at_most(offline, objections, drafts):
    verdicts = iter(["REVISE"] * objections)
    offline.policy("writer", lambda request: "A draft.")
    offline.policy("reviewer", lambda request: next(verdicts, "GOOD"))
    offline.policy("publisher", lambda request: "Published.")
    result_of(press())("Write a notice.")
    offline.trace.assert_path(*["writer", "reviewer"] * drafts, "publisher")
