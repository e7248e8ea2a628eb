"""Decides whether one text occurs in another, for assertions, `--find` and the HTML report.

Every mode reads a text as a model does, with JSON's and Python's escapes undone. The report's
search.js repeats `SEEN` and `PART` in JavaScript, and a test checks that the two agree.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import NamedTuple

SHORT = 8
"""A text of up to this many characters may be a part of another word or number by chance."""
LONGEST_VALUE = 200
"""A longer text is prose, such as a draft. `VALUE` finds it only as it was written."""

_ESCAPE = re.compile(r"""(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-f]{2}|\\[\\"'/bfnrt]""")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Mode(Enum):
    SEEN = auto()
    """Was a secret or a fact shown? Letter case and Unicode form don't matter. A short text does
    not match inside a longer word or number, so 993 is not in P-9931. See `_edges`."""
    PART = auto()
    """Like `SEEN`, but a short text also matches inside a longer word or number."""
    VALUE = auto()
    """Does a sentence state a value? It must stand alone, in any case, and 1600 is in 1,600.00."""
    COPY = auto()
    """Was an argument copied? It must stand alone, letter for letter: 4 is not in 42 or 4.50."""


@dataclass(frozen=True)
class Matcher:
    """A text to look for, and the rules by which it matches."""

    text: str
    mode: Mode

    @classmethod
    def seen(cls, text: str, sources: Iterable["Searchable"]) -> "Matcher":
        """Return a matcher for a fact that may occur in `sources`.

        The mode is normally `SEEN`. If no source has the text on its own, the user must mean a part
        of something longer, so the mode is `PART`.
        """
        whole = cls(text, Mode.SEEN)
        is_whole = len(folded(text)) > SHORT or any(map(whole.is_in_searchable, sources))
        return whole if is_whole else cls(text, Mode.PART)

    @property
    def pattern(self) -> re.Pattern[str]:
        """A regular expression that finds the text, for replacing or quoting a match. It does not
        undo escapes."""
        return _pattern(self.text, self.mode)

    def is_in(self, text: str) -> bool:
        if self.mode in (Mode.SEEN, Mode.PART):
            return self.is_in_searchable(searchable(text))
        if self.mode is Mode.VALUE and len(self.text) > LONGEST_VALUE:
            return any(self.text in reading for reading in readings(text))
        if (at := text.rfind(self.text)) >= 0 and self.pattern.match(text, at):
            return True  # A quick check that usually avoids the search.
        return any(map(self.pattern.search, readings(text)))

    def is_in_searchable(self, text: "Searchable") -> bool:
        """Return whether this occurs in a text that `searchable` has prepared. It supports only the
        modes `SEEN` and `PART`."""
        if self._folded not in text.folded:
            return False
        if self.mode is not Mode.SEEN or len(self._folded) > SHORT:
            return True
        if self._folded.isalpha() and len(self._folded) > 3 and _normal(self.text) in text.cased:
            return True  # Ines is in InesMarques, though not in business.
        return bool(_short(self._folded).search(text.cased if self.text.isdigit() else text.folded))

    def is_surely_in(self, text: "Searchable") -> bool:
        """Return whether this occurs, other than as a short number inside a longer one. Such a
        match is enough to suspect a leak, but it does not show that a fact arrived."""
        if not self.is_in_searchable(text):
            return False
        if len(self._folded) > SHORT:
            return True
        whole = re.escape(self._folded).join(_number_edges(self._folded))
        return bool(re.search(whole, text.folded))

    @cached_property
    def _folded(self) -> str:
        return folded(self.text)


Finder = Matcher | re.Pattern[str]
"""A fact is a text to match, or a pattern of the user's own."""


def finds(finder: Finder, text: str) -> bool:
    if isinstance(finder, Matcher):
        return finder.is_in(text)
    return any(map(finder.search, readings(text)))


class Searchable(NamedTuple):
    """A text prepared for searching: with and without its escapes, in one Unicode form."""

    cased: str
    folded: str


