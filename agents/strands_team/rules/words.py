"""The words and the ids in a text, each in one spelling."""

import re
from decimal import Decimal
from typing import Any

_WORD = re.compile(r"(?:(?<!\w)-(?=\d))?\w+(?:[-./:@+]+\w+)*|[^\x00-\xbf\u2000-\u20cf]", re.ASCII)
_DECIMAL, _ID = re.compile(r"-?\d{1,20}\.\d+"), re.compile(r"[a-z]+[-_]?\d+")
_PARTS = re.compile(r"[:/]|(?<=\d\d)t(?=\d\d:)")
_FREE_TEXT = re.compile("text|message|body|note|summary|comment|content|subject|reason|description")


def words_in(text: str) -> tuple[str, ...]:
    """`Ab-1` is `ab-1`, and `1,600.00` is `1600`."""
    plain = re.sub(r",(?<=\d,)(?=\d{3}(?!\d))", "", re.sub(r"\\[nrt]", " ", text)).casefold()
    return tuple(
        f"{Decimal(word).normalize():f}" if "." in word and _DECIMAL.fullmatch(word) else word
        for word in _WORD.findall(plain)
    )


def parts_of(word: str) -> set[str]:
    """A word also gives its parts: an address its id, and a time its date."""
    return {word} if word.isalnum() else {word, word.lstrip("-"), *_PARTS.split(word)}


def values_in(value: Any) -> list[str]:
    """The texts and numbers in an argument, however deep."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in values_in(part)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def ids_in(value: Any) -> set[str]:
    return {word for text in values_in(value) for word in words_in(text) if _ID.fullmatch(word)}


def is_text(argument: str, value: str) -> bool:
    """Free text, of which only the ids and numbers need a source."""
    is_a_sentence = len(value.split()) > 8 or value.rstrip().endswith((".", "!", "?"))
    return " " in value.strip() and (is_a_sentence or bool(_FREE_TEXT.search(argument)))
