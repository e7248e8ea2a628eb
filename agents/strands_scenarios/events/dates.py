"""Converts dates, as web sites write them, to ISO 8601 with the same precision."""

import re
from datetime import datetime, timedelta, timezone

from dateutil import parser

# dateutil fills in missing parts from a default. Parsing with two defaults shows which parts.
_DEFAULTS = datetime(2000, 1, 1, 0, 0, 0), datetime(2004, 3, 2, 1, 0, 1)
# Dates that software writes to mean "no date", such as day zero of Unix or of a spreadsheet.
_PLACEHOLDERS = {"1969-12-31", "1970-01-01", "1899-12-30", "1900-01-01", "9999-12-31"}
_TIME = re.compile(r"\d\s*(:|h|[ap]\.?m)|\dT\d|\d{12}", re.I)
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")


def to_iso(text: str) -> str | None:
    """Return the date in ISO 8601, or None if its year, month or day is missing or ambiguous."""
    # dateutil reads "GMT+0100" as an hour west. JavaScript, which writes it, means east.
    text = re.sub(r"(?:GMT|UTC)\s*(?=[+-]\d)|\s*[(\[].*[)\]]$|@", " ", text.strip()[:100]).strip()
    # Keep only the date if it is followed by a zone with no time, or by an invalid time.
    text = re.sub(r"^(\d{4}-\d\d?-\d\d?)(Z|[+-]\d\d:\d\d|T|T\d+-\d+-.*)$", r"\1", text)
    text = re.sub(r"(T\d\d:\d\d:\d\d):\d\d", r"\1", text)  # Some sites repeat the seconds.
    text = _start_of_range(text)
    match = _DAY_OR_MONTH_FIRST.match(text)
    if match and int(match[1]) != int(match[2]) and max(int(match[1]), int(match[2])) <= 12:
        return None
    dotted = bool(re.match(r"\d\d?\.\d\d?\.\d\d", text))
    try:
        one, two = (
            parser.parse(text, default=d, dayfirst=dotted, tzinfos=_zone) for d in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    # dateutil reads any spare number as a year or a time, as in "March 6-8, 2027".
    if one.date() != two.date() or not _gives_year(text, one.year):
        return None
    if one.date().isoformat() in _PLACEHOLDERS:
        return None
    if one.hour != two.hour or not _TIME.search(text):
        return one.date().isoformat()
    has_seconds = re.search(r"\d:\d\d?:\d|T\d{6}|^\d{14}", text)
    iso = one.isoformat(timespec="seconds" if has_seconds else "minutes")
    return iso.replace("+00:00", "Z") if text.endswith("Z") else iso


def ends_before(start: str, end: str) -> bool:
    """Return whether `end` is before `start`. Times and offsets count only if both have them."""
    one, two = datetime.fromisoformat(start), datetime.fromisoformat(end)
    if not (start[10:] and end[10:]):
        return two.date() < one.date()
    if (one.tzinfo is None) != (two.tzinfo is None):
        return two.replace(tzinfo=None) < one.replace(tzinfo=None)
    return two < one


def _start_of_range(text: str) -> str:
    """Return the text without the end of a range, such as the "-21:00" of "19:30-21:00".

    dateutil would read that end as a UTC offset. After an ISO 8601 date, a value up to 12:00 really
    is an offset, so it is kept.
    """
    text = re.sub(r"/\d{4}-.*", "", text) if re.match(r"\d{4}-", text) else text
    end = re.search(r"(?<=\d:\d\d)\s*[-\u2013]\s*(\d\d?):\d\d$", text)
    is_offset = end and re.match(r"\d{4}", text) and int(end[1]) <= 12
    return text[: end.start()] if end and not is_offset else text


def _gives_year(text: str, year: int) -> bool:
    """Return whether the text really states this year. Some sites write year 1 for "none"."""
    short = re.match(rf"\d\d?([./-])(\d\d?|[A-Za-z]{{3}})(?:\1){year % 100:02}\b", text)
    return year >= 1000 and bool(str(year) in text or short)


def _zone(name: str | None, offset: int | None) -> timezone | None:
    """Return a zone only for a numeric offset, as a name such as CST can mean several zones."""
    return None if offset is None else timezone(timedelta(seconds=offset))
