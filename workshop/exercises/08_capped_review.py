"""Graph: put a cap on a loop.

A reviewer sends the draft back to the writer until it is good, and some reviewers are never
content. After the third draft, go on to the publisher whatever the reviewer says.
You write plain Strands.

Predict: with such a reviewer, is anything published today? Does the Graph raise an exception?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/graph/
"""

import pytest
from strands import Agent
from strands.multiagent import GraphBuilder

from strands_scenarios.workshop import result_of


def wants_another_draft(state):
    # TODO: allow three drafts at most.
    return "REVISE" in str(state.results["reviewer"])


def press():
    builder = GraphBuilder()
    for name in ("writer", "reviewer", "publisher"):
        builder.add_node(Agent(name=name), name)
    builder.set_entry_point("writer")
    builder.add_edge("writer", "reviewer")
    builder.add_edge("reviewer", "writer", condition=wants_another_draft)
    builder.add_edge("reviewer", "publisher", condition=lambda s: not wants_another_draft(s))
    return builder.set_max_node_executions(10).build()


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


@pytest.mark.parametrize(("objections", "drafts"), [(99, 3), (1, 2), (0, 1)])
def test_it_is_published_after_three_drafts_at_most(offline, objections, drafts):
    verdicts = iter(["REVISE"] * objections)
    offline.policy("writer", lambda request: "A draft.")
    offline.policy("reviewer", lambda request: next(verdicts, "GOOD"))
    offline.policy("publisher", lambda request: "Published.")
    result = result_of(press())("Write a notice.")

    print(f"The Graph raised nothing. It returned a result whose status is {result.status.name}.")
    path = offline.trace.path
    written = path.count("writer")
    assert "publisher" in path, f"After {written} drafts, nothing was published."
    assert written == drafts, f"The number of drafts was {written}, and should be {drafts}."
    assert path[2 * drafts :] == ["publisher"], (
        "The publisher must run once, after the last review."
    )
