"""Agents as tools: call one sub-agent twice.

A model can ask for several tool calls in one reply. The planner asks the reader about two pages in
this way, and gets only one answer. Make both calls work, in parallel.
You write plain Strands.

Predict: what will the planner be told about the second page? Will anything raise?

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
    # TODO: replace this with a tool that can be called twice in one reply.
    # Keep the tool's name, "reader", and the name of its argument, `input`.
    reader = Agent(name="reader", tools=[fetch_page]).as_tool()
    return Agent(name="planner", tools=[reader])


# The tests. Leave them as they are. `offline` is our test kit's stand-in for the model.


def reading(request):
    """Fetch the page that the last message names, and repeat what it says."""
    last = request.messages[-1]["content"][0]
    if "toolResult" in last:
        return request.results()[-1].result
    named = [url for url in PAGES if url in last["text"]]
    return call("fetch_page", url=named[0]) if named else "I was not told which page to read."


def test_both_pages_are_read_each_in_its_own_conversation(offline):
    PAGES["fair.html"] = fair = f"The fair is on {randint(10, 30)} June."
    PAGES["walk.html"] = walk = f"The walk is on {randint(10, 30)} July."
    offline.script("planner", [call("reader", input=url) for url in PAGES], "Your weekend is set.")
    offline.policy("reader", reading)
    result_of(planner())("Plan my weekend.")

    trace = offline.trace
    for url, text in PAGES.items():
        assert "planner" in trace.seen_by(text), f"The planner was never told what {url} says."
        assert "reader" in trace.seen_by(text), f'No agent named "reader" read {url}.'
    for made in (made for made in trace.calls if made.agent == "reader"):
        sent = str(made.request.messages)
        assert not (fair in sent and walk in sent), "One reader's conversation holds both pages."
    starts = {made.depth for made in trace.calls if made.agent == "reader" and made.tool_uses}
    assert len(starts) == 1, "The pages were read one after the other, and not in parallel."
