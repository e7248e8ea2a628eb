"""What the offline model can tell from one request: the turn, what is done, and its values.

Agents tell one another things in notes. A note is one line of JSON, with labelled values and:

    turn    the letter of the turn that it belongs to
    do      in a brief, the steps to take
    done    in a report, the steps that were taken
    lacks   in a report, why a step was not
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from strands_scenarios.reading import objects_in
from strands_testkit.request import Json, Request, ToolUse, texts_of, to_json

from ..reading.steps import Example, Step, Use
from ..reading.values import holds, leaves, swapped

Token = tuple[str, str]


class Script:
    """The example as a row of messages, calls and replies, in which a request can be placed."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.numbers = {turn.name: number for number, turn in enumerate(example.turns)}
        self._turn_at: list[int] = []
        self._places: dict[Token, list[int]] = defaultdict(list)
        for number, turn in enumerate(example.turns):
            calls = [_call(step.call.tool, step.call.arguments) for step in turn.steps if step.call]
            for token in [("message", turn.message), *calls, ("reply", turn.reply.strip())]:
                self._places[token].append(len(self._turn_at))
                self._turn_at.append(number)
        said = sorted(
            {text for kind, text in self._places if kind != "call" and text}, key=len, reverse=True
        )
        self._any = re.compile("|".join(map(re.escape, said)))
        self._on_a_line = re.compile(
            rf"(?:^|(?<=: ))[ \t]*({self._any.pattern})[ \t]*$", re.MULTILINE
        )

    def said_in(self, text: str, *, anywhere: bool = False) -> list[Token]:
        """The example's messages and replies in a text that a wiring may have put together."""
        if ("message", text.strip()) in self._places:
            return [("message", text.strip())]
        tokens: list[Token] = []
        for found in (self._any if anywhere else self._on_a_line).findall(text):
            is_reply = (
                ("reply", found) in self._places
                and tokens[-1:] != []
                and tokens[-1][0] == "message"
            )
            tokens.append(
                (
                    "message" if ("message", found) in self._places and not is_reply else "reply",
                    found,
                )
            )
        return tokens

    def turn_of(self, tokens: Sequence[Token]) -> int | None:
        """The turn at which the best match ends. The start may have slid out of the window."""
        known = [token for token in tokens if token in self._places]
        best = None
        for start in self._places[known[0]] if known else ():
            at, missed = start, 0
            for token in known[1:]:
                places = self._places[token]
                following = (
                    places[index] if (index := bisect_right(places, at)) < len(places) else None
                )
                if following is None or (
                    token[0] != "message" and self._turn_at[following] > self._turn_at[at]
                ):
                    missed += 1
                else:
                    at = following
            if best is None or missed < best[0]:
                best = missed, self._turn_at[at]
            if not missed:
                break
        return best[1] if best else None


def _call(tool: str, arguments: Any) -> Token:
    return "call", to_json([tool, arguments])


def step_names(steps: Iterable[Step]) -> list[str]:
    return [f"{step.name} {step.call.tool if step.call else 'think'}" for step in steps]


