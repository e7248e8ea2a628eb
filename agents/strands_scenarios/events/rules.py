"""What makes a calendar acceptable. Every wiring ends with `checked`.

A rule names what is wrong. It never supplies the right value.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from strands_scenarios import RunFailed
from strands_team.rules import Attempt, Ledger, Objection, Rule

from .calendar import Calendar, Event, Skipped, check, merge
from .tools import Pages

MAX_SAME_CALL = 3

_HAND_OFF = "handoff_to_agent"
_GIVE_FINDINGS = "Calendar", _HAND_OFF


def checked(calendar: Calendar, pages: Pages) -> Calendar:
    """The calendar, if it accounts for every source. With the rules on it must also be true."""
    if pages.sources <= pages.unread.keys():  # Whatever a model made of that.
        unread = [Skipped(source=source, reason=pages.unread[source]) for source in pages.sources]
        calendar = Calendar(skipped=unread)
    check(calendar, pages.sources)
    if pages.rules and (objection := provenance(calendar, pages)):
        raise RunFailed(objection)
    return calendar


def provenance(calendar: Calendar, pages: Pages) -> str | None:
    """Where a page has markup, the calendar has its events, unchanged, and no others from it.
    Of an event from prose, only the year is checked."""
    found, stated = pages.found, {}
    named = [event.source for event in calendar.events] + [s.source for s in calendar.skipped]
    for source in dict.fromkeys(named):
        if source not in found:
            return f"{source} has not been read."
        stated[source] = {_facts(event) for event in found[source].events}
    for event in calendar.events:
        if stated[event.source] and _facts(event) not in stated[event.source]:
            nearest = min((_differences(event, e) for e in found[event.source].events), key=len)
            return (
                f"The {nearest[0]} of an event from {event.source} does not agree with that "
                "page's markup. Copy it unchanged, or leave it out if the markup has none."
            )
        years, year = pages.years.get(event.source), datetime.fromisoformat(event.start).year
        # A page of December may speak of January and leave the year out.
        if years and not stated[event.source] and not {year, year - 1} & years:
            return f"The year of an event from {event.source} is not that page's. Read it again."
    whole = merge([calendar, *(found[source] for source in stated)])
    if len(whole.events) > len(merge([calendar]).events):
        listed = set(map(_facts, calendar.events))
        missing = next(event for event in whole.events if _facts(event) not in listed)
        return f"An event in the markup of {missing.source} is missing."
    return None


_FIELDS = "title", "start", "end", "venue", "status", "id", "address"


def _facts(event: Event) -> tuple[object, ...]:
    start, end = (datetime.fromisoformat(t) if t else None for t in (event.start, event.end))
    others = event.venue, event.status, event.id, event.address
    return event.title, start, end, *(value or None for value in others)


def _differences(one: Event, other: Event) -> list[str]:
    return [name for name, a, b in zip(_FIELDS, _facts(one), _facts(other), strict=True) if a != b]


def rules_for(pages: Pages) -> list[Rule]:
    """For one agent: its findings agree with the pages, and no call is repeated without end."""
    tools = "fetch_page", "extract_events", "build_calendar", *_GIVE_FINDINGS
    return [*(TrueFindings(tool, pages) for tool in _GIVE_FINDINGS), *map(NotForEver, tools)]


class NotForEver(Rule):
    def __init__(self, tool: str) -> None:
        self.tool = tool

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        if ledger.times_begun(call.tool, call.arguments) >= MAX_SAME_CALL:
            return Objection(
                f"That call of {call.tool} has been made {MAX_SAME_CALL} times already."
            )
        return None


class TrueFindings(Rule):
    def __init__(self, tool: str, pages: Pages) -> None:
        self.tool, self.pages = tool, pages

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        why = self._why_not(call)
        return Objection(why) if why else None

    def _why_not(self, call: Attempt) -> str | None:
        # One turn's calls run at once, so what has been read by now would depend on timing.
        if any(tool not in _GIVE_FINDINGS for tool in call.beside):
            return "This call came too early. Make it again, with the results of your other calls."
        if call.tool == _HAND_OFF and call.role == "extractor":
            return self._why_no_hand_off(call.arguments)
        with suppress(ValidationError, AttributeError):  # The SDK answers malformed arguments.
            findings = Calendar.model_validate(call.arguments.get("context") or call.arguments)
            return provenance(findings, self.pages)
        return None

    def _why_no_hand_off(self, arguments: Any) -> str | None:
        """The SDK takes any `context`, and the next agent cannot read what is left out of it."""
        context = arguments.get("context") if isinstance(arguments, dict) else None
        try:
            findings = Calendar.model_validate(context or {})
        except ValidationError as error:
            first = error.errors()[0]
            return f"In `context`, {'.'.join(map(str, first['loc']))} is wrong: {first['msg']}."
        if lost := findings.lacks(sorted(self.pages.sources)):
            return f"`context` says nothing of {lost[0]}. Give its events, or skip it."
        return provenance(findings, self.pages)
