"""The offline model's policy for each role of the events task.

A policy is a function from a model's request to its reply. It knows nothing outside that request.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from strands_scenarios.reading import objects_in
from strands_testkit import Request, Step, call, handoff, output
from strands_testkit.model.steps import HANDOFF

from .calendar import Calendar, merge
from .findings import from_markup

TRIES = 2


def extractor(request: Request, hand_over: str = "needed") -> Step:
    """Fetch the pages, and report the events in their markup. This policy cannot read prose."""
    if fetches := _calls_for_each_source(request, "fetch_page"):
        return fetches
    pages = [use.data for use in request.results("fetch_page") if use.ok]
    found = merge(map(from_markup, pages))
    if not (others := request.other_agents):
        return _answer(request, found)
    if any(use.ok for use in request.results(HANDOFF)):
        return "Handed over."
    more = {"pages": pages} if hand_over == "everything" else {}
    return handoff(others[0], "The findings are in the context.", found.model_dump() | more)


def orchestrator(request: Request) -> Step:
    if calls := _calls_for_each_source(request, "extract_events"):
        return calls
    answers = "\n".join(use.result or "" for use in request.results("extract_events") if use.ok)
    return _answer(request, merge(_calendars_in(answers)))


def editor(request: Request) -> Step:
    return _answer(request, merge(_calendars_in(request.prompt)))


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


def policies(hand_over: str) -> dict[str, Callable[[Request], Step]]:
    reader = partial(extractor, hand_over=hand_over)
    others = {"orchestrator": orchestrator, "editor": editor, "coordinator": coordinator}
    return {"assistant": reader, "extractor": reader, **others}


POLICIES = policies("needed")


def _sources(request: Request) -> list[str]:
    """Return the first list of sources in the request, or else the prompt's first line."""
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
    calls = [call(tool, source=source) for source, left in tries_left.items() if left > 0]
    most = re.search(r"up to (\d+) in one turn", request.system_prompt)
    return calls[: int(most[1])] if most else calls


def _calendars_in(text: str) -> Iterator[Calendar]:
    for found in objects_in(text):
        for candidate in (found, *found.values()):
            if isinstance(candidate, dict) and {"events", "skipped"} & set(candidate):
                with suppress(ValidationError):
                    yield Calendar.model_validate(candidate)


def _answer(request: Request, calendar: Calendar) -> Step:
    return output(calendar) if request.output_tool else calendar.model_dump_json()
