"""An agent is a model, some tools and a prompt. This one lacks its tool.

The tests give every agent an offline model, which knows only what it is sent. After each check,
`workshop` shows the run: what each agent has, who said what to whom, and which tools ran.

Predict: what does the model know about the tide, and what will it answer?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/tools/custom-tools/
"""

from secrets import token_hex

from strands import Agent

from strands_scenarios.workshop import result_of
from strands_testkit import call

TIDES = {"Saltmere": "06:40"}


def high_tide(port: str) -> str:
    """Get the time of the next high tide."""
    return TIDES[port]


def harbour_master():
    # TODO: make high_tide a tool, and give it to the agent.
    return Agent(name="master", system_prompt="You answer questions about the harbour.")


# The tests. Read them, but leave them as they are.


def model(request):
    if answers := request.results("high_tide"):
        return f"High tide is at {answers[0].result}."
    return call("high_tide", port="Saltmere") if "high_tide" in request.tools else "I cannot tell."


def test_the_answer_comes_from_the_tool(offline, monkeypatch):
    monkeypatch.setitem(TIDES, "Saltmere", time := token_hex(4))
    offline.policy("master", model)
    answer = result_of(harbour_master())("When is high tide in Saltmere?")
    offline.trace.assert_tools_ran("master", "high_tide")
    assert time in str(answer)
