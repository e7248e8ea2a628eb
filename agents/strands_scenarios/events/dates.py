"""Dates as sites write them, into ISO 8601 that is exactly as precise."""

import re
from datetime import datetime, timedelta, timezone

from dateutil import parser

# Whatever the text leaves out comes from a default, so two defaults show what it left out.
_DEFAULTS = datetime(2000, 1, 1, 0, 0, 0), datetime(2004, 3, 2, 1, 0, 1)
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")


def to_iso(text: str) -> str | None:
    """None unless the text gives a year, month and day that can be read in only one way."""
    # dateutil reads "GMT+0100" as an hour west. JavaScript, which writes it, means east.
    text = re.sub(r"(?:GMT|UTC)\s*(?=[+-]\d)|\s*[(\[].*[)\]]$|@", " ", text.strip()[:100]).strip()
    # A zone with no time, or a time that is not one, leaves only the date.
    text = re.sub(r"^(\d{4}-\d\d?-\d\d?)(Z|[+-]\d\d:\d\d|T|T\d+-\d+-.*)$", r"\1", text)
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
    if one.date() != two.date():
        return None
    if one.hour != two.hour:
        return one.date().isoformat()
    has_seconds = re.search(r"\d:\d\d?:\d|T\d{6}|^\d{14}", text)
    iso = one.isoformat(timespec="seconds" if has_seconds else "minutes")
    return iso.replace("+00:00", "Z") if text.endswith("Z") else iso


def _zone(name: str | None, offset: int | None) -> timezone | None:
    """An abbreviation such as CST names several zones, so it leaves the time local."""
    return None if offset is None else timezone(timedelta(seconds=offset))
