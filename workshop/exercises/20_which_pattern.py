"""Match each business case to a pattern.

There is no Strands code in this exercise. For each case, choose the simplest pattern that meets the
need. A pattern may be the answer more than once. The handout, patterns/README.md, compares them.

    single            one agent with all the tools
    agents-as-tools   a lead agent calls sub-agents
    swarm             the agent at work chooses who is next
    graph             your code chooses who is next
    workflow          fixed steps, which an agent runs as one tool
    a2a               an agent that someone else runs, called over HTTP

Predict: how many of the eight need more than one agent?
"""

from strands_scenarios.workshop.business_cases import mistakes_in

# TODO: fill in a pattern for each case.
ANSWERS = {
    # A gym's chat assistant looks up class times, and books or cancels a place. It has four tools,
    # and their results are short.
    "gym": "",
    # A bank's regulator requires that every loan over 10,000 goes through a compliance review, and
    # that smaller ones do not. The bank must be able to prove that the review cannot be skipped.
    "loans": "",
    # An analyst asks open questions about a library of 200-page reports. A model has to decide
    # which reports to open, and then which others. No context window holds more than one.
    "research": "",
    # A travel assistant needs quotes from an airline's own agent. The airline runs that agent, and
    # will not share its prompt or its code.
    "travel": "",
    # A sales assistant chats about many things. Whenever it is asked to prepare a meeting, the same
    # three agents must gather news, gather account history and write a briefing, with no branch.
    "briefing": "",
    # Specialists in networks, databases and security look into an outage, one at a time. Only what
    # each finds shows who should go next, and there should be no coordinator between them.
    "outage": "",
    # An HR assistant must answer questions about holidays. The payroll team owns that data, and
    # offers two small tools for it on an MCP (Model Context Protocol) server.
    "holidays": "",
    # A nightly job translates each product page. A reviewer can send a translation back, at most
    # twice, and after that it goes to a person.
    "translation": "",
}


# The tests. Leave them as they are.


def test_each_case_has_the_simplest_pattern_that_meets_its_need():
    mistakes = mistakes_in(ANSWERS)
    assert not mistakes, "\n".join(mistakes)
