"""An orchestrator gives each source to a fresh extractor, and never sees a page."""

import asyncio

from strands import ToolContext, tool

from strands_scenarios import AT_ONCE, ModelFor, RunFailed
from strands_scenarios.events.agents import agent, calendar_of, limits, task
from strands_scenarios.events.calendar import Calendar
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
            # A fresh agent for each call: one agent's as_tool() refuses a second call at once.
            extractor = agent("extractor", model_for, pages, tools=[pages.fetch_page])
            result = await extractor.invoke_async(
                source, limits=limits(6), invocation_context=tool_context.invocation_context
            )
        found = calendar_of(result)
        answered.add(source)
        return found

    orchestrator = agent("orchestrator", model_for, pages, tools=[extract_events])
    turns = 6 + 8 * len(pages.sources)  # The extractors' turns count too.
    result = await orchestrator.invoke_async(task(pages.sources), limits=limits(turns))
    # A sub-agent's failure is only a tool result, and the orchestrator can still answer.
    if unanswered := pages.sources - answered:
        raise RunFailed(f"No extractor answered for {min(unanswered)}.")
    return checked(calendar_of(result), pages)
