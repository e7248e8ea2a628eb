"""The events scenario as a job."""

from typing import Any

from strands_scenarios import ModelFor
from strands_scenarios.events.calendar import Calendar, Skipped, check
from strands_scenarios.events.policies import POLICIES
from strands_scenarios.events.sample import is_correct
from strands_scenarios.events.tools import Pages
from strands_testkit import Trace

from .job import Job, Outcome, remote_of, wiring
from .settings import LEGACY, PATTERNS, Settings


class EventsJob(Job):
    scenario = "events"
    policies = POLICIES
    patterns = (*PATTERNS, LEGACY)

    def __init__(self, pages: Pages, expected: Calendar | None = None) -> None:
        self.pages, self.expected = pages, expected
        self.size, self.has_answer = len(pages.sources), expected is not None
        self.case = f"{self.size} page{'s' * (self.size != 1)}"

    async def solve(
        self, pattern: str, model_for: ModelFor, settings: Settings, outcome: Outcome
    ) -> None:
        pages = Pages(self.pages.sources, root=self.pages.root)
        extra = []
        if pattern == "a2a" and settings.remote:
            extra = [remote_of(settings, outcome)]
        elif pattern == "workflow" and settings.engine == "temporal":
            extra = [await wiring(pattern, "temporal").engine(settings.temporal, outcome.count)]
        module = wiring("workflow", "legacy") if pattern == LEGACY else wiring(pattern, "events")
        calendar = await module.run(pages, model_for, *extra)

        if pages.sources <= pages.unread.keys():  # Whatever a model made of that.
            unread = [Skipped(source=s, reason=pages.unread[s]) for s in pages.sources]
            calendar = Calendar(skipped=unread)
        check(calendar, pages.sources)
        outcome.result = calendar.model_dump()
        outcome.correct = is_correct(calendar, self.expected) if self.expected else None

    def expect(self, result: Any) -> None:
        self.expected, self.has_answer = Calendar(**result), True

    def facts(self, trace: Trace) -> dict[str, list[str]]:
        uses = [use for call in trace.calls for use in call.tool_uses]
        pages = [use.data for use in uses if use.name == "fetch_page" and use.ok]
        read = {page["source"]: page for page in pages if "text" in page}.values()
        return {
            "source names": list(self.pages.sources),
            "page text": [page["text"][:400] for page in read if len(page["text"]) > 40],
            "event dates": sorted({e["start"] for p in read for e in p["markup"] if e["start"]}),
        }
