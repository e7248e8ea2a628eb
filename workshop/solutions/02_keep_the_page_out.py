"""Agents as tools: keep a long page out of the main conversation.

The planner needs only the date from a web page. But a tool's result stays in the conversation, so
the whole page is sent again, and paid for again, with every later question.

Make a second agent named "reader" that fetches the page, and give that agent to the planner as its
only tool. An agent that is used in this way is called a sub-agent. You write plain Strands.

Predict: how large are the planner's requests today, and how large will they be afterwards?

In the Strands guide: https://strandsagents.com/docs/user-guide/sdk/multi-agent/agents-as-tools/
"""

from random import randint

from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call

PAGES = {}


@tool
def fetch_page(url: str) -> str:
    """Get a page's text."""
    return PAGES[url]


def planner():
    reader = Agent(name="reader", system_prompt="Report a page's date.", tools=[fetch_page])
    return Agent(name="planner", system_prompt="You plan a weekend.", tools=[reader.as_tool()])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def model(request):
    """Pass the URL to the agent's tool, and answer with the first line of the result."""
    if results := request.results():
        return results[0].result.splitlines()[0]
    if not request.tools:
        return "I have no tool to read it with."
    spec = request.tool_specs[0]
    argument = next(iter(spec["inputSchema"]["json"]["properties"]))
    return call(spec["name"], **{argument: "fair.html"})


def test_the_planner_gets_the_date_and_not_the_page(offline):
    date = f"{randint(10, 30)} June"
    PAGES["fair.html"] = f"The fair is on {date}.\n" + "Small print. " * 1000
    offline.policy("planner", model)
    offline.policy("reader", model)
    agent = result_of(planner())
    for question in ("When is the fair? See fair.html.", "Which day was that?", "Are you sure?"):
        answer = str(agent(question))

    for name in offline.trace.agents:
        sizes = [f"{made.size:,}" for made in offline.trace.calls if made.agent == name]
        print(f"Tokens in each of the {name}'s requests: {' then '.join(sizes)}")
    tools = offline.trace.calls[0].request.tools
    assert tools, "The planner has no tool. Strands ignores anything in `tools` that is not a tool."
    assert len(tools) == 1, f"The reader should be the planner's only tool, but it has {tools}."
    assert date in answer, f"The fair is on {date}, but the planner said: {answer}"
    readers = offline.trace.seen_by("Small print.")
    assert "planner" not in readers, "The whole page is in the planner's conversation."
    assert readers == ["reader"], 'An agent named "reader" must be given the whole page.'
