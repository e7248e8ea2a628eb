"""Agents as tools: a lead agent has sub-agents read web pages, and never sees a page itself.

Run it with `python minimal.py`, or give your own request:
    python minimal.py "What is on at the theatre?"
"""

import argparse
import datetime
import re
from typing import Any

from pydantic import BaseModel
from strands import Agent, tool
from strands.models.model import Model

from strands_testkit import OfflineModel, Request, Step, Trace, call, output

QUESTION = "What is on at the library, the theatre and the market?"

CLUTTER = "Home | About us | Opening hours | Cookie settings | Newsletter\n" * 40
PAGES = {
    "library": f"Poetry night is on 2027-03-04.\nChess club is on 2027-03-18.\n{CLUTTER}",
    "theatre": f"The Tempest is on 2027-03-12.\n{CLUTTER}",
    "market": f"Seed swap is on 2027-03-06.\n{CLUTTER}",
}


class Event(BaseModel):
    title: str
    date: datetime.date


class Events(BaseModel):
    """The events on one page."""

    events: list[Event]


def reader_for(venue: str) -> Any:
    """Return a tool that can read this venue's page and no other."""
    if venue.lower() not in PAGES:
        raise ValueError(f"There is no page for {venue}.")

    @tool
    def read_page() -> str:
        """Get the text of the venue's web page."""
        return PAGES[venue.lower()]

    return read_page


@tool
async def extract_events(venue: str) -> Events:
    """Have a sub-agent read one venue's page, and return the events on it."""
    # Build a new Agent for each call, because one Agent cannot handle two calls at once.
    extractor = Agent(
        name="extractor",
        model=model_for("extractor"),
        system_prompt="Read the venue's page, and list every event that has a date.",
        tools=[reader_for(venue)],
        structured_output_model=Events,
        callback_handler=None,
    )
    # Without a limit, Strands retries invalid structured output for ever.
    result = await extractor.invoke_async(venue, limits={"turns": 5})
    if not isinstance(result.structured_output, Events):
        raise RuntimeError(f"The page for {venue} could not be read.")
    return result.structured_output


def answer(question: str) -> str:
    lead = Agent(
        name="lead",
        model=model_for("lead"),
        # A sub-agent's exception only becomes a tool result, so tell the lead to report it.
        system_prompt="List the events that the user asks about, by date. Extract them from all "
        f"the venues at once, and name any that fails. Venues: {', '.join(PAGES)}",
        tools=[extract_events],  # The tool calls in one reply run in parallel.
        callback_handler=None,
    )
    return str(lead(question)).strip()


# Running the sample. From here on, the code uses our test kit, which is not part of Strands.
# OfflineModel stands in for an LLM, and Trace records every model call.

# The output says which agents had each of these texts in a request.
FACTS = {"the text of a page": "Cookie settings", "the title of an event": "The Tempest"}
trace = Trace()


def model_for(name: str) -> Model:
    """Return the model for the agent with this name, wrapped so that its calls are recorded."""
    model = OfflineModel(POLICIES[name])  # REAL MODEL: put yours here, such as BedrockModel()
    return trace.wrap(name, model)


def main() -> None:
    parser = argparse.ArgumentParser(description="Ask what is on in town.")
    parser.add_argument("request", nargs="?", default=QUESTION)
    question = parser.parse_args().request.strip() or QUESTION
    with trace.tracking():  # This lets the trace tell which calls ran in parallel.
        print(f"Request: {question}\nAnswer: {answer(question)}")
    print(trace.summary(FACTS))


# The offline model's policies. A policy is a function from a model's request to its reply, and
# knows only what is in that request. Delete these when you switch to a real model.


def offline_lead(request: Request) -> Step:
    venues = request.system_prompt.partition("Venues: ")[2].split(", ")
    if not request.results():
        wanted = [venue for venue in venues if venue in request.prompt.lower()]
        calls = [call("extract_events", venue=venue) for venue in wanted]
        return calls or f"I can tell you what is on at these venues: {', '.join(venues)}."
    events = [event for use in request.results() if use.ok for event in use.data["events"]]
    lines = sorted(f"{event['date']} {event['title']}" for event in events)
    failed = [use.arguments["venue"] for use in request.results() if not use.ok]
    lines += [f"could not read the {venue}'s page" for venue in failed]
    return ", ".join(lines) or "Nothing is on."


def offline_extractor(request: Request) -> Step:
    if not (pages := request.results("read_page")):
        return call("read_page")
    found = re.findall(r"(.+) is on ([\d-]+)", pages[0].result or "")
    return output(events=[{"title": title, "date": date} for title, date in found])


POLICIES = {"lead": offline_lead, "extractor": offline_extractor}

if __name__ == "__main__":
    main()