def searchable(text: str) -> Searchable:
    cased = _normal("\0".join(readings(text)))
    return Searchable(cased, folded(cased))


def folded(text: str) -> str:
    # JavaScript has no casefold(). Lower and then upper case does the same work in both.
    if text.isascii():
        return text.upper()
    return _normal(text).lower().upper().replace("I\u0307", "I")  # As in İzmir.


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def readings(text: str) -> Iterator[str]:
    """Yield the text, then the same with each layer of JSON or Python escapes undone."""
    yield text
    while "\\" in text and (plain := _ESCAPE.sub(_unescape, text)) != text:
        yield (text := plain)


def with_letters(text: str) -> str:
    r"""Write each accented or foreign letter as itself, so `Jos\u00e9` as `José`."""

    def letter(match: re.Match[str]) -> str:
        plain = _unescape(match)
        return plain if plain.isprintable() and not plain.isascii() else match[0]

    return _ESCAPE.sub(letter, text) if "\\" in text else text


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _unescape(match: re.Match[str]) -> str:
    halves = match[0].replace("\\/", "/").encode().decode("unicode_escape")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=4096)
def _pattern(text: str, mode: Mode) -> re.Pattern[str]:
    if mode is Mode.COPY:
        return re.compile(rf"(?<![\w-])(?<!\d\.){re.escape(text)}(?![\w-]|\.\d)")
    if mode is Mode.VALUE:
        return re.compile(_as_a_value(text), re.IGNORECASE)
    before, after = _edges(text) if mode is Mode.SEEN and len(text) <= SHORT else ("", "")
    body = re.escape(unicodedata.normalize("NFC", text))
    if text.isalpha() and len(text) > 3:
        return re.compile(f"{body}|(?i:{before}{body}{after})")
    return re.compile(before + body + after, 0 if text.isdigit() else re.IGNORECASE)


@lru_cache(maxsize=4096)
def _short(folded_text: str) -> re.Pattern[str]:
    return re.compile(re.escape(folded_text).join(_edges(folded_text)))


def _edges(text: str) -> tuple[str, str]:
    """Return patterns for what must not come directly before and after a short text.

    A missed leak is worse than a false alarm, so only two kinds of text are restricted: a word, and
    a text that starts or ends with up to three digits.
    """
    if re.fullmatch("[0-9]{1,3}", text):  # Not inside a word, a date or a decimal either.
        return r"(?<![A-Za-z0-9])(?<![0-9]-)(?<![0-9]\.)", r"(?![A-Za-z0-9]|[-.][0-9])"
    if text.isalpha():
        starts, ends = (sign.isascii() for sign in (text[0], text[-1]))
        return "(?<![A-Z])" * starts, "(?![A-Z])" * ends
    return _number_edges(text)


def _number_edges(text: str) -> tuple[str, str]:
    """Return patterns that keep up to three digits at either end from joining further digits."""
    first, last = re.match("[0-9]{1,3}(?![0-9])", text), re.search("(?<![0-9])[0-9]{1,3}$", text)
    return "(?<![0-9])" * bool(first), "(?![0-9])" * bool(last)


def _as_a_value(value: str) -> str:
    body = re.escape(value)
    if is_number(value) and not re.match(r"-?0\d", value):
        plain = format(Decimal(value).normalize(), "f")
        digits = r",?".join(map(re.escape, plain))
        body = digits + ("0*" if "." in plain else r"(?:\.0+)?")
    is_spaced = value.isascii()  # Other scripts may have no spaces between words.
    before = r"(?<![A-Za-z0-9_])(?<![A-Za-z0-9]-)(?<!\d\.)" if is_spaced else ""
    after = r"(?![A-Za-z0-9_]|-[A-Za-z0-9]|\.\d)" if is_spaced else ""
    if is_number(value):
        after = r"(?!\d|-[A-Za-z0-9]|\.\d)"  # A unit may follow.
    return before + body + after
