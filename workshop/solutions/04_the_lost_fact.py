"""In a Swarm, a scout finds a booking code. Two hand-offs later the editor needs it.

Here you play the scout's model: `scout` gets a request and returns a step. With a real model,
you would ask for the same behaviour in its prompt.

Predict: the scout's tool result, its message and its last words all have the code. Which of them
will the editor see?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/swarm/
"""

from secrets import token_hex

from strands import Agent, tool
from strands.multiagent import Swarm

from strands_testkit import call, handoff


def scout(request):
    if not request.results("book_hall"):
        return call("book_hall")
    code = request.results("book_hall")[0].result
    if request.results("handoff_to_agent"):
        return f"I am done. The code was {code}."
    return handoff("checker", "The hall is booked.", context={"booking_code": code})


# The tests. Read them, but leave them as they are.


def test_the_editor_gets_the_code(offline):
    code = token_hex(4)

    @tool
    def book_hall() -> str:
        """Book the hall, and get the booking code."""
        return code

    offline.policy("scout", scout)
    offline.script("checker", handoff("editor", "The booking is in order."), "Handed over.")
    offline.script("editor", "The notice is written.")
    team = [Agent(name="scout", tools=[book_hall]), Agent(name="checker"), Agent(name="editor")]
    Swarm(team)("Book the hall, check the booking, and write a notice.")
    offline.trace.assert_saw("editor", code)
