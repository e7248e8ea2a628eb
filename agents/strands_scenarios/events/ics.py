"""Writes a calendar as an iCalendar file."""

import re
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from uuid import NAMESPACE_URL, uuid5

import icalendar

from .calendar import Calendar, Event, instant

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_STATUS = {"cancelled": "CANCELLED", "postponed": "TENTATIVE"}
_EPOCH = datetime(1970, 1, 1)


class _Text(icalendar.vText):
    def to_ical(self) -> bytes:
        """Escape the text. icalendar's own method mistakes a backslash and N for a line break."""
        return re.sub(r"[\\;,]", r"\\\g<0>", str(self)).replace("\n", "\\n").encode()


def to_ics(calendar: Calendar) -> bytes:
    file = icalendar.Calendar()
    file.add("prodid", "-//strands-patterns//events//EN")
    file.add("version", "2.0")
    ids = Counter(event.id for event in calendar.events)
    for event in calendar.events:
        # Prefer the page's own id, so that a rescheduled event replaces its earlier entry.
        name = repr((event.title, event.start, event.venue))
        file.add_component(_entry(event, event.id if event.id and ids[event.id] == 1 else name))
    if not calendar.events:  # A file must have one component at least.
        zone, rule = icalendar.Timezone(TZID="UTC"), icalendar.TimezoneStandard()
        rule.add("dtstart", _EPOCH)
        for offset in ("tzoffsetfrom", "tzoffsetto"):
            rule.add(offset, timedelta())
        zone.add_component(rule)
        file.add_component(zone)
    return bytes(file.to_ical())


def _entry(event: Event, name: str) -> icalendar.Event:
    entry = icalendar.Event()
    entry.add("uid", str(uuid5(NAMESPACE_URL, name)))
    entry.add("dtstamp", _EPOCH.replace(tzinfo=UTC))  # Fixed, so that runs are identical.
    entry["summary"] = _Text(_CONTROL.sub(" ", event.title))
    start, end = _whole_days(event) or (event.start, event.end)
    entry.add("dtstart", _value(start))
    notes = [f"Source: {_CONTROL.sub(' ', event.source)}"]
    if end and not _can_end(start, end):
        notes.append(f"End, as the page gives it: {end}")
    elif end and not isinstance(_value(end), datetime):
        entry.add("dtend", _value(end) + timedelta(days=1))  # iCalendar's end date is exclusive.
    elif end and instant(start) < instant(end):
        entry.add("dtend", _value(end))
    if event.venue:
        entry["location"] = _Text(_CONTROL.sub(" ", event.venue))
    if event.status:
        entry.add("status", _STATUS[event.status])
        notes.append(f"This event is {event.status}.")
    entry["description"] = _Text("\n".join(notes))
    return entry


def _whole_days(event: Event) -> tuple[str, str] | None:
    """Return the first and last day of an all-day event, or None for any other event.

    Sites write an all-day event as running from midnight to 23:59, or to a later midnight.
    """
    if not event.end or not isinstance(_value(event.end), datetime):
        return None
    start, end = datetime.fromisoformat(event.start), datetime.fromisoformat(event.end)
    last = (end - timedelta(seconds=1)).date()
    if start.time() != time() or time() < end.time() < time(23, 59) or last < start.date():
        return None
    return start.date().isoformat(), last.isoformat()


def _value(moment: str) -> date:
    parsed = datetime.fromisoformat(moment)
    if len(moment) <= len("2027-01-01"):
        return parsed.date()
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed


def _can_end(start: str, end: str) -> bool:
    """Return whether iCalendar accepts this end: the same kind as the start, and not before it."""
    kinds = {(type(value), getattr(value, "tzinfo", None)) for value in map(_value, (start, end))}
    return len(kinds) == 1 and instant(start) <= instant(end) and not end.startswith("9999")
