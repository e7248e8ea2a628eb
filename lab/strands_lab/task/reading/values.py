"""Decides what counts as a value, such as an id or an amount, and whether a text contains one."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import product
from typing import Any

from strands_testkit.matching import LONGEST_VALUE, Matcher, Mode, is_number, readings

KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value in nested arguments."""

_WORD = re.compile(r"\w+(?:[-./:@+]+\w+)*")


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, Mapping | list | tuple) and value:
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def text_of(leaf: Any) -> str:
    """Return a string or a number as text. Anything else, such as a boolean or None, gives ""."""
    return str(leaf).strip() if type(leaf) in (str, int, float) else ""


def holds(text: str, value: str) -> bool:
    return Matcher(value, Mode.VALUE).is_in(text)


def as_written(text: str, value: str) -> str:
    """Return the value as the text spells it, such as 1,600.00 for 1600."""
    match = _whole(value).search(text) if len(value) <= LONGEST_VALUE else None
    return match[0] if match else value


def _whole(value: str) -> re.Pattern[str]:
    return Matcher(value, Mode.VALUE).pattern


def spellings(value: str) -> list[str]:
    """Return the value, and for a date also the ways in which a sentence may write it."""
    try:
        day = date.fromisoformat(value if value.count("-") == 2 else "")
    except ValueError:
        return [value]
    ending = "th" if 3 < day.day < 21 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    forms = "{d} {m} {y}", "{d} of {m} {y}", "{d} {m}, {y}", "{m} {d}, {y}", "{m} {d} {y}"
    parts = product(forms, (day.day, f"{day.day}{ending}"), (f"{day:%B}", f"{day:%b}"))
    return [value, *(form.format(d=d, m=m, y=day.year) for form, d, m in parts)]


def is_prose(text: str) -> bool:
    return len(text.split(maxsplit=8)) > 8 or len(text) > LONGEST_VALUE


def numbers_in(text: str) -> list[str]:
    """Return the free-standing numbers: 1600.00 in "$1,600.00", but none in "CL-1001"."""
    words = _WORD.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return [word for word in words if is_number(word)]


def swapped(text: str, changes: Mapping[str, str]) -> str:
    for old, new in changes.items():
        text = _whole(old).sub(new.replace("\\", r"\\"), text) if old != new else text
    return text


def words_in(text: str) -> set[str]:
    """Return the lower-case runs of letters or of digits, for use as index keys."""
    return {
        w
        for r in readings(text)
        for w in re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d),(?=\d{3})", "", r.lower()))
    }


def fields_of(result: str) -> dict[str, str]:
    """Return the short values that are separate fields of a result, each with its key if any."""
    data: Any = result
    with suppress(ValueError, RecursionError):
        data = json.loads(result)
    found = {}
    for path, leaf in leaves(data):
        text = text_of(leaf)
        if text and len(text) <= LONGEST_VALUE and not text.endswith((".", "!", "?")):
            found[text] = next((key for key in reversed(path) if isinstance(key, str)), "")
    return found


def notable(sentence: str) -> Iterator[str]:
    """Yield the parts of free text that look like data: ids, numbers, addresses and names."""
    for match in _WORD.finditer(sentence):
        word, earlier = match[0], sentence[max(0, match.start() - 3) : match.start()].strip()
        starts_a_sentence = not earlier or earlier[-1] in '.!?:"\n'
        is_name = len(word) > 2 and word[0].isupper() and (word.isupper() or not starts_a_sentence)
        if not word.isascii() and re.search(r"\d", word):
            yield from (part for part in re.findall(r"[!-~]+", word) if re.search(r"\d", part))
        elif is_name or re.search(r"[\d@_]|\w[./]\w\w", word):
            yield word
