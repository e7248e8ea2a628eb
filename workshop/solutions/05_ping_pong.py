"""Two polite agents hand the work back to each other, and you pay for every call.

Bound the Swarm, so that a loop fails within 12 model calls and an honest review still finishes.

Predict: how many model calls does the loop make today? Does the Swarm raise?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/swarm/
"""

from strands import Agent
from strands.multiagent import Status, Swarm

from strands_scenarios.workshop import result_of
from strands_testkit import handoff


def team():
    return Swarm([Agent(name="writer"), Agent(name="editor")], max_handoffs=6)


# The tests. Read them, but leave them as they are.


def test_a_loop_fails_soon(offline):
    offline.policy("writer", lambda r: "Bye." if r.results() else handoff("editor", "After you."))
    offline.policy("editor", lambda r: "Bye." if r.results() else handoff("writer", "After you."))
    assert result_of(team())("Write a notice.").status == Status.FAILED
    offline.trace.assert_budget(calls=12)


def test_a_review_with_one_hand_back_finishes(offline):
    offline.script("writer", *[handoff("editor", "Here is a draft."), "Bye."] * 2)
    offline.script("editor", handoff("writer", "Shorter, please."), "Bye.", "Approved.")
    assert result_of(team())("Write a notice.").status == Status.COMPLETED
