"""The planner asks the reader about two pages in one turn, and one answer goes missing.

Predict: what will the planner be told about the second page?

In the SDK's manual:
https://strandsagents.com/docs/user-guide/sdk/multi-agent/agents-as-tools/
"""

from secrets import token_hex

from strands import Agent, tool

from strands_scenarios.workshop import result_of
from strands_testkit import call

PAGES = {}


@tool
def fetch_page(url: str) -> str:
    """Get a page's text."""
    return PAGES[url]


def planner():
    # TODO: make the tool named "reader" safe to call twice at once. Its argument is `input`.
    reader = Agent(name="reader", tools=[fetch_page]).as_tool()
    return Agent(name="planner", tools=[reader])


# The tests. Read them, but leave them as they are.


def reading(request):
    pages = request.results("fetch_page")
    return pages[-1].result if pages else call("fetch_page", url=request.prompt)


def test_both_pages_are_read(offline):
    PAGES.update(fair=token_hex(4), walk=token_hex(4))
    offline.script("planner", [call("reader", input=url) for url in PAGES], "Planned.")
    offline.policy("reader", reading)
    result_of(planner())("Plan my weekend.")
    offline.trace.assert_tools_ran("planner", "reader", "reader")
    for text in PAGES.values():
        offline.trace.assert_only_seen_by(text, "reader", "planner")
