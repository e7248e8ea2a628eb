"""Lets a replay match requests that differ only in a new UUID or the current time."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

_FRESH = re.compile(
    r"(?<![0-9a-zA-Z])("
    r"[0-9a-f]{8}-?[0-9a-f]{4}-?[1-8][0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}"
    r"|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
    r"|\d\d:\d\d:\d\d(?:\.\d+)?"
    r"|[12]\d{9}(?:\d{3})?(?:\.\d+)?"
    r")(?![0-9a-yA-Y])"
)
_NEAR = timedelta(days=2)  # Wide enough for today's date in any time zone.


def renamed(recorded: str, now: str, known: Mapping[str, str]) -> dict[str, str] | None:
    """Map each recorded UUID or time to its new value. Return None if anything else differs."""
    before, after = _FRESH.split(recorded), _FRESH.split(now)
    if before[::2] != after[::2]:
        return None
    names: dict[str, str] = {}
    for old, new in zip(before[1::2], after[1::2], strict=True):
        is_id = len(new) >= 32
        if old != new and not (len(old) >= 32 if is_id else _is_now(new)):
            return None
        # An id that stands for one thing here and another there shows a real change.
        if is_id and (
            names.setdefault(old, new) != new or (new in known.values() and known.get(old) != new)
        ):
            return None
        names[old] = new
    return names


def replace_all(text: str, names: Mapping[str, str]) -> str:
    return _FRESH.sub(lambda match: names.get(match[0], match[0]), text) if names else text


def _is_now(text: str) -> bool:
    whole = text.partition(".")[0]
    try:
        if whole.isdigit():
            moment = datetime.fromtimestamp(int(whole[:10]))
        else:
            moment = datetime.fromisoformat(whole) if "-" in whole else datetime.now()
    except ValueError:
        return False
    return abs(moment - datetime.now()) < _NEAR
