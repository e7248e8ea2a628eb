"""The values in a file's FACTS. They are matched as the test kit's assertions match text."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from strands_testkit.matching import Finder, Matcher, Mode, finds, readings, searchable

LEFT_OUT = "[left out]"


@dataclass(frozen=True)
class Fact:
    label: str
    texts: Sequence[str | re.Pattern[str]]
    """The strings and regular expressions, as written in the file."""
    finders: Sequence[Finder]
    """One finder for each of `texts`."""

    @classmethod
    def of(cls, label: str, texts: Sequence[str | re.Pattern[str]]) -> "Fact":
        return cls(
            label, texts, [Matcher(t, Mode.SEEN) if isinstance(t, str) else t for t in texts]
        )

    @property
    def patterns(self) -> list[re.Pattern[str]]:
        return [one.pattern if isinstance(one, Matcher) else one for one in self.finders]

    def settled(self, sources: Sequence[str]) -> "Fact":
        """Return the fact with its matching adapted to `sources`.

        A text that appears there only inside a longer value is then matched as a substring.
        """
        finders = [
            Matcher.seen(text, map(searchable, sources)) if isinstance(text, str) else text
            for text in self.texts
        ]
        return Fact(self.label, self.texts, finders)

    def is_in(self, text: str) -> bool:
        return any(finds(finder, text) for finder in self.finders)

    def missing_from(self, sources: Sequence[str]) -> list[str | re.Pattern[str]]:
        pairs = zip(self.texts, self.settled(sources).finders, strict=True)
        return [text for text, finder in pairs if not any(finds(finder, s) for s in sources)]

    def found_in(self, sources: Iterable[str]) -> dict[str, Matcher]:
        """Return the fact's strings and its patterns' matches in `sources`, with matchers."""
        found = {one.text: one for one in self.finders if isinstance(one, Matcher)}
        plain = [reading for source in sources for reading in readings(source)]
        for pattern in (text for text in self.texts if not isinstance(text, str)):
            matches = (match[0] for text in plain for match in pattern.finditer(text))
            found |= {text: Matcher(text, Mode.PART) for text in matches if text}
        return found


def without(facts: Iterable[Fact], text: str, used: Collection[str] = ()) -> str:
    """Return the text with each fact removed, unless the fact is one of the `used` values."""
    for fact in (fact for fact in facts if fact.is_in(text)):
        *_, text = readings(text)
        text = unicodedata.normalize("NFC", text)
        for pattern in fact.patterns:
            text = pattern.sub(lambda match: match[0] if match[0] in used else LEFT_OUT, text)
    return text
