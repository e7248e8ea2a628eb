"""One agent fetches every page and writes the calendar."""

from strands_scenarios import ModelFor
from strands_scenarios.events.agents import agent, calendar_of, limits, task
from strands_scenarios.events.calendar import Calendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages


async def run(pages: Pages, model_for: ModelFor) -> Calendar:
    assistant = agent("assistant", model_for, pages, tools=[pages.fetch_page])
    turns = 6 + len(pages.sources)  # Enough for a model that fetches one page a turn.
    result = await assistant.invoke_async(task(pages.sources), limits=limits(turns))
    return checked(calendar_of(result), pages)
