"""The extractor runs as an A2A service, and a lead agent calls it over HTTP for each page."""

import asyncio
from collections.abc import Callable, Collection

from strands import Agent, tool

from strands_scenarios import AT_ONCE, BadInput, ModelFor, RunFailed
from strands_scenarios.events.agents import PROMPTS, calendar_of, limits, options, task
from strands_scenarios.events.calendar import Calendar, WholeCalendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages, is_url

from .client import Remote, calling
from .service import Service


def extractor(pages_for: Callable[[str], Pages], model_for: ModelFor) -> Service:
    """Return the extractor service. `pages_for` gives the pages that a message may fetch."""

    def agent_for(text: str) -> Agent:
        pages = pages_for(text)
        return Agent(
            name="extractor",
            model=model_for("extractor"),
            system_prompt=PROMPTS["extractor"],
            tools=[pages.fetch_page],
            structured_output_model=WholeCalendar,
            **options(pages),
        )

    return Service(
        name="extractor",
        description="Send one page's URL as plain text, and get its events as JSON.",
        example="https://example.com/whats-on",
        agent_for=agent_for,
    )


def public_extractor(model_for: ModelFor, allowed_hosts: Collection[str] = ()) -> Service:
    """Return an extractor that is safe for other people to call.

    It fetches only the URL in the message, and no private address unless its host is in
    `allowed_hosts`.
    """

    def only(text: str) -> Pages:
        if not is_url(text) or "\n" in text:
            raise BadInput("Send one http(s) URL as plain text.")
        return Pages([text], private_hosts={host.lower() for host in allowed_hosts})

    return extractor(only, model_for)


async def run(
    pages: Pages, model_for: ModelFor, remote: Remote | None = None, *, seconds: float = 120
) -> Calendar:
    """Build the calendar, allowing the service `seconds` for each page."""
    slots = asyncio.Semaphore(AT_ONCE)
    failures = {source: f"The extractor was never sent {source}." for source in pages.sources}

    async with calling(extractor(lambda _: pages, model_for), remote, seconds) as specialist:

        @tool
        async def extract_events(source: str) -> Calendar:
            """Have a specialist read one page and return its events.

            Args:
                source: One source, exactly as it was written.
            """
            if source not in pages.sources:  # A remote service would fetch whatever it is sent.
                raise ValueError(f"{source} is not one of this run's sources.")
            try:
                async with slots:
                    found = Calendar.model_validate(await specialist.ask(source))
            except Exception as error:
                failures[source] = str(error)
                raise
            failures.pop(source, None)
            pages.note(found)
            return found

        orchestrator = Agent(
            name="orchestrator",
            model=model_for("orchestrator"),
            system_prompt=PROMPTS["orchestrator"],
            tools=[extract_events],
            structured_output_model=WholeCalendar,
            **options(pages),
        )
        turns = 6 + len(pages.sources)
        result = await orchestrator.invoke_async(task(pages.sources), limits=limits(turns))

    if failures:  # A service's failure only becomes a tool result, which the lead can ignore.
        raise RunFailed(failures[min(failures)])
    return checked(calendar_of(result), pages)
