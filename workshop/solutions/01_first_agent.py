"""A first agent: give it a tool.

An agent is a model, a system prompt and some tools. This harbour master is asked about the tide,
but it has no way to look the time up. Give it `high_tide` as a tool.

You write plain Strands. No agent here is given a model, because the tests put an offline model in
place of the default one. Like a real model, it knows only what is in its request.

Predict: what does the model know about the tide today, and what will it answer?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/tools/custom-tools/
"""

from random import randint

from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call

TIDES = {"Saltmere": "06:40"}


@tool
def high_tide(port: str) -> str:
    """Get the time of the next high tide."""
    return TIDES[port]


def harbour_master():
    prompt = "You answer questions about the harbour."
    return Agent(name="master", system_prompt=prompt, tools=[high_tide])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def model(request):
    """Call high_tide if it is on offer, and then answer with its result."""
    if answers := request.results("high_tide"):
        return f"High tide is at {answers[0].result}."
    return call("high_tide", port="Saltmere") if "high_tide" in request.tools else "I cannot tell."


def test_the_answer_comes_from_the_tool(offline, monkeypatch):
    time = f"{randint(10, 23)}:{randint(10, 59)}"
    monkeypatch.setitem(TIDES, "Saltmere", time)
    offline.policy("master", model)
    answer = str(result_of(harbour_master())("When is high tide in Saltmere?"))
    tools = offline.trace.calls[0].request.tools
    assert "high_tide" in tools, (
        "The model was not offered a tool named high_tide.\n"
        "A function must be decorated as a tool, and must also be in the Agent's list of tools."
    )
    assert time in answer, f"Today's high tide is at {time}, but the answer was: {answer}"
