"""What happens in a run, from its model calls. It can be told while the run goes on.

What a call leads to is known only when the next call starts, so that is when it is told.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ...model.causality import Point
from ...model.request import ToolUse, texts_of, to_json
from ...model.steps import HANDOFF, ToolCall
from ..calls import ModelCall, readings

USER, CODE = "user", "code"
_GRAPH = "Inputs from previous nodes:"
_BLOCKED = re.compile(r"Not done:|Tool call cancelled|DENIED|A person refused")

Kind = Literal["says", "asks", "answers", "hands off", "tool", "approval", "blocked", "failed"]


@dataclass(frozen=True)
class Happening:
    kind: Kind
    sender: str
    receiver: str
    """The sender again, for what an agent does by itself."""
    text: str
    call: ModelCall
    """The one whose request holds it, or else whose reply does."""
    numbers: tuple[int, int] = 1, 1
    """For the sender and the receiver: which of the turn's agents of that name it is."""
    result: str = ""


def happenings(calls: Iterable[ModelCall]) -> list[Happening]:
    story = Story()
    return [*(one for call in calls for one in story.add(call)), *story.rest()]


def is_shown_to(sent: ModelCall, call: ModelCall) -> bool:
    """A Graph's node waits for a whole batch, and is shown only its own parents' output."""
    asked = "\n".join(call.last.texts)
    words = _words(sent).strip()
    return _GRAPH not in asked or f"From {sent.agent}:" in asked or (bool(words) and words in asked)


