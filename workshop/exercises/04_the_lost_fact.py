"""Swarm: pass a fact on so that it is not lost.

In a Swarm, the agent at work chooses who is next by calling Strands' tool `handoff_to_agent`. Here
a scout gets a booking code and hands off to a checker, who hands off to an editor. The editor needs
the code.

In this exercise you play the scout's model: `scout` gets a request and returns the model's reply.
`call` and `handoff` come from our test kit, and make a reply that asks for a tool.
`handoff(agent_name: str, message: str, context: dict)` has the arguments of `handoff_to_agent`.
With a real model, you would ask for the same behaviour in the system prompt.

Predict: the code is in the scout's tool result, in its hand-off message and in its last words.
Which of these will the editor see?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/swarm/
"""

from random import randint

from strands import Agent, tool
from strands.multiagent import Swarm

from strands_testkit import call, handoff


def scout(request):
    if not request.results("book_hall"):
        return call("book_hall")
    code = request.results("book_hall")[0].result
    if request.results("handoff_to_agent"):
        return f"I am done. The code was {code}."
    # TODO: pass the code on in a way that lasts for more than one hand-off.
    return handoff("checker", f"The hall is booked, with the code {code}.")


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def test_the_editor_gets_the_code(offline):
    code = f"HALL-{randint(1000, 9999)}"

    @tool
    def book_hall() -> str:
        """Book the hall, and get the booking code."""
        return code

    offline.policy("scout", scout)
    offline.script("checker", handoff("editor", "The booking is in order."), "Handed over.")
    offline.script("editor", "The notice is written.")
    team = [Agent(name="scout", tools=[book_hall]), Agent(name="checker"), Agent(name="editor")]
    Swarm(team)("Book the hall, check the booking, and write a notice.")

    trace = offline.trace
    assert trace.path == ["scout", "checker", "editor"], "The scout must hand off to the checker."
    print("The editor's whole prompt:\n" + trace.calls[-1].request.prompt)
    assert "editor" in trace.seen_by(code), f"The editor never saw {code}."
