"""The words in a text, each in one spelling."""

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
    """`Ab-1` is `ab-1`, and `1,600.00` is `1600`. An IBAN is one word."""
    plain = re.sub(r",(?<=\d,)(?=\d{3}(?!\d))", "", re.sub(r"\\[nrt]", " ", text)).casefold()
    return tuple(
        f"{Decimal(word).normalize():f}" if "." in word and _DECIMAL.fullmatch(word) else word
        for word in _WORD.findall(_IBAN.sub(_joined, plain))
    )


def _joined(iban: re.Match[str]) -> str:
    """A number may follow it, so its check digits tell where it ends."""
    groups = iban[0].split()
    for end in range(min(len(groups), 9), 2, -1):
        digits = "".join(str(int(sign, 36)) for sign in "".join([*groups[1:end], groups[0]]))
        if int(digits) % 97 == 1:
            return " ".join(["".join(groups[:end]), *groups[end:]])
    return "".join(groups)


def grouped_in(text: str) -> list[str]:
    """Each number that is written in groups, as a card's or a telephone's is, with no spaces."""
    return [found.replace(" ", "").lstrip("+") for found in _GROUPS.findall(text)]


def whole(value: str) -> Sequence[str]:
    """The words of a value. Groups of digits are one, or their order would not count."""
    return grouped_in(value) if _GROUPS.fullmatch(value.strip()) else words_in(value)


def parts_of(word: str) -> set[str]:
    """A word also gives its parts: an address its id, and a time its date."""
    return {word} if word.isalnum() else {word, word.lstrip("-"), *_PARTS.split(word)}


def values_in(value: Any) -> list[str]:
    """The texts and numbers in an argument, however deep."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in values_in(part)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def is_text(argument: str, value: str) -> bool:
    """Free text, of which only the ids and numbers need a source."""
    is_a_sentence = len(value.split()) > 8 or value.rstrip().endswith((".", "!", "?"))
    return " " in value.strip() and (is_a_sentence or bool(_FREE_TEXT.search(argument)))
