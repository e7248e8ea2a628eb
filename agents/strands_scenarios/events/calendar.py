"""The job's result, how partial results are merged, and what makes one complete."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from strands_scenarios import RunFailed

# How a skipped source's reason starts, where an agent or a gate reacts to it.
INCOMPLETE = "incomplete event"
UNREADABLE = "could not be read"


def _iso(text: str) -> str:
    datetime.fromisoformat(text)
    return text


Moment = Annotated[str, AfterValidator(_iso)]
Title = Annotated[str, Field(pattern=r"\S"), AfterValidator(lambda text: " ".join(text.split()))]


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)

    title: Title
    start: Moment = Field(description="ISO 8601, exactly as precise as the page")
    end: Moment | None = None
    venue: str | None = None
    source: str = Field(description="The source, exactly as it was given")


class Skipped(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: str
    reason: str


class Calendar(BaseModel):
    """The events found, and every source that gave none."""

    events: list[Event] = []
    skipped: list[Skipped] = []

    def lacks(self, sources: Iterable[str]) -> list[str]:
        """The sources that are neither among the events nor skipped."""
        present = {e.source for e in self.events} | {s.source for s in self.skipped}
        return [source for source in sources if source not in present]

    def incomplete(self) -> list[str]:
        return [s.source for s in self.skipped if s.reason.startswith(INCOMPLETE)]


def instant(moment: str) -> datetime:
    """For ordering. A local time sorts as if it were UTC, never by the machine's zone."""
    parsed = datetime.fromisoformat(moment)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def merge(parts: Iterable[Calendar]) -> Calendar:
    """One calendar in date order, with no duplicates. The order of `parts` does not matter."""
    parts = list(parts)
    reasons = dict(sorted((s.source, s.reason) for part in parts for s in part.skipped))
    kept: dict[tuple[str, datetime], list[Event]] = defaultdict(list)
    for event in sorted((e for part in parts for e in part.events), key=_fullest_first):
        namesakes = kept[event.title.casefold(), datetime.fromisoformat(event.start)]
        if twin := next((other for other in namesakes if _same_venue(event, other)), None):
            reasons[event.source] = f"duplicate of {twin.source}"
        else:
            namesakes.append(event)
    events = [event for namesakes in kept.values() for event in namesakes]
    events.sort(key=lambda event: (instant(event.start), event.title, _fullest_first(event)))
    for event in events:
        reasons.pop(event.source, None)
    skipped = [Skipped(source=source, reason=reasons[source]) for source in sorted(reasons)]
    return Calendar(events=events, skipped=skipped)


def _fullest_first(event: Event) -> tuple[bool, bool, str, str]:
    return not event.venue, not event.end, event.source, event.model_dump_json()


def _same_venue(one: Event, other: Event) -> bool:
    shorter, longer = sorted(((e.venue or "").casefold() for e in (one, other)), key=len)
    return not shorter or shorter == longer or longer.startswith(f"{shorter},")


def check(calendar: Calendar, sources: Collection[str]) -> None:
    """Raise RunFailed unless the calendar accounts for these sources, and for no other."""
    if lost := calendar.lacks(sources):
        raise RunFailed(f"The run lost {len(lost)} source(s): {', '.join(lost[:3])}")
    if strays := {event.source for event in calendar.events} - set(sources):
        raise RunFailed(f"An event comes from {min(strays)}, which is not one of the sources.")
    if not calendar.events and all(s.reason.startswith(UNREADABLE) for s in calendar.skipped):
        reasons = "; ".join(f"{s.source} {s.reason}" for s in calendar.skipped[:3])
        raise RunFailed(f"No source could be read. {reasons}")
