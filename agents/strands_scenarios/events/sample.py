"""The bundled pages with their answer, and generated pages of any number and size."""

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


def is_correct(calendar: Calendar, expected: Calendar) -> bool:
    """The same events in the same order. Reasons may be worded in any way, and a duplicated
    event may be credited to either of its pages."""

    def facts(event: Event) -> tuple[object, ...]:
        times = (datetime.fromisoformat(t) if t else None for t in (event.start, event.end))
        return event.title, *times, event.venue

    return list(map(facts, calendar.events)) == list(map(facts, expected.events))


def generate_pages(folder: Path, count: int, characters: int) -> tuple[Pages, Calendar]:
    """Write pages with one event and about `characters` of text each. Gives their answer too."""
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
