"""The dates of a schema.org Schedule."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser, rrule

from .dates import to_iso

HORIZON_DAYS = 366

_UNITS: dict[str, Any] = {
    "D": rrule.DAILY,
    "W": rrule.WEEKLY,
    "M": rrule.MONTHLY,
    "Y": rrule.YEARLY,
}
_WORDS = {"DAILY": "P1D", "WEEKLY": "P1W", "MONTHLY": "P1M", "YEARLY": "P1Y"}
_DAYS = "MO", "TU", "WE", "TH", "FR", "SA", "SU"

Times = tuple[str, str | None]


def occurrences(schedule: Mapping[str, list[str]]) -> tuple[list[Times], str | None]:
    """Each start and end, and a note if some were left out. The keys are in lower case.

    Raises ValueError or LookupError for a schedule that cannot be read.
    """
    one = {key: values[0] for key, values in schedule.items() if values}
    start = to_iso(one["startdate"]) or ""
    first = _day(start)
    last = _day(one["enddate"]) if "enddate" in one else date.max
    horizon = first + timedelta(days=HORIZON_DAYS - 1)
    days = _days(schedule, first, min(last, horizon))
    count = int(one.get("repeatcount", len(days) + 1))
    is_cut = last > horizon and count > len(days)
    excepted = set(map(_day, schedule.get("exceptdate", ())))

    zone = ZoneInfo(one["scheduletimezone"]) if "scheduletimezone" in one else None
    begins = one.get("starttime") or start.partition("T")[2]

    def times(day: date) -> Times:
        if not begins:
            return day.isoformat(), None
        start = _at(day, begins, zone)
        if "endtime" not in one:
            return start.isoformat(timespec="minutes"), None
        end = _at(day, one["endtime"], zone)
        end += timedelta(days=end.time() <= start.time())  # It ends after midnight.
        return start.isoformat(timespec="minutes"), end.isoformat(timespec="minutes")

    note = f"a schedule goes on after {horizon}, and only its first year is listed"
    return [times(day) for day in days[:count] if day not in excepted], note if is_cut else None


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
