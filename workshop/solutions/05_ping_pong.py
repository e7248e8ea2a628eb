"""Swarm: stop an endless exchange.

Two polite agents keep handing the work back to each other, and you pay for every model call.

Set a limit on the Swarm. A loop must fail within 12 model calls, and a review that sends the draft
back once must still finish. You write plain Strands.

Predict: how many model calls does the loop make today? Does the Swarm raise an exception?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/swarm/
"""

import asyncio

from strands import Agent
from strands.multiagent import Status, Swarm

from strands_scenarios.workshop import result_of
from strands_testkit import handoff


def team():
    return Swarm([Agent(name="writer"), Agent(name="editor")], max_handoffs=6)


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def polite_to(other):
    return lambda request: "Bye." if request.results() else handoff(other, "After you.")


def test_a_loop_fails_soon(offline):
    offline.policy("writer", polite_to("editor"))
    offline.policy("editor", polite_to("writer"))
    result = result_of(team())("Write a notice.")
    print(f"The Swarm raised nothing. It returned a result whose status is {result.status.name}.")
    assert result.status == Status.FAILED, "A loop must end with the status FAILED."
    calls = len(offline.trace.calls)
    assert calls <= 12, f"The loop made {calls} model calls, and 12 are allowed."


def test_a_review_that_sends_the_draft_back_once_finishes(offline):
    async def writing(request):
        await asyncio.sleep(0.05)  # Good work can take longer than a loop does.
        return "Bye." if request.results() else handoff("editor", "Here is a draft.")

    offline.policy("writer", writing)
    offline.script("editor", handoff("writer", "Shorter, please."), "Bye.", "Approved.")
    result = result_of(team())("Write a notice.")
    assert result.status == Status.COMPLETED, "The limit is so tight that it stops a good review."
