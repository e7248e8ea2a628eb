"""An example that has been played, and where each of its values came from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import count, product
from string import ascii_lowercase
from typing import Any

from strands_scenarios.task import Role
from strands_testkit.request import texts_of, to_json
from strands_testkit.steps import Answer

from .values import Place, fields_of, holds, is_number, leaves, notable, text_of, words_in

RESERVED = {"turn", "do", "done", "lacks"}
"""The keys of a note between agents that are no value's label."""


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]
    result: Mapping[str, Any]
    """With `status` and `content`, as the SDK has it."""
    answer: Answer | None = None
    is_stubbed: bool = False

    @property
    def text(self) -> str:
        return "\n".join(texts_of(self.result["content"]))

    @property
    def is_refused(self) -> bool:
        return bool(self.answer and not self.answer.allows)


@dataclass(frozen=True)
class Played:
    """One turn. The calls of a batch are parallel."""

    message: str
    batches: Sequence[Sequence[Call]]
    reply: str


@dataclass(eq=False)
class Use:
    """A value that a step or a reply needs, and that came from earlier."""

    text: str
    label: str
    place: Place
    sources: list["Step"]
    """For each role that found it, the latest step that did."""
    is_from_user: bool


@dataclass(eq=False)
class Step:
    """A tool call, or with no `call` the work of a role that has no tools."""

    name: str
    number: int
    turn: int
    batch: int
    role: str
    call: Call | None
    uses: list[Use] = field(default_factory=list)
    is_item: bool = False
    gives: dict[str, str] = field(default_factory=dict)
    """By label, the values in its result that are used later."""


@dataclass
class ExampleTurn:
    name: str
    message: str
    reply: str
    steps: list[Step] = field(default_factory=list)
    reply_uses: list[Use] = field(default_factory=list)


def letters() -> Iterator[str]:
    """Names with no digits, so that a fault which alters a number alters a value."""
    return ("".join(name) for size in count(1) for name in product(ascii_lowercase, repeat=size))


class Example:
    def __init__(
        self, roles: Sequence[Role], played: Sequence[Played], facts: Iterable[str] = ()
    ) -> None:
        self.roles = {role.name: role for role in roles}
        self.tools = {role.name: {tool.tool_name: tool for tool in role.tools} for role in roles}
        self.all_tools = {name for tools in self.tools.values() for name in tools}
        self.played = played
        self.turns: list[ExampleTurn] = []
        self.steps: dict[str, Step] = {}
        names, sources = letters(), _Sources(facts, played)
        for number, (turn, turn_name) in enumerate(zip(played, letters(), strict=False)):
            self.turns.append(made := ExampleTurn(turn_name, turn.message.strip(), turn.reply))
            sources.add(turn.message, None)
            for index, batch in enumerate(self._with_roles(turn)):
                new = [
                    Step(next(names), len(self.steps) + n, number, index, *pair)
                    for n, pair in enumerate(batch)
                ]
                tools = [step.call.tool for step in new if step.call]
                for step in new:
                    self.steps[step.name] = step
                    if call := step.call:
                        step.is_item = tools.count(call.tool) > 1
                        spec = to_json(self.tools[step.role][call.tool].tool_spec)
                        given = f"{self.roles[step.role].prompt} {spec}"
                        step.uses = [
                            use
                            for p, leaf in leaves(call.arguments)
                            for use in sources.uses(p, leaf, given)
                        ]
                for step in new:
                    sources.add(step.call.text if step.call else "", step)
                made.steps += new
            made.reply_uses = list(sources.uses((), turn.reply, "", is_free=True))

    def used_after(self, turn: int, step: int) -> Iterator[tuple[Use, str | None]]:
        """Each value that is needed after that step, with the role that needs it."""
        for later in self.turns[turn:]:
            yield from ((u, s.role) for s in later.steps if s.number > step for u in s.uses)
            yield from ((use, None) for use in later.reply_uses)

    def cycle(self) -> list[str] | None:
        """Roles that need one another's findings within one turn."""
        for turn in self.turns:
            needs = {name: set(role.needs) for name, role in self.roles.items()}
            for step in turn.steps:
                for use in (use for use in step.uses if not use.is_from_user):
                    if all(s.turn == step.turn and s.role != step.role for s in use.sources):
                        givers = {source.role for source in use.sources}
                        needs[step.role] |= givers & needs[step.role] or {use.sources[0].role}
            try:
                TopologicalSorter(needs).prepare()
            except CycleError as error:
                return list(error.args[1])
        return None

    def _with_roles(self, turn: Played) -> list[list[tuple[str, Call | None]]]:
        """A tool that several roles have is used by the one at work, or by the next."""
        calls = [call for batch in turn.batches for call in batch]
        owners = [
            [name for name, tools in self.tools.items() if call.tool in tools] for call in calls
        ]
        chosen: list[str] = []
        for n, names in enumerate(owners):
            following = next((later for later in owners[n:] if len(later) == 1), [])
            chosen.append(
                next(name for name in [*chosen[-1:], *following, *names] if name in names)
            )
        roles = iter(chosen)
        batches: list[list[tuple[str, Call | None]]] = [
            [(next(roles), call) for call in batch] for batch in turn.batches
        ]
        order = TopologicalSorter(
            {name: role.needs for name, role in self.roles.items()}
        ).static_order()
        for name in (name for name in order if not self.tools[name]):
            if (
                at := self._place_of(name, [{role for role, _ in batch} for batch in batches])
            ) is not None:
                batches.insert(at, [(name, None)])
        return batches

    def _place_of(self, name: str, working: list[set[str]]) -> int | None:
        """A role with no tools works after those that it needs, and before those that need it."""
        needs = set(self.roles[name].needs)
        readers = [
            n for n, roles in enumerate(working) if any(name in self.roles[r].needs for r in roles)
        ]
        givers = [n + 1 for n, roles in enumerate(working) if roles & needs]
        if givers:
            return min(givers[-1], next((n for n in readers if n >= givers[0]), givers[-1]))
        if needs:
            return None
        is_needed = any(name in role.needs for role in self.roles.values())
        return readers[0] if readers else None if is_needed else len(working)