class Story:
    def __init__(self) -> None:
        self._calls: dict[Point, ModelCall] = {}
        self._open: dict[ModelCall, None] = {}
        """Those whose reply has not been told yet."""
        self._latest: dict[str, ModelCall] = {}
        self._number: dict[ModelCall, int] = {}
        self._caller: dict[ModelCall, tuple[ModelCall, ToolUse]] = {}
        """For each call of an agent that runs inside a tool: who made that use of the tool."""
        self._inside: dict[int, ModelCall] = {}
        """By a tool use's identity: the latest call of the agent inside it."""
        self._counts: Counter[str] = Counter()
        self._has_turns = False

    def add(self, call: ModelCall) -> list[Happening]:
        """Give it each call as that starts."""
        told = list(self.rest()) if call.opens_turn else []
        self._has_turns |= call.opens_turn
        own = self._continued_by(call)
        if own:
            self._number[call] = self._number[own]
            self._caller |= {call: self._caller[own]} if own in self._caller else {}
            told += self._went_on(own, call)
        else:
            told += self._began(call)
        if call in self._caller:
            self._inside[id(self._caller[call][1])] = call
        self._calls[call.point] = self._latest[call.agent] = call
        self._open[call] = None
        return told

    def rest(self) -> Iterator[Happening]:
        """At the end of a turn: what no later call has taken up."""
        for call in list(self._open):
            if call in self._open:
                yield from self._outcome(call, call)
                if _is_an_answer(call) and (words := _words(call)) and call not in self._caller:
                    yield self._between("says", call, USER, words, call)
        self._counts.clear()

    def _continued_by(self, call: ModelCall) -> ModelCall | None:
        """The last call of the same piece of work: a new request starts another."""
        same = (c for c in self._open if c.error and c.agent == call.agent)
        if retried := next((c for c in same if c.last is call.last), None):
            return retried
        own = call.previous if call.previous in self._open else None
        if not own and any("toolResult" in block for block in call.last.value.get("content", ())):
            own = self._latest.get(call.agent)  # Its history has been trimmed.
        is_sent_back = own and self._has_turns and self._awaited(call) == [own]
        return own if own and (own.tool_uses or is_sent_back) else None

    def _went_on(self, own: ModelCall, call: ModelCall) -> Iterator[Happening]:
        yield from self._outcome(own, call)
        if own.reply and not own.tool_uses:
            yield self._between("blocked", CODE, call, _asked(call), call)

    def _began(self, call: ModelCall) -> Iterator[Happening]:
        before = [] if call.opens_turn else self._awaited(call)
        if call.previous and call.previous in self._number:
            self._number[call] = self._number[call.previous]
        else:
            self._counts[call.agent] += 1
            self._number[call] = self._counts[call.agent]
        others = [c for c in before if c.agent != call.agent]
        if asking := self._asking(call, others):
            self._caller[call] = asking
        passed = [c for c in others if not _asks(c) and is_shown_to(c, call)]
        if _GRAPH in "".join(call.last.texts):  # A parent may be of an earlier batch.
            names = {sent.agent for sent in passed}
            earlier = (c for name, c in self._latest.items() if name not in (*names, call.agent))
            passed += [c for c in earlier if f"From {c.agent}:" in "".join(call.last.texts)]
        for sent in passed:
            yield from self._passed(sent, call)
        if passed and passed[0] in self._caller:
            self._caller[call] = self._caller[passed[0]]
        elif not passed and asking:
            yield self._between("asks", asking[0], call, _asked(call), call)
        elif not passed and others and _GRAPH in "".join(call.last.texts):  # By a node of code.
            for sent in (c for c in others if c in self._open and _is_an_answer(c)):
                yield from self._outcome(sent, sent)
                yield self._between("says", sent, CODE, _words(sent), sent)
            yield self._between("says", CODE, call, _asked(call), call)
        elif not passed:
            yield from self.rest() if not others and before else ()
            yield self._between("says", USER, call, _asked(call), call)

    def _asking(self, call: ModelCall, before: list[ModelCall]) -> tuple[ModelCall, ToolUse] | None:
        """The use of a tool in which this agent runs: a free one whose words it was given."""
        asked = "\n".join(call.last.texts)

        def signs(pair: tuple[ModelCall, ToolUse]) -> tuple[bool, ...]:
            given = pair[1].arguments.values() if isinstance(pair[1].arguments, dict) else ()
            is_quoted = any(isinstance(text, str) and text and text in asked for text in given)
            return is_quoted, id(pair[1]) not in self._inside, call.agent in pair[1].name

        uses = ((c, use) for c in before if _asks(c) for use in c.tool_uses)
        return max(uses, key=signs, default=None)

    def _passed(self, sent: ModelCall, call: ModelCall) -> Iterator[Happening]:
        yield from self._outcome(sent, sent)
        ends = (c for c in (sent.previous, sent) if c and c.agent == sent.agent)
        uses = [
            use for c in ends for use in c.tool_uses if use.name == HANDOFF and not _failed(use)
        ]
        if uses:
            given = (uses[-1].arguments.get(key) for key in ("message", "context"))
            text = " ".join(p if isinstance(p, str) else to_json(p) for p in given if p)
            yield self._between("hands off", sent, call, text, call)
        else:
            yield self._between("says", sent, call, _words(sent), call)

    def _outcome(self, call: ModelCall, holder: ModelCall) -> Iterator[Happening]:
        """What came of its tools, once."""
        if call not in self._open:
            return
        del self._open[call]
        if call.error:
            yield self._between("failed", call, call, f"its model call: {call.error!r}", call)
        for use in call.tool_uses:
            if inner := self._inside.pop(id(use), None):
                yield from self._returned(use, inner, call, holder)
            elif use.name not in (HANDOFF, call.setup.output_tool) or _failed(use):
                yield from self._used(use, call, holder)

    def _returned(
        self, use: ToolUse, inner: ModelCall, call: ModelCall, holder: ModelCall
    ) -> Iterator[Happening]:
        for other in [c for c in self._open if self._caller.get(c, (None, None))[1] is use]:
            yield from self._outcome(other, other)
        words = _words(inner)
        is_its_answer = any(_tight(words) in _tight(text) for text in readings(use.result or ""))
        if use.ok and not is_its_answer:  # As of an agent that a hook asks, before the tool runs.
            yield self._between("answers", inner, call, words, inner)
            yield from self._used(use, call, holder)
        elif holder is not call:
            kind: Kind = "answers" if use.ok else "failed"
            yield self._between(kind, inner, call, use.result or "", holder)
        elif words:  # Its answer has gone straight on.
            yield self._between("says", inner, USER, words, inner)

    def _used(self, use: ToolUse, call: ModelCall, holder: ModelCall) -> Iterator[Happening]:
        given = use.arguments if isinstance(use.arguments, dict) else {}
        text, result = repr(ToolCall(use.name, given)), use.result or ""
        if use.waited:
            yield self._between("approval", call, USER, f"{text} waits for a person", call)
        kind: Kind = "blocked" if _BLOCKED.match(result) else "failed"
        if use.result is not None or not use.waited:
            kind = kind if _failed(use) else "tool"
            yield replace(self._between(kind, call, call, text, holder), result=result)

    def _between(
        self,
        kind: Kind,
        sender: ModelCall | str,
        receiver: ModelCall | str,
        text: str,
        call: ModelCall,
    ) -> Happening:
        ends = [
            (e, 1) if isinstance(e, str) else (e.agent, self._number[e]) for e in (sender, receiver)
        ]
        return Happening(kind, ends[0][0], ends[1][0], text, call, (ends[0][1], ends[1][1]))

    def _awaited(self, call: ModelCall) -> list[ModelCall]:
        """The calls that it waited for, less those that another of them had waited for."""
        found = self._nearest(call.point)
        passed = {earlier for one in found for earlier in self._nearest(one.point)}
        return [one for one in found if one not in passed]

    def _nearest(self, point: Point) -> list[ModelCall]:
        found, seen, pending = [], set(), list(point.after)
        while pending:
            if (earlier := pending.pop()) not in seen:
                seen.add(earlier)
                found += [self._calls[earlier]] if earlier in self._calls else []
                pending += () if earlier in self._calls else earlier.after
        return found[::-1]


def _asks(call: ModelCall) -> bool:
    """Whether another agent could be running inside one of its tools."""
    return any(use.name not in (HANDOFF, call.setup.output_tool) for use in call.tool_uses)


def _is_an_answer(call: ModelCall) -> bool:
    return all(use.name == call.setup.output_tool for use in call.tool_uses)


def _failed(use: ToolUse) -> bool:
    return use.result is not None and not use.ok


def _words(call: ModelCall) -> str:
    """Its text, or else its structured output."""
    blocks = call.reply.content if call.reply else ()
    typed = (to_json(use.arguments) for use in call.tool_uses if use.name == call.setup.output_tool)
    return "\n".join(texts_of([block for block in blocks if "text" in block])) or "".join(typed)


def _tight(text: str) -> str:
    """Remove white space, as a tool may return structured output as more compact JSON."""
    return "".join(text.split())


def _asked(call: ModelCall) -> str:
    """Without the SDK's own words around it."""
    text = next(reversed(call.last.texts), "")
    in_a_swarm = re.search(r"User Request: (.*?)\n\n", text, re.DOTALL)
    return in_a_swarm[1] if in_a_swarm else text
