"""The events task's result, a `Calendar`, with functions to merge and to check calendars."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
)

from strands_scenarios import RunFailed

# The reason for a skipped source may start with one of these. With either of the first two, the
# source may have given some events as well.
INCOMPLETE = "incomplete event"
PARTLY_READ = "partly read"
UNREADABLE = "could not be read"


def _iso(text: str) -> str:
    datetime.fromisoformat(text)
    return text


def _one_line(text: str) -> str:
    if not text.strip():  # Not a `pattern`, which some servers refuse in a schema.
        raise ValueError("a title cannot be blank")
    return " ".join(text.split())


def _absent(value: object) -> bool:
    return value is None


Moment = Annotated[str, AfterValidator(_iso)]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    # A server that enforces the schema makes the model write the fields in this order, required
    # ones first. `source` is first because a model stops once it has written the source after an
    # event.
    source: str = Field(description="The source, exactly as it was given")
    title: Annotated[str, AfterValidator(_one_line)]
    start: Moment = Field(description="ISO 8601, exactly as precise as the page")
    end: Moment | None = None
    venue: str | None = Field(default=None, description="The place, if the page names one")
    status: Literal["cancelled", "postponed"] | None = Field(default=None, exclude_if=_absent)
    id: str | None = Field(default=None, exclude_if=_absent)
    address: str | None = Field(default=None, exclude_if=_absent)

    @field_validator("end", "venue", "status", "id", "address", mode="before")
    @classmethod
    def _null_as_text(cls, value: object) -> object:
        """Accept "null", "none" or "" as None. If we refused them, a model would invent a value."""
        return None if str(value).strip().lower() in ("", "null", "none") else value


def _without_blanks(events: object) -> object:
    """Drop events whose title and start are both empty.

    A model may add such an event for a source that it skips, and keeps adding it if it is refused.
    """
    if not isinstance(events, list):
        return events
    return [
        e for e in events if not (isinstance(e, dict) and e.get("title") == e.get("start") == "")
    ]


Events = Annotated[list[Event], BeforeValidator(_without_blanks)]


class Skipped(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: str
    reason: str


class Calendar(BaseModel):
    """The events found, and every source that gave none."""

    events: Events = []
    skipped: list[Skipped] = []

    def lacks(self, sources: Iterable[str]) -> list[str]:
        """Return the sources that have no event and are not skipped."""
        present = {e.source for e in self.events} | {s.source for s in self.skipped}
        return [source for source in sources if source not in present]

    def incomplete(self) -> list[str]:
        return [s.source for s in self.skipped if s.reason.startswith(INCOMPLETE)]


# The structured output that a model must give. Both lists are required here, because Strands turns
# broken JSON into {}, and lets the model write null for any field that has a default.
WholeCalendar = create_model(
    "Calendar",
    __doc__=Calendar.__doc__,
    events=(Events, ...),
    skipped=(list[Skipped], ...),
)


def instant(moment: str) -> datetime:
    """Return a sort key. A local time counts as UTC, so the machine's time zone has no effect."""
    parsed = datetime.fromisoformat(moment)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def merge(parts: Iterable[Calendar]) -> Calendar:
    """Merge calendars into one, in date order and without duplicates, whatever their order."""
    parts = list(parts)
    reasons = dict(sorted((s.source, s.reason) for part in parts for s in part.skipped))
    notes = {s: why for s, why in reasons.items() if why.startswith((INCOMPLETE, PARTLY_READ))}
    kept: dict[tuple[str, datetime], _SameTitleAndStart] = defaultdict(_SameTitleAndStart)
    events = []
    for event in sorted((e for part in parts for e in part.events), key=_fullest_first):
        similar = kept[event.title.casefold(), datetime.fromisoformat(event.start)]
        if original := similar.duplicate_of(event):
            reasons[event.source] = f"duplicate of {original.source}"
        else:
            similar.add(event)
            events.append(event)
    events.sort(key=lambda event: (instant(event.start), event.title, _fullest_first(event)))
    for event in events:
        reasons.pop(event.source, None)
    skipped = [Skipped(source=s, reason=why) for s, why in sorted((reasons | notes).items())]
    return Calendar(events=events, skipped=skipped)


def _fullest_first(event: Event) -> tuple[bool, bool, bool, str, str]:
    return not event.status, not event.venue, not event.end, event.source, event.model_dump_json()


class _SameTitleAndStart:
    """Events with one title and start, by venue. "Hall" and "Hall, Main Street" are one venue."""

    def __init__(self) -> None:
        self._at: dict[str, list[Event]] = defaultdict(list)
        self._starting_with: dict[str, list[Event]] = defaultdict(list)

    def add(self, event: Event) -> None:
        names = _shorter_names(event)
        self._at[names[-1]].append(event)
        for name in names:
            self._starting_with[name].append(event)

    def duplicate_of(self, event: Event) -> Event | None:
        names = _shorter_names(event)
        shorter = (other for name in names for other in self._at[name])
        others = chain(shorter, self._starting_with[names[-1]])
        return next((other for other in others if not _addresses_differ(event, other)), None)


def _addresses_differ(one: Event, other: Event) -> bool:
    """Return whether two events are at different addresses, like two branches of a cinema.

    Addresses still match if one leaves out or abbreviates some of the other's words.
    """
    short, long = sorted(
        (re.findall(r"\w+", (e.address or "").casefold()) for e in (one, other)), key=len
    )

    def is_like(word: str, other: str) -> bool:
        is_shortened = word.isalpha() and (word.startswith(other) or other.startswith(word))
        return word == other or is_shortened

    return not all(any(is_like(word, other) for other in long) for word in short)


def _shorter_names(event: Event) -> list[str]:
    """Return the venue's name cut at each comma, from "" up to the whole name."""
    parts = (event.venue or "").casefold().split(",", 9)
    return [",".join(parts[:count]) for count in range(len(parts) + 1)]


def check(calendar: Calendar, sources: Collection[str]) -> None:
    """Raise RunFailed unless the calendar accounts for these sources, and for no other."""
    if lost := calendar.lacks(sources):
        raise RunFailed(
            f"The run lost {len(lost)} source(s), which have no events and were not skipped: "
            + ", ".join(lost[:3])
        )
    if strays := {event.source for event in calendar.events} - set(sources):
        raise RunFailed(f"An event comes from {min(strays)}, which is not one of the sources.")
    if not calendar.events and all(s.reason.startswith(UNREADABLE) for s in calendar.skipped):
        reasons = "; ".join(f"{s.source} {s.reason}" for s in calendar.skipped[:3])
        raise RunFailed(f"No source could be read. {reasons}")