def _key(place: Place) -> str:
    return next((part for part in reversed(place) if isinstance(part, str)), "")


class _Sources:
    """The messages and results so far, indexed by their words."""

    def __init__(self, facts: Iterable[str], played: Sequence[Played]) -> None:
        calls = [call for turn in played for batch in turn.batches for call in batch]
        self._keys = {
            text_of(leaf): _key(place) for c in calls[::-1] for place, leaf in leaves(c.arguments)
        }
        self._texts: list[tuple[str, Step | None, dict[str, str]]] = []
        self._with_word: dict[str, list[int]] = defaultdict(list)
        self._fields: dict[str, dict[str, str]] = defaultdict(dict)
        self._labels: dict[str, str] = {}
        self._suffixes: dict[str, Iterator[str]] = {}
        self._taken = set(RESERVED)
        self._note_fields(dict.fromkeys(facts, ""))

    def add(self, text: str, step: Step | None) -> None:
        for word in words_in(text):
            self._with_word[word].append(len(self._texts))
        self._texts.append((text, step, fields := fields_of(text) if step else {}))
        self._note_fields(fields)

    def uses(self, place: Place, leaf: Any, given: str, *, is_free: bool = False) -> Iterator[Use]:
        """What `given` holds is a part of the procedure, and no value."""
        if not (text := text_of(leaf)):
            return
        key = _key(place)
        if not is_free and (whole := self._use(text, key, place)):
            yield from [] if holds(given, text) else [whole]
        elif isinstance(leaf, str) and (is_free or not text.isalnum()):
            words = {*words_in(text), ""}
            stated = {
                f: k
                for word in words
                for f, k in self._fields.get(word, {}).items()
                if holds(text, f)
            }
            found: list[str] = []
            for part in sorted({*stated, *notable(text)}, key=lambda part: (-len(part), part)):
                is_new = not holds(given, part) and not any(holds(longer, part) for longer in found)
                if is_new and (use := self._use(part, stated.get(part) or "value", place)):
                    found.append(part)
                    yield use

    def _note_fields(self, fields: Mapping[str, str]) -> None:
        for text, key in fields.items():
            if len(text) > 2 or text.isdigit():
                self._fields[
                    max(words_in(text), key=lambda w: (w.isdigit(), len(w), w), default="")
                ][text] = key

    def _use(self, text: str, key: str, place: Place) -> Use | None:
        words = words_in(text.partition(".")[0] if is_number(text) else text)
        everywhere = range(len(self._texts))
        indexes = min(
            (self._with_word.get(word, []) for word in words), key=len, default=everywhere
        )
        # In a long text any small number turns up by chance.
        is_small = is_number(text) and len(text) <= 2
        found: dict[str | None, Step | None] = {}
        for source, step, fields in (self._texts[index] for index in reversed(indexes)):
            who = step.role if step else None
            is_chance = is_small and step and len(source) > 300 and text not in fields
            if who not in found and not is_chance and holds(source, text):
                found[who] = step
        if not found:
            return None
        label, sources = self._label(text, key), [step for step in found.values() if step]
        for step in sources:
            step.gives[label] = text
        return Use(text, label, place, sources, None in found)

    def _label(self, text: str, key: str) -> str:
        if text not in self._labels:
            label = base = re.sub(r"[^A-Za-z_]", "", self._keys.get(text) or key) or "value"
            while label in self._taken:
                label = f"{base}_{next(self._suffixes.setdefault(base, letters()))}"
            self._taken.add(label)
            self._labels[text] = label
        return self._labels[text]
