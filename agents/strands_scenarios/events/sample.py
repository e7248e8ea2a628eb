"""The bundled pages and their expected calendar, and a generator for more pages of any size."""

import json
from datetime import date, datetime, timedelta
from pathlib import Path

from .calendar import Calendar, Event
from .tools import Pages

_HERE = Path(__file__).parent
_FILLER = "Doors open half an hour early, and the cafe serves tea and cake until the interval. "


def sample_pages() -> Pages:
    return Pages(sorted(f"pages/{file.name}" for file in _HERE.glob("pages/*.html")), root=_HERE)


def sample_answer() -> Calendar:
    return Calendar.model_validate_json((_HERE / "pages/expected.json").read_bytes())


def difference(calendar: Calendar, expected: Calendar) -> str | None:
    """Describe the first difference between two calendars, or return None if their events match.

    The reasons for skipping are not compared, and a duplicated event may name either of its pages
    as its source.
    """

    def facts(event: Event) -> dict[str, object]:
        times = (datetime.fromisoformat(t) if t else None for t in (event.start, event.end))
        values = event.title, *times, event.venue, event.status
        return dict(zip(("title", "start", "end", "venue", "status"), values, strict=True))

    found, due = list(map(facts, calendar.events)), list(map(facts, expected.events))
    if found == due:
        return None
    extra = [event for event in calendar.events if facts(event) not in due]
    for event in (event for event in expected.events if facts(event) not in found):
        for other in (other for other in extra if other.title == event.title):
            name = next(name for name, value in facts(event).items() if facts(other)[name] != value)
            wrong, right = getattr(other, name) or "missing", getattr(event, name) or "left out"
            return f"The {name} of {event.title!r} is {wrong}, and should be {right}."
        return f"{event.title!r} is missing from the calendar."
    if extra:
        return f"{extra[0].title!r} on {extra[0].start} is not on the pages."
    return "The events are not listed once each, in date order."


def generate_pages(folder: Path, count: int, characters: int) -> tuple[Pages, Calendar]:
    """Write `count` pages, each with one event and about `characters` of text.

    Return the pages, and the calendar that they should give.
    """
    events = []
    for number in range(1, count + 1):
        start = (date(2027, 1, 1) + timedelta(days=number)).isoformat()
        event = Event(title=f"Recital {number}", start=start, source=f"{number:04}.html")
        markup = json.dumps({"@type": "MusicEvent", "name": event.title, "startDate": start})
        text = (_FILLER * (characters // len(_FILLER) + 1))[:characters]
        page = f'<script type="application/ld+json">{markup}</script><p>{text}</p>'
        (folder / event.source).write_text(page)
        events.append(event)
    return Pages([event.source for event in events], root=folder), Calendar(events=events)
