"""One agent fetches every page and writes the calendar."""

from strands import Agent

from strands_scenarios import ModelFor
from strands_scenarios.events.agents import PROMPTS, calendar_of, limits, options, task
from strands_scenarios.events.calendar import Calendar, WholeCalendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages


async def run(pages: Pages, model_for: ModelFor) -> Calendar:
    assistant = Agent(
        name="assistant",
        model=model_for("assistant"),
        system_prompt=PROMPTS["assistant"],
        tools=[pages.fetch_page],
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    turns = 6 + len(pages.sources)  # Enough for a model that fetches one page a turn.
    result = await assistant.invoke_async(task(pages.sources), limits=limits(turns))
    return checked(calendar_of(result), pages)
