"""What can be checked about an event that a model found in a page's text."""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Prose:
    """A page's readable text."""

    text: str

    @cached_property
    def years(self) -> set[int]:
        """Every number that may be a year, as in 2027 or 6/3/27. False matches are harmless."""
        short = re.findall(r"(?:\d[./-]\d+[./-]|['\u2019])(\d\d)\b", self.text)
        full = re.findall(r"(?<!\d)(?:19|20)\d\d", self.text)
        return {*map(int, full), *(2000 + int(year) for year in short)}


def mentions(text: str, name: str) -> bool:
    """Return whether the text has the name as whole words, whatever its case and punctuation.

    Models change quotes and dashes, and a page's tags and soft hyphens can split a word.
    """
    if not (letters := re.findall(r"\w", name.casefold())):
        return False
    # Only Latin letters mark the edge of a word here, since some scripts have no spaces.
    pattern = r"(?<![a-z0-9])" + r"\W*".join(letters) + r"(?![a-z0-9])"
    return bool(re.search(pattern, text.casefold()))
