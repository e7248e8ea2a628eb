"""The texts that a file's FACTS follow. A fact is found as a value: 993 is not in P-9931."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from strands_testkit.traces.calls import readings

LEFT_OUT = "[left out]"


@dataclass(frozen=True)
class Fact:
    label: str
    texts: Sequence[str | re.Pattern[str]]
    """As the file has them."""
    patterns: Sequence[re.Pattern[str]]
    """One for each."""

    @classmethod
    def of(cls, label: str, texts: Sequence[str | re.Pattern[str]]) -> "Fact":
        return cls(label, texts, [_as_value(t) if isinstance(t, str) else t for t in texts])

    def settled(self, sources: Sequence[str]) -> "Fact":
        """A text that is in `sources` only as a part of something longer means that part."""
        patterns = [
            re.compile(re.escape(text))
            if isinstance(text, str) and not any(_finds(pattern, part) for part in sources)
            else pattern
            for text, pattern in zip(self.texts, self.patterns, strict=True)
        ]
        return Fact(self.label, self.texts, patterns)

    def is_in(self, text: str) -> bool:
        return any(_finds(pattern, text) for pattern in self.patterns)

    def missing_from(self, sources: Sequence[str]) -> list[str | re.Pattern[str]]:
        pairs = zip(self.texts, self.settled(sources).patterns, strict=True)
        return [text for text, pattern in pairs if not any(_finds(pattern, s) for s in sources)]

    def found_in(self, sources: Iterable[str]) -> dict[str, re.Pattern[str]]:
        """Its own texts, and what its patterns match there, each with the way to find it."""
        found = {t: p for t, p in zip(self.texts, self.patterns, strict=True) if isinstance(t, str)}
        plain = [reading for source in sources for reading in readings(source)]
        for pattern in (text for text in self.texts if not isinstance(text, str)):
            matches = (match[0] for text in plain for match in pattern.finditer(text))
            found |= {text: re.compile(re.escape(text)) for text in matches if text}
        return found


def without(facts: Iterable[Fact], text: str, used: Collection[str] = ()) -> str:
    """The text with each fact taken out, unless it is one of the `used` values."""
    for fact in (fact for fact in facts if fact.is_in(text)):
        *_, text = readings(text)
        for pattern in fact.patterns:
            text = pattern.sub(lambda match: match[0] if match[0] in used else LEFT_OUT, text)
    return text


def _finds(pattern: re.Pattern[str], text: str) -> bool:
    return any(pattern.search(reading) for reading in readings(text))


def _as_value(text: str) -> re.Pattern[str]:
    """To miss a leak is worse than to name one too many, so only more of the same kind of
    character makes it another value. A short number must also stand apart from ids and decimals."""

    def kind(character: str) -> str:
        is_letter = character.isascii() and character.isalpha()
        return r"\d" if character.isdigit() else "[A-Za-z]" if is_letter else ""

    first, last = kind(text[0]), kind(text[-1])
    before, after = f"(?<!{first})" * bool(first), f"(?!{last})" * bool(last)
    if text.isdigit() and len(text) <= 3:
        before, after = r"(?<![A-Za-z0-9])(?<![A-Za-z0-9]-)(?<!\d[.,])", r"(?![A-Za-z0-9]|[-.,]\d)"
    any_case = re.IGNORECASE if len(text) > 4 else re.NOFLAG  # US is not us.
    return re.compile(before + re.escape(text) + after, any_case)
