"""A calendar as an iCalendar file."""

import re
from datetime import UTC, date, datetime, timedelta
from uuid import NAMESPACE_URL, uuid5

import icalendar

from .calendar import Calendar, instant

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def to_ics(calendar: Calendar) -> bytes:
    file = icalendar.Calendar()
    file.add("prodid", "-//strands-patterns//events//EN")
    file.add("version", "2.0")
    for event in calendar.events:
        entry = icalendar.Event()
        entry.add("uid", str(uuid5(NAMESPACE_URL, repr((event.title, event.start, event.venue)))))
        entry.add("dtstamp", datetime(1970, 1, 1, tzinfo=UTC))  # Fixed, so that runs are identical.
        entry.add("summary", _CONTROL.sub(" ", event.title))
        entry.add("dtstart", _value(event.start))
        notes = f"Source: {event.source}"
        if event.end and _can_end(event.start, event.end):
            end = _value(event.end)
            # An all-day event ends, in iCalendar, on the day after its last.
            entry.add("dtend", end if isinstance(end, datetime) else end + timedelta(days=1))
        elif event.end:
            notes += f"\nEnd, as the page gives it: {event.end}"
        if event.venue:
            entry.add("location", _CONTROL.sub(" ", event.venue))
        entry.add("description", notes)
        file.add_component(entry)
    return bytes(file.to_ical())


def _value(moment: str) -> date:
    parsed = datetime.fromisoformat(moment)
    if len(moment) <= len("2027-01-01"):
        return parsed.date()
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed


def _can_end(start: str, end: str) -> bool:
    """iCalendar needs an end of the same kind as the start, and not before it."""
    kinds = {(type(value), getattr(value, "tzinfo", None)) for value in map(_value, (start, end))}
    return len(kinds) == 1 and instant(start) <= instant(end) and not end.startswith("9999")
