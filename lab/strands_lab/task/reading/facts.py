"""The texts that a file's FACTS follow. They are matched as the kit's assertions match them."""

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
    """As the file has them."""
    finders: Sequence[Finder]
    """One for each."""

    @classmethod
    def of(cls, label: str, texts: Sequence[str | re.Pattern[str]]) -> "Fact":
        return cls(
            label, texts, [Matcher(t, Mode.SEEN) if isinstance(t, str) else t for t in texts]
        )

    @property
    def patterns(self) -> list[re.Pattern[str]]:
        return [one.pattern if isinstance(one, Matcher) else one for one in self.finders]

    def settled(self, sources: Sequence[str]) -> "Fact":
        """A text that is in `sources` only as a part of something longer means that part."""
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
        """Its own texts, and what its patterns match there, each with the way to find it."""
        found = {one.text: one for one in self.finders if isinstance(one, Matcher)}
        plain = [reading for source in sources for reading in readings(source)]
        for pattern in (text for text in self.texts if not isinstance(text, str)):
            matches = (match[0] for text in plain for match in pattern.finditer(text))
            found |= {text: Matcher(text, Mode.PART) for text in matches if text}
        return found


def without(facts: Iterable[Fact], text: str, used: Collection[str] = ()) -> str:
    """The text with each fact taken out, unless it is one of the `used` values."""
    for fact in (fact for fact in facts if fact.is_in(text)):
        *_, text = readings(text)
        text = unicodedata.normalize("NFC", text)
        for pattern in fact.patterns:
            text = pattern.sub(lambda match: match[0] if match[0] in used else LEFT_OUT, text)
    return text
