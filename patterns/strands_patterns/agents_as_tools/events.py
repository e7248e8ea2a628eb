"""A lead agent gives each web page to a new extractor, and never sees a page itself."""

import asyncio

from strands import Agent, ToolContext, tool

from strands_scenarios import AT_ONCE, ModelFor, RunFailed
from strands_scenarios.events.agents import PROMPTS, calendar_of, limits, options, task
from strands_scenarios.events.calendar import Calendar, WholeCalendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages


async def run(pages: Pages, model_for: ModelFor) -> Calendar:
    slots = asyncio.Semaphore(AT_ONCE)
    answered: set[str] = set()

    @tool(context=True)
    async def extract_events(source: str, tool_context: ToolContext) -> Calendar:
        """Have a specialist read one page and return its events.

        Args:
            source: One source, exactly as it was written.
        """
        async with slots:
            # Build a new agent for each call. An as_tool() agent refuses parallel calls.
            extractor = Agent(
                name="extractor",
                model=model_for("extractor"),
                system_prompt=PROMPTS["extractor"],
                tools=[pages.fetch_page],
                structured_output_model=WholeCalendar,
                **options(pages),
            )
            result = await extractor.invoke_async(
                source, limits=limits(6), invocation_context=tool_context.invocation_context
            )
        found = calendar_of(result)
        answered.add(source)
        return found

    orchestrator = Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=PROMPTS["orchestrator"],
        tools=[extract_events],
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    turns = 6 + 8 * len(pages.sources)  # The extractors' turns count too.
    result = await orchestrator.invoke_async(task(pages.sources), limits=limits(turns))
    # A sub-agent's failure only becomes a tool result, which the lead can ignore. So check here.
    if unanswered := pages.sources - answered:
        raise RunFailed(f"No extractor returned a result for {min(unanswered)}.")
    return checked(calendar_of(result), pages)
