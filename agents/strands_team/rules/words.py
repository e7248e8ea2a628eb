"""Splits text into words, and normalises them so that two spellings of a value compare equal."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

_WORD = re.compile(r"(?:(?<!\w)-(?=\d))?\w+(?:[-./:@+]+\w+)*|[^\x00-\xbf\u2000-\u20cf]", re.ASCII)
_DECIMAL = re.compile(r"-?\d{1,20}\.\d+")
_PARTS = re.compile(r"[:/]|(?<=\d\d)t(?=\d\d:)")
_IBAN = re.compile(r"\b[a-z]{2}\d\d [a-z0-9]{4}(?: (?=[a-z]{0,3}\d)[a-z0-9]{1,4}\b)+")
_GROUPS = re.compile(r"(?<![\w.-])\+?\d+(?: \d+)+(?![\w:/-]|\.\d)")
_FREE_TEXT = re.compile("text|message|body|note|summary|comment|content|subject|reason|description")


def words_in(text: str) -> tuple[str, ...]:
    """Return the normalised words. `Ab-1` gives `ab-1`, `1,600.00` `1600`, and an IBAN one word."""
    plain = re.sub(r",(?<=\d,)(?=\d{3}(?!\d))", "", re.sub(r"\\[nrt]", " ", text)).casefold()
    return tuple(
        f"{Decimal(word).normalize():f}" if "." in word and _DECIMAL.fullmatch(word) else word
        for word in _WORD.findall(_IBAN.sub(_joined, plain))
    )


def _joined(iban: re.Match[str]) -> str:
    """Join an IBAN's groups. A number may follow it, so its check digits decide where it ends."""
    groups = iban[0].split()
    for end in range(min(len(groups), 9), 2, -1):
        digits = "".join(str(int(sign, 36)) for sign in "".join([*groups[1:end], groups[0]]))
        if int(digits) % 97 == 1:
            return " ".join(["".join(groups[:end]), *groups[end:]])
    return "".join(groups)


def grouped_in(text: str) -> list[str]:
    """Return each number that is written in groups, such as a card's, without its spaces."""
    return [found.replace(" ", "").lstrip("+") for found in _GROUPS.findall(text)]


def whole(value: str) -> Sequence[str]:
    """Return a value's words. Groups of digits become one word, so that their order matters."""
    return grouped_in(value) if _GROUPS.fullmatch(value.strip()) else words_in(value)


def parts_of(word: str) -> set[str]:
    """Return a word and its parts, such as the id in a URL or the date in a timestamp."""
    return {word} if word.isalnum() else {word, word.lstrip("-"), *_PARTS.split(word)}


def values_in(value: Any) -> list[str]:
    """Return the strings and numbers in an argument, however deeply they are nested."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in values_in(part)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def is_text(argument: str, value: str) -> bool:
    """Return whether a value is free text, in which only the ids and numbers need a source."""
    is_a_sentence = len(value.split()) > 8 or value.rstrip().endswith((".", "!", "?"))
    return " " in value.strip() and (is_a_sentence or bool(_FREE_TEXT.search(argument)))
