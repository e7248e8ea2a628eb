"""The rules of the events task. Every pattern passes its final calendar through `checked`.

A rule's message tells the agent what is wrong, but never supplies the right value.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from strands_scenarios import RunFailed
from strands_team.rules import Attempt, Ledger, Objection, Rule

from .calendar import Calendar, Event, Skipped, check, merge
from .prose import mentions
from .tools import Pages

MAX_SAME_CALL = 3

_HAND_OFF = "handoff_to_agent"
_GIVE_FINDINGS = "Calendar", _HAND_OFF


def checked(calendar: Calendar, pages: Pages) -> Calendar:
    """Return the calendar, or raise `RunFailed` if it leaves out a source.

    With the rules on, the calendar must also agree with the pages.
    """
    if pages.sources <= pages.unread.keys():  # No page could be read, so ignore the model's answer.
        unread = [Skipped(source=source, reason=pages.unread[source]) for source in pages.sources]
        calendar = Calendar(skipped=unread)
    check(calendar, pages.sources)
    if pages.rules and (objection := provenance(calendar, pages)):
        raise RunFailed(objection)
    return calendar


def provenance(calendar: Calendar, pages: Pages) -> str | None:
    """Return how the calendar disagrees with the pages, or None if it agrees.

    The calendar must have every event in a page's markup, unchanged. It may also have events from
    the page's text, which can be checked only in part.
    """
    named = [event.source for event in calendar.events] + [s.source for s in calendar.skipped]
    if unread := [source for source in named if source not in pages.found]:
        return f"{unread[0]} has not been read."
    found = [pages.found[source] for source in dict.fromkeys(named)]
    stated = {(event.source, _facts(event)) for part in found for event in part.events}
    others = [event for event in calendar.events if (event.source, _facts(event)) not in stated]

    if missing := _first_missing(found, calendar):
        for event in others:
            changed = _differences(event, missing)
            is_a_copy = "title" not in changed or "start" not in changed
            if event.source == missing.source and is_a_copy:
                return _miscopied(event, missing)
        return f"An event in the markup of {missing.source} is missing."
    return next(filter(None, (_why_not_from_prose(event, pages) for event in others)), None)


def _first_missing(found: list[Calendar], calendar: Calendar) -> Event | None:
    """Return an event from the markup that the calendar lacks, and has no duplicate of."""
    whole = merge([calendar, *found])
    if len(whole.events) == len(merge([calendar]).events):
        return None
    listed = set(map(_facts, calendar.events))
    return next(event for event in whole.events if _facts(event) not in listed)


def _why_not_from_prose(event: Event, pages: Pages) -> str | None:
    """Return why an event that is not in its page's markup cannot be from the text either."""
    marked, prose = pages.found[event.source].events, pages.prose.get(event.source)
    text = prose.text if prose else ""
    for other in marked:
        if _is_the_same(event, other) and not _is_elsewhere(event, other, text):
            return _miscopied(event, other)
    # With no `prose`, another process read the page, and `marked` is all that it found there.
    if marked and not mentions(text, event.title):
        return (
            f"The title of an event from {event.source} is not on that page. Write it as the "
            "page does, or leave the event out."
        )
    years = {*(prose.years if prose else ()), *(_year_of(other) for other in marked)}
    # A page from December may speak of January and leave the year out.
    if years and not {_year_of(event), _year_of(event) - 1} & years:
        return f"The year of an event from {event.source} is not that page's. Read it again."
    return None


def _year_of(event: Event) -> int:
    return datetime.fromisoformat(event.start).year


def _is_the_same(one: Event, other: Event) -> bool:
    """Return whether two events have one start and title. Prose often shortens both."""
    first, second = (datetime.fromisoformat(event.start) for event in (one, other))
    if one.start[10:] and other.start[10:]:
        is_at_once = first == second or first.replace(tzinfo=None) == second.replace(tzinfo=None)
    else:
        is_at_once = first.date() == second.date()
    return is_at_once and _one_holds_the_other(one.title, other.title)


def _is_elsewhere(event: Event, marked: Event, text: str) -> bool:
    """Return whether the event is at another venue, and the page's text names that venue."""
    if not (event.venue and marked.venue):
        return False
    return not _one_holds_the_other(event.venue, marked.venue) and mentions(text, event.venue)


def _one_holds_the_other(one: str, other: str) -> bool:
    return one == other or mentions(one, other) or mentions(other, one)


def _miscopied(copy: Event, original: Event) -> str:
    return (
        f"The {_differences(copy, original)[0]} of an event from {copy.source} does not agree with "
        "that page's markup. Copy it unchanged, or leave it out if the markup has none."
    )


_FIELDS = "title", "start", "end", "venue", "status", "id", "address"


def _facts(event: Event) -> tuple[object, ...]:
    start, end = (datetime.fromisoformat(t) if t else None for t in (event.start, event.end))
    others = event.venue, event.status, event.id, event.address
    return event.title, start, end, *(value or None for value in others)


def _differences(one: Event, other: Event) -> list[str]:
    return [name for name, a, b in zip(_FIELDS, _facts(one), _facts(other), strict=True) if a != b]


def rules_for(pages: Pages) -> list[Rule]:
    """Return one agent's rules: findings must match the pages, and repeated calls are limited."""
    tools = "fetch_page", "extract_events", "build_calendar", *_GIVE_FINDINGS
    return [
        *(FindingsMatchPages(tool, pages) for tool in _GIVE_FINDINGS),
        *map(RepeatedCallLimit, tools),
    ]


class RepeatedCallLimit(Rule):
    def __init__(self, tool: str) -> None:
        self.tool = tool

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        if ledger.times_begun(call.tool, call.arguments) >= MAX_SAME_CALL:
            return Objection(
                f"That call of {call.tool} has been made {MAX_SAME_CALL} times already."
            )
        return None


class FindingsMatchPages(Rule):
    def __init__(self, tool: str, pages: Pages) -> None:
        self.tool, self.pages = tool, pages

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        why = self._why_not(call)
        return Objection(why) if why else None

    def _why_not(self, call: Attempt) -> str | None:
        # The tool calls in one reply run in parallel. If findings came in the same reply as a
        # fetch, whether that page had been read yet would depend on timing.
        if any(tool not in _GIVE_FINDINGS for tool in call.beside):
            return "This call came too early. Make it again, with the results of your other calls."
        if call.tool == _HAND_OFF and call.role == "extractor":
            return self._why_no_hand_off(call.arguments)
        with suppress(ValidationError, AttributeError):  # Strands reports malformed arguments.
            findings = Calendar.model_validate(call.arguments.get("context") or call.arguments)
            return provenance(findings, self.pages)
        return None

    def _why_no_hand_off(self, arguments: Any) -> str | None:
        """Return why a hand-off's `context` is incomplete or wrong, or None if it is fine.

        Strands accepts any `context`, and the next agent cannot recover what is left out of it.
        """
        context = arguments.get("context") if isinstance(arguments, dict) else None
        try:
            findings = Calendar.model_validate(context or {})
        except ValidationError as error:
            first = error.errors()[0]
            return f"In `context`, {'.'.join(map(str, first['loc']))} is wrong: {first['msg']}."
        if lost := findings.lacks(sorted(self.pages.sources)):
            return f"`context` says nothing of {lost[0]}. Give its events, or skip it."
        return provenance(findings, self.pages)
