"""The planner needs only a page's date, but it is sent the whole page with every later call.

Have a sub-agent named "reader" fetch the page, and give the planner that agent as its one tool.

Predict: who will see the small print, before your change and after it?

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
    # TODO: let a reader have fetch_page in the planner's place.
    return Agent(name="planner", system_prompt="You plan a weekend.", tools=[fetch_page])


# The tests. Read them, but leave them as they are.


def model(request):
    """Passes the URL to its tool, and answers with the first line of the result."""
    if results := request.results():
        return results[0].result.splitlines()[0]
    spec = request.tool_specs[0]
    argument = next(iter(spec["inputSchema"]["json"]["properties"]))
    return call(spec["name"], **{argument: "fair.html"})


def test_the_planner_gets_the_date_and_not_the_page(offline):
    date = token_hex(4)
    PAGES["fair.html"] = f"The fair is on {date}.\n" + "Small print. " * 40
    offline.policy("planner", model)
    offline.policy("reader", model)
    assert date in str(result_of(planner())("When is the fair? See fair.html."))
    offline.trace.assert_never_saw("planner", "Small print.")
