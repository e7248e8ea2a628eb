"""Finds where a value came from, among the messages, results and agents' texts so far."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from strands_testkit.matching import is_number

from .ordinals import ordinal
from .steps import CopiedValue, Lane, Report, ResolvedTurn, Step, are_parallel
from .values import KeyPath, fields_of, holds, leaves, notable, text_of, words_in


@dataclass(frozen=True)
class _Text:
    text: str
    step: Step | None
    """The step that produced the text, or None for a user's message."""
    fields: Mapping[str, str]
    is_written: bool
    report: Report | None


def name_of(path: KeyPath) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "")


def _is_by_chance(use: CopiedValue) -> bool:
    """Return whether a match is probably a coincidence.

    That is so for a word that two drafts share, and for a plain word that the report of its source
    leaves out.
    """
    reports = [step.report for step in use.sources]
    is_unreported = all(report and not holds(report.text, use.text) for report in reports)
    return use.is_written or (is_unreported and use.text.islower() and not use.is_from_user)


class Sources:
    """An index, by word, of all the texts in an example up to the current step."""

    def __init__(self, facts: Iterable[str], resolved: Sequence[ResolvedTurn]) -> None:
        calls = [call for turn in resolved for call in turn.calls]
        self._arguments = {
            text_of(leaf): name_of(path) for c in calls[::-1] for path, leaf in leaves(c.arguments)
        }
        self._texts: list[_Text] = []
        self._with_word: dict[str, list[int]] = defaultdict(list)
        self._fields: dict[str, dict[str, str]] = defaultdict(dict)
        self._labels: dict[str, tuple[str, str]] = {}
        self._counts: Counter[str] = Counter()
        self._note_fields(dict.fromkeys(facts, ""))
        self.lane: Lane = None
        """The lane of the step being read. A step cannot copy a value from a parallel lane."""

    def add(
        self,
        text: str,
        step: Step | None,
        *,
        is_written: bool = False,
        report: Report | None = None,
    ) -> None:
        for word in words_in(text):
            self._with_word[word].append(len(self._texts))
        fields = fields_of(text) if step and not is_written else {}
        self._texts.append(_Text(text, step, fields, is_written, report))
        self._note_fields(fields)

    def whole(self, text: str, path: KeyPath = (), name: str = "") -> CopiedValue | None:
        """Return the whole text as a copied value, or None if no earlier text contains it."""
        found = self._holders(text)
        plain = [source for source in found if not source.is_written]
        if not found:
            return None
        steps = [source.step for source in plain or found if source.step]
        is_from_user = any(not source.step for source in plain)
        report = None if plain else found[0].report
        names = self._names(text, name or name_of(path))
        return CopiedValue(text, *names, path, steps, is_from_user, not plain, report)

    def parts(self, text: str, given: str, path: KeyPath = ()) -> Iterator[CopiedValue]:
        """Yield the values that a free text copies.

        Anything in `given`, the prompt, does not count.
        """
        stated = {
            field: key
            for word in {*words_in(text), ""}
            for field, key in self._fields.get(word, {}).items()
            if holds(text, field)
        }
        found: list[str] = []
        plain = re.sub(r"(?<=\d),(?=\d{3})", "", text)
        names = re.findall(r"(?<=[a-z,] )[A-Z]\w+(?: [A-Z]\w+)+", text)
        for part in sorted({*stated, *names, *notable(plain)}, key=lambda part: (-len(part), part)):
            if not holds(given, part) and not any(holds(longer, part) for longer in found):
                use = self.whole(part, path, stated.get(part) or "value")
                if use and (any(map(str.isdigit, part)) or not _is_by_chance(use)):
                    found.append(part)
                    yield use

    def states(self, text: str) -> bool:
        """Return whether the user said this text, or a result has it as a separate field."""
        return any(not source.step or text in source.fields for source in self._holders(text))

    def _holders(self, text: str) -> list[_Text]:
        """Return the latest message, and each role's latest result and text, with `text` in it."""
        words = words_in(text.partition(".")[0] if is_number(text) else text)
        everywhere = range(len(self._texts))
        indexes = min((self._with_word.get(w, []) for w in words), key=len, default=everywhere)
        # In a long text any small number turns up by chance.
        is_small = is_number(text) and len(text) <= 2
        found: dict[object, _Text] = {}
        for source in (self._texts[index] for index in reversed(indexes)):
            if source.step and are_parallel(source.step.lane, self.lane):
                continue
            who = source.step and source.step.role, source.is_written
            is_long = source.step and len(source.text) > 300 and text not in source.fields
            if who not in found and not (is_small and is_long) and holds(source.text, text):
                found[who] = source
        return list(found.values())

    def _note_fields(self, fields: Mapping[str, str]) -> None:
        for text, key in fields.items():
            if len(text) > 2 or text.isdigit():
                word = max(words_in(text), key=lambda w: (w.isdigit(), len(w), w), default="")
                self._fields[word][text] = key

    def _names(self, text: str, key: Any) -> tuple[str, str]:
        if text not in self._labels:
            name = re.sub(r"[^A-Za-z_]", "", self._arguments.get(text) or key) or "value"
            self._counts[name] += 1
            count = self._counts[name]
            self._labels[text] = name, f"{ordinal(count)} {name}" if count > 1 else name
        return self._labels[text]
