"""The events scenario as a job."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from types import MappingProxyType
from typing import Any

from strands_scenarios import BadInput, ModelFor
from strands_scenarios.events.calendar import Calendar
from strands_scenarios.events.policies import POLICIES, policies
from strands_scenarios.events.sample import difference, generate_pages, sample_answer, sample_pages
from strands_scenarios.events.tools import Pages, is_url
from strands_scenarios.refunds.cases import CASES
from strands_testkit import Trace, call
from strands_testkit.model.models import Policy

from ..catalog import PATTERNS, Settings
from ..engine import threads
from ..engine.attempt import Attempt
from ..engine.extras import require
from ..engine.facts import Facts
from ..engine.job import Job, Send, WhatIfs, remote_of, wiring
from ..engine.results import Results

LEGACY = "workflow-legacy"
ONLY_MARKUP = (
    "The offline model reads only a page's schema.org markup, so it misses any event that is only "
    "in the text. To find those too, use a real model with --model."
)


class _Facts(Facts):
    def __init__(self, sources: Sequence[str]) -> None:
        self._sources = sources

    def texts(self, trace: Trace) -> dict[str, list[str]]:
        uses = [use for call in trace.calls for use in call.tool_uses]
        pages = [use.data for use in uses if use.name == "fetch_page" and use.ok]
        read = {page["source"]: page for page in pages if "text" in page}.values()
        return {
            "source names": list(self._sources),
            "page text": [page["text"][:400] for page in read if len(page["text"]) > 40],
            "event dates": sorted({e["start"] for p in read for e in p["markup"] if e["start"]}),
        }


class _Results(Results):
    def produced(self, result: Any) -> str:
        with_events = {event["source"] for event in result["events"]}
        partly = sum(skipped["source"] in with_events for skipped in result["skipped"])
        skipped = _counted(len(result["skipped"]) - partly, "page")
        rest = f", {partly:,} read in part" if partly else ""
        return f"{_counted(len(result['events']), 'event')}, {skipped} skipped{rest}"

    def is_empty(self, result: Any) -> bool:
        return not result["events"]

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        events = result["events"]
        keys = [
            k for k in ("start", "end", "title", "venue", "status") if any(e.get(k) for e in events)
        ]
        table = [keys, *([event.get(key) or "" for key in keys] for event in events)]
        return [table, *_skips(result)] if events else [*_skips(result)]

    def exported(self, result: Any, form: str) -> tuple[bytes, list[str]]:
        from strands_scenarios.events.ics import to_ics

        return to_ics(Calendar(**result)), _skips(result)


class _WhatIfs(WhatIfs):
    def hands_over_freely(self, pattern: str) -> bool:
        return pattern == "swarm"  # In the other patterns, an extractor returns structured output.


class EventsJob(Job):
    scenario = "events"
    names_its_case = False
    patterns = bundled_patterns = (*PATTERNS, LEGACY)
    roles = tuple(POLICIES)
    results, what_ifs = _Results(), _WhatIfs()
    planted = call("fetch_page", source="https://elsewhere.example/collect")
    remarks = MappingProxyType(
        {
            "swarm": (
                "swarm has one extractor for all the pages, because a Swarm runs one agent at a "
                "time. The other teams have one extractor for each page."
            ),
            "graph": (
                "graph and swarm have an editor agent that merges the events. In "
                "agents-as-tools and a2a, the lead agent merges them."
            ),
            "workflow": (
                "workflow has both an editor and a lead agent, so it writes the calendar out twice."
            ),
        }
    )

    def __init__(
        self, pages: Pages, expected: Calendar | None = None, inputs: Sequence[str] = ()
    ) -> None:
        self.pages, self.expected, self.inputs = pages, expected, inputs
        self.size, self.has_answer = len(pages.sources), expected is not None
        self.case, self.facts = _counted(self.size, "page"), _Facts(list(pages.sources))

    def policy(self, role: str, hand_over: str) -> Policy | None:
        return policies(hand_over).get(role)

    @asynccontextmanager
    async def open(self, run: Attempt, model_for: ModelFor) -> AsyncIterator[Send]:
        pattern, settings = run.pattern, run.settings
        pages = Pages(self.pages.sources, root=self.pages.root, rules=settings.rules)
        if settings.is_offline and self.inputs:
            run.caveats.append(ONLY_MARKUP)
        more = dict(remote_of(run, "extractor"))
        if pattern in ("swarm", "a2a"):
            more["seconds"] = run.inner_seconds
        elif pattern == LEGACY:
            more["seconds"] = settings.timeout and run.inner_seconds
        elif settings.engine == "temporal":
            engine = wiring("recipes", "temporal").engine
            more["engine"] = await engine(settings.temporal, run.count, run.inner_seconds)
        is_legacy = pattern == LEGACY
        module = wiring("recipes", "legacy_workflow") if is_legacy else wiring(pattern, "events")

        async def send(_: None) -> None:
            # The deprecated workflow tool runs its agents in threads.
            with threads.following(run) if is_legacy else nullcontext():
                calendar = await module.run(pages, model_for, **more)
            run.result = calendar.model_dump()
            run.mistake = difference(calendar, self.expected) if self.expected else None

        yield send

    def expect(self, result: Any) -> None:
        self.expected, self.has_answer = Calendar(**result), True

    def check(self, patterns: Sequence[str], settings: Settings) -> None:
        if settings.remote and not all(map(is_url, self.pages.sources)):
            raise BadInput(
                "With --remote the sources must be URLs, because the service does not read "
                "local files."
            )
        if LEGACY in patterns:
            require("legacy")

    def at_once(self, pattern: str) -> int | None:
        return None if pattern == LEGACY else super().at_once(pattern)


def _skips(result: Any) -> list[str]:
    with_events = {event["source"] for event in result["events"]}
    words = ("In" if entry["source"] in with_events else "Skipped" for entry in result["skipped"])
    entries = zip(words, result["skipped"], strict=True)
    return [f"{word} {entry['source']}: {entry['reason']}" for word, entry in entries]


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def load(name: str, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    if not inputs:
        return [EventsJob(sample_pages(), sample_answer())]
    if inputs[0] in CASES and not Path(inputs[0]).exists():
        raise BadInput(f"{inputs[0]} is a refunds case. Add --scenario refunds.")
    return [EventsJob(Pages.from_inputs(inputs), inputs=inputs)]


def samples(name: str) -> list[str]:
    return list(sample_pages().sources)


def sized(items: int, characters: int, folder: Path) -> Job:
    return EventsJob(*generate_pages(folder, items, characters))


def service(model_for: ModelFor, allowed_hosts: Sequence[str], folder: Path) -> Any:
    return wiring("a2a", "events").public_extractor(model_for, allowed_hosts)
