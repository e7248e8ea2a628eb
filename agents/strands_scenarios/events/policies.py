"""What the offline model does in each role. A policy knows its request and nothing else."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from strands_scenarios.reading import objects_in
from strands_testkit import Request, Step, call, handoff, output
from strands_testkit.steps import HANDOFF

from .calendar import INCOMPLETE, Calendar, Event, Skipped, merge

TRIES = 2


def extractor(request: Request) -> Step:
    """Fetch the pages and copy out their markup. It cannot read prose, so it invents nothing."""
    if fetches := _calls_for_each_source(request, "fetch_page"):
        return fetches
    found = merge(_from_markup(use.data) for use in request.results("fetch_page") if use.ok)
    if HANDOFF not in request.tools:
        return _answer(request, found)
    if any(use.ok for use in request.results(HANDOFF)):
        return "Handed over."
    key = "second_look" if any("findings" in o for o in objects_in(request.prompt)) else "findings"
    return handoff("editor", "The findings are in the context.", {key: found.model_dump()})


def orchestrator(request: Request) -> Step:
    if calls := _calls_for_each_source(request, "extract_events"):
        return calls
    answers = "\n".join(use.result or "" for use in request.results("extract_events") if use.ok)
    return _answer(request, merge(_calendars_in(answers)))


def editor(request: Request) -> Step:
    calendar = merge(_calendars_in(request.prompt))
    if HANDOFF in request.tools:
        if any(use.ok for use in request.results(HANDOFF)):
            return _answer(request, Calendar())
        doubts = calendar.lacks(_sources(request)) + calendar.incomplete()
        if doubts and not any("asked_again" in shared for shared in objects_in(request.prompt)):
            message = f"Read these again. Sources: {json.dumps(doubts, ensure_ascii=False)}"
            return handoff("extractor", message, {"asked_again": doubts})
    return _answer(request, calendar)


def coordinator(request: Request) -> Step:
    tried = request.results("build_calendar")
    if (
        not any(use.ok for use in tried)
        and len(tried) < TRIES
        and "build_calendar" in request.tools
    ):
        return call("build_calendar", sources=_sources(request))
    answers = "\n".join(use.result or "" for use in tried if use.ok)
    return _answer(request, merge(_calendars_in(answers)))


POLICIES: dict[str, Callable[[Request], Step]] = {
    "assistant": extractor,
    "extractor": extractor,
    "orchestrator": orchestrator,
    "editor": editor,
    "coordinator": coordinator,
}


def _sources(request: Request) -> list[str]:
    """The first list of sources that it was given, or else the message taken as one source."""
    for match in re.finditer(r"Sources: (\[.*\])", f"{request.system_prompt}\n{request.prompt}"):
        with suppress(ValueError):
            return [str(source) for source in json.loads(match[1])]
    return request.prompt.split("\n")[:1]


def _calls_for_each_source(request: Request, tool: str) -> list[Any]:
    if tool not in request.tools:
        return []
    tries_left = dict.fromkeys(_sources(request), TRIES)
    for use in request.results(tool):
        if (source := str(use.arguments.get("source"))) in tries_left:
            tries_left[source] -= TRIES if use.ok else 1
    return [call(tool, source=source) for source, left in tries_left.items() if left > 0]


def _from_markup(page: dict[str, Any]) -> Calendar:
    source, marked = page["source"], page.get("markup", [])
    if events := [Event(**e, source=source) for e in marked if e["title"] and e["start"]]:
        return Calendar(events=events)
    reason = page.get("error", "no event markup")
    if marked:
        reason = f"{INCOMPLETE}: no {'clear start date' if marked[0]['title'] else 'title'}"
    return Calendar(skipped=[Skipped(source=source, reason=reason)])


def _calendars_in(text: str) -> Iterator[Calendar]:
    for found in objects_in(text):
        for candidate in (found, *found.values()):
            if isinstance(candidate, dict) and {"events", "skipped"} & set(candidate):
                with suppress(ValidationError):
                    yield Calendar.model_validate(candidate)


def _answer(request: Request, calendar: Calendar) -> Step:
    return output(calendar) if request.output_tool else calendar.model_dump_json()