class Reading:
    def __init__(self, script: Script, request: Request) -> None:
        self.example, self.request = script.example, request
        self._script = script
        self.told: list[Json] = []
        """Notes from others, the oldest first."""
        self.written: list[Json] = []
        """Its own briefs that were answered."""
        self.user_texts: list[str] = []
        self._start = 0
        tokens: list[Token] = []
        for index, message in enumerate(request.messages):
            for block in message["content"]:
                if use := block.get("toolUse"):
                    tokens.append(_call(use["name"], use["input"]))
                elif message["role"] == "assistant":
                    tokens.append(("reply", block.get("text", "").strip()))
                elif "text" in block:
                    said, notes = script.said_in(block["text"]), self._notes(block["text"])
                    is_new_work = any(kind == "message" for kind, _ in said) or any(
                        "do" in n for n in notes
                    )
                    self._start = index if is_new_work else self._start
                    self.user_texts.append(block["text"])
                    tokens += said
                    self.told += notes
        self.told += self._notes(request.system_prompt)
        self.brief = next((note for note in reversed(self.told) if "do" in note), None)
        for use in request.results():
            if use.ok and use.name not in self.example.all_tools and use.name != "handoff_to_agent":
                self.written += [
                    n
                    for _, leaf in leaves(use.arguments)
                    for n in self._notes(str(leaf))
                    if "do" in n
                ]
                self.told += self._notes(use.result or "")
        self.number = self._turn(tokens)

    def _notes(self, text: str) -> list[Json]:
        if "turn" not in text:
            return []
        return [note for note in objects_in(text) if str(note.get("turn")) in self._script.numbers]

    def _turn(self, tokens: list[Token]) -> int | None:
        script = self._script
        if self.brief:
            return script.numbers[self.brief["turn"]]
        if not self.told and not any(kind == "message" for kind, _ in tokens):
            tokens = [*script.said_in(self.request.prompt, anywhere=True), *tokens]
        found = [script.turn_of(tokens), *(script.numbers[note["turn"]] for note in self.told)]
        return max((number for number in found if number is not None), default=None)

    def steps_in(self, notes: Iterable[Json], key: str) -> list[Step]:
        lists = (note.get(key) for note in notes)
        names = (
            str(name).partition(" ")[0]
            for names in lists
            if isinstance(names, list)
            for name in names
        )
        return [self.example.steps[name] for name in names if name in self.example.steps]

    @cached_property
    def recent(self) -> list[ToolUse]:
        """Its tool calls since it was given this work."""
        return Request("", self.request.messages[self._start :]).results()

    @cached_property
    def own(self) -> tuple[dict[Step, ToolUse], Counter[str]]:
        """The steps that it has taken itself, and how often each tool has failed."""
        taken: dict[Step, ToolUse] = {}
        failures: Counter[str] = Counter()
        reported = set(self.steps_in(self.told, "done"))
        left: dict[str, list[Step]] = defaultdict(list)
        for step in (step for step in self.asked_for if step not in reported):
            left[step.call.tool if step.call else ""].append(step)
        for use in (use for use in self.recent if use.name in self.example.all_tools):
            same = next(
                (s for s in left[use.name] if s.call and s.call.arguments == use.arguments), None
            )
            is_repeat = not same and any(
                u.name == use.name and u.arguments == use.arguments for u in taken.values()
            )
            found = same or (next(iter(left[use.name]), None) if not is_repeat else None)
            is_meant = same and same.call and (same.call.is_refused or same.call.text == use.result)
            if found and (use.ok or is_meant):
                taken[found] = use
                left[use.name].remove(found)
            elif not use.ok:
                failures[to_json([use.name, use.arguments])] += 1
        return taken, failures

    @cached_property
    def asked_for(self) -> list[Step]:
        if self.brief:
            return self.steps_in([self.brief], "do")
        return [] if self.number is None else self.example.turns[self.number].steps

    @cached_property
    def done(self) -> set[Step]:
        """It takes a colleague who answered to have done what was asked."""
        return {*self.own[0], *self.steps_in(self.told, "done"), *self.steps_in(self.written, "do")}

    @cached_property
    def gave_up(self) -> list[str]:
        """What colleagues have said in this turn that they lack."""
        now = (note for note in self.told if self._script.numbers[note["turn"]] == self.number)
        return [str(note["lacks"]) for note in now if "lacks" in note]

    def value(self, label: str, text: str) -> str | None:
        """What it was told under that label, or else the value if its request holds it."""
        if label in self._labelled:
            return str(self._labelled[label])
        for step, use in self._found.get(label, ()):  # A result may differ just in that value.
            if step.call and use.result and text in step.call.text:
                before, _, after = step.call.text.partition(text)
                if use.result.startswith(before) and use.result.endswith(after):
                    return use.result[len(before) : len(use.result) - len(after)] or None
        return text if any(holds(part, text) for part in self._texts) else None

    def filled(self, template: Any, uses: Sequence[Use]) -> tuple[Any, list[str]]:
        """Arguments or a reply with the values as it has them, and the labels of those it lacks."""
        holder, lacking = [deepcopy(template)], []
        for use in uses:
            if (value := self.value(use.label, use.text)) is None:
                lacking.append(use.label)
            elif value != use.text:
                *path, last = 0, *use.place
                parent: Any = holder
                for key in path:
                    parent = parent[key]
                changed = swapped(str(parent[last]), {use.text: value})
                is_figure = (
                    not isinstance(parent[last], str)
                    and changed.replace(".", "", 1).lstrip("-").isdigit()
                )
                parent[last] = (float if "." in changed else int)(changed) if is_figure else changed
        return holder[0], lacking

    @cached_property
    def _found(self) -> dict[str, list[tuple[Step, ToolUse]]]:
        found = defaultdict(list)
        for step, use in self.own[0].items():
            for label in step.gives:
                found[label].append((step, use))
        return found

    @cached_property
    def _labelled(self) -> Json:
        return {label: value for note in self.told for label, value in note.items()}

    @cached_property
    def _texts(self) -> list[str]:
        """The newest first, where a value most often is."""
        return [*reversed(list(self._all_texts())), self.request.system_prompt]

    def _all_texts(self) -> Iterator[str]:
        for message in self.request.messages:
            yield from texts_of(message["content"])
