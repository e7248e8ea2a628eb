"""What can be checked about an event that a model found in a page's text."""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Prose:
    """A page's readable text."""

    text: str

    def mentions(self, title: str) -> bool:
        """Return whether the text has the title's words in order, whatever their case."""
        return _words(title) in self._all_words

    def allows_year(self, year: int) -> bool:
        # A page from December may speak of January and leave the year out.
        return not self._years or bool({year, year - 1} & self._years)

    @cached_property
    def _all_words(self) -> str:
        return _words(self.text)

    @cached_property
    def _years(self) -> set[int]:
        """Every number that may be a year, as in 2027 or 6/3/27. False matches are harmless."""
        short = re.findall(r"(?:\d[./-]\d+[./-]|['\u2019])(\d\d)\b", self.text)
        full = re.findall(r"(?<!\d)(?:19|20)\d\d", self.text)
        return {*map(int, full), *(2000 + int(year) for year in short)}


def _words(text: str) -> str:
    """Return the text without punctuation, which a model often changes, as in curly quotes."""
    return " ".join(re.findall(r"\w+", text.casefold()))
