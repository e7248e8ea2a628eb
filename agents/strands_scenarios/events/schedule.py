"""Lists the dates of a recurring event, from a schema.org Schedule or from a list of dates."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from itertools import product
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser, rrule

from .dates import to_iso

HORIZON_DAYS, MAX_STARTS = 366, 24

_UNITS: dict[str, Any] = {
    "D": rrule.DAILY,
    "W": rrule.WEEKLY,
    "M": rrule.MONTHLY,
    "Y": rrule.YEARLY,
}
_WORDS = {"DAILY": "P1D", "WEEKLY": "P1W", "MONTHLY": "P1M", "YEARLY": "P1Y"}
_DAYS = "MO", "TU", "WE", "TH", "FR", "SA", "SU"

Times = tuple[str | None, str | None]


def listed_dates(starts: list[str], ends: list[str], note: Callable[[str], None]) -> list[Times]:
    """Pair each readable start with the end at the same position, or else the end on its day."""
    begun, ended = list(map(to_iso, starts)), list(map(to_iso, ends))
    if any(begun) and not all(begun):
        note("one of an event's dates could not be read")
    with_a_time = {start[:10] for start in begun if start and start[10:]}
    kept = {start: n for n, start in enumerate(begun) if start and start not in with_a_time}
    if len(kept) == 1:  # A page may give one date twice, for people and for programs.
        [(start, place)] = kept.items()
        own = ended[place:] if len(begun) == len(ended) else ended
        return [(start, next(filter(None, own), None))]
    on_day = {end[:10]: end for end in ended if end}
    is_paired = len(begun) == len(ended)
    found: list[Times] = [
        (s, ended[n] if is_paired else on_day.get(s[:10])) for s, n in kept.items()
    ]
    if found and set(on_day.values()) - {end for _, end in found}:
        note("an event's end could not be paired with any of its starts")
    return found


def occurrences(schedule: Mapping[str, list[str]]) -> tuple[list[Times], str | None]:
    """Return a schedule's starts and ends, and a note if some were left out.

    The schedule's keys must be in lower case. Raises ValueError or LookupError if the schedule
    cannot be read.
    """
    found: list[Times] = []
    notes = []
    for day, clock in product(_paired(schedule, "date"), _paired(schedule, "time") or [{}]):
        times, note = _from_one_start({**schedule, **day, **clock})
        found += times
        notes += [note] if note else []
    return found, next(iter(notes), None)


def _paired(schedule: Mapping[str, list[str]], kind: str) -> list[dict[str, list[str]]]:
    """Pair each start with its end. `kind` is "date" or "time"."""
    starts, ends = (schedule.get(f"{side}{kind}", []) for side in ("start", "end"))
    if len(starts) > MAX_STARTS or (kind == "date" and not starts):
        raise ValueError(f"it has {len(starts)} starts")
    is_paired = len(ends) == len(starts) or not starts[1:]
    return [
        {f"start{kind}": [start], f"end{kind}": ends[n : n + 1] if is_paired else []}
        | ({"enddate": ends[:1]} if kind == "date" and not is_paired and _repeats(schedule) else {})
        for n, start in enumerate(starts)
    ]


def _repeats(schedule: Mapping[str, list[str]]) -> bool:
    return any(map(schedule.get, ("repeatfrequency", "byday", "bymonthday")))


def _from_one_start(schedule: Mapping[str, list[str]]) -> tuple[list[Times], str | None]:
    one = {key: values[0] for key, values in schedule.items() if values}
    repeats = _repeats(schedule)
    start = to_iso(one["startdate"]) or ""
    first = _day(start)
    last = _day(one["enddate"]) if "enddate" in one else date.max
    horizon = first + timedelta(days=HORIZON_DAYS - 1)
    days = _days(schedule, first, min(last, horizon)) if repeats else [first]
    count = int(one.get("repeatcount", len(days) + 1))
    is_cut = repeats and last > horizon and count > len(days)
    excepted = set(map(_day, schedule.get("exceptdate", ())))

    zone = ZoneInfo(one["scheduletimezone"]) if "scheduletimezone" in one else None
    begins = one.get("starttime") or start.partition("T")[2]

    def times(day: date) -> Times:
        if not begins:
            return day.isoformat(), None if repeats or last in (first, date.max) else str(last)
        start = _at(day, begins, zone)
        if "endtime" not in one:
            return start.isoformat(timespec="minutes"), None
        end = _at(day, one["endtime"], zone)
        end += timedelta(days=end.time() <= start.time())  # It ends after midnight.
        return start.isoformat(timespec="minutes"), end.isoformat(timespec="minutes")

    note = f"a schedule goes on after {horizon}, and only its first year is listed" * is_cut
    has_more = int(one.get("repeatcount", 1)) > 1 or (begins and first < last < date.max)
    if not repeats and (has_more or "bymonth" in one):
        note = "a schedule does not say how it repeats, so only its first date is listed"
    return [times(day) for day in days[:count] if day not in excepted], note or None


def _days(schedule: Mapping[str, list[str]], first: date, last: date) -> list[date]:
    written = next(iter(schedule.get("repeatfrequency", ())), "P1D").upper()
    if not (frequency := re.fullmatch(r"P([1-9]\d{0,2})([DWMY])", _WORDS.get(written, written))):
        raise ValueError(f"{written} is not a number of days, weeks, months or years")
    unit, interval = _UNITS[frequency[2]], int(frequency[1])
    months, monthdays, weeks = (
        [int(n) for n in schedule.get(key, ())] for key in ("bymonth", "bymonthday", "bymonthweek")
    )
    weekdays = []
    for name in schedule.get("byday", ()):
        nth, day = re.findall(r"([+-]?\d)?([A-Z]{2})[A-Z]*$", name.upper())[0]
        weekday = rrule.weekdays[_DAYS.index(day)]
        weekdays += [weekday(n) for n in ([int(nth)] if nth else weeks)] or [weekday]
    if unit == rrule.YEARLY and months:
        unit, interval = rrule.MONTHLY, 1
    # Rare combinations are filtered below, because dateutil would look for them until year 9999.
    rule = rrule.rrule(
        unit,
        dtstart=first,
        until=last,
        interval=interval,
        byweekday=weekdays if weekdays and unit != rrule.DAILY else None,
        bymonthday=monthdays if monthdays and not weekdays and unit == rrule.MONTHLY else None,
    )
    return [
        moment.date()
        for moment in rule
        if (not months or moment.month in months)
        and (not weekdays or moment.weekday() in {day.weekday for day in weekdays})
        and (not monthdays or min(monthdays) < 0 or moment.day in monthdays)
    ]


def _day(text: str) -> date:
    return date.fromisoformat((to_iso(text) or "")[:10])


def _at(day: date, clock: str, zone: ZoneInfo | None) -> datetime:
    parsed: time = parser.parse(clock).timetz()
    return datetime.combine(day, parsed, parsed.tzinfo or zone)
