"""A run from elsewhere as visits: each time that an agent was given work, and what it did."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from strands_testkit import Request, Trace
from strands_testkit.model.request import Json, ToolUse, to_json
from strands_testkit.model.steps import HANDOFF
from strands_testkit.traces.calls import UNNAMED, ModelCall, readings

from ..reading.values import leaves, notable


@dataclass(eq=False)
class Visit:
    trace: Trace
    calls: list[ModelCall]
    caller: "Visit | None" = None
    """The visit in one of whose tools it ran."""
    delegating: set[str] = field(default_factory=set)
    """Its tools in which agents ran."""

    @cached_property
    def setup(self) -> Request:
        return self.calls[0].setup

    @property
    def history(self) -> list[Json]:
        """The last two messages before the one that it was asked with."""
        before = self.calls[0].last.before
        links = (before.before, before) if before else ()
        return [link.value for link in links if link and link.before]

    @cached_property
    def who(self) -> tuple[str, str]:
        """Agents that have no name are told apart by their prompts."""
        agent = self.calls[0].agent
        return agent, self.setup.system_prompt * (agent == UNNAMED)

    @cached_property
    def asked(self) -> str:
        first = self.calls[0]
        latest = [first.last.value] if first.last.before else []
        return Request("", latest).prompt or first.request.prompt

    @property
    def uses(self) -> list[ToolUse]:
        return [use for call in self.calls for use in call.tool_uses]

    @cached_property
    def words(self) -> str:
        """What it ended with: a hand-off, structured output, or text."""
        for call in reversed(self.calls):
            for use in call.tool_uses:
                if use.name == HANDOFF and use.ok:
                    given = (use.arguments.get(key) for key in ("message", "context"))
                    parts = (p if isinstance(p, str) else to_json(p) for p in given if p)
                    return "\n".join(filter(None, [text_of(call), *parts]))
                if use.name == call.setup.output_tool:
                    return to_json(use.arguments)
        return "" if self.calls[-1].tool_uses else text_of(self.calls[-1])

    def quotes(self, other: "Visit") -> bool:
        """Whether what it was asked has another agent's words in it."""
        if other.who == self.who or not other.words:
            return False
        if len(other.words.split()) < _PHRASE:
            own = re.compile(rf"(?<!\w){re.escape(other.words)}(?!\w)")
            return any(map(own.search, readings(self.asked)))
        return bool(_phrases(other.words) & _phrases(self.asked) - _phrases(other.asked))

    def has_a_value_of(self, other: "Visit") -> bool:
        return bool(figures_in(self.asked) & figures_in(other.words) - figures_in(other.asked))


_PHRASE = 6


def _phrases(text: str) -> set[tuple[str, ...]]:
    *_, plain = readings(text)
    words = re.findall(r"\w+", plain.lower())
    return set(zip(*(words[n:] for n in range(_PHRASE)), strict=False))


def figures_in(text: str) -> set[str]:
    """Its ids and numbers."""
    return {word for word in notable(text) if re.search(r"\d", word)}


def text_of(call: ModelCall) -> str:
    blocks = call.reply.content if call.reply else ()
    return "\n".join(block["text"] for block in blocks if "text" in block).strip()


def visits_in(trace: Trace) -> list[Visit]:
    visits: list[Visit] = []
    waiting: dict[tuple[str, str], Visit] = {}
    visit_of: dict[ModelCall | None, Visit] = {}
    for call in (call for call in trace.calls if call.reply):
        assert call.reply
        results = (b["toolResult"] for b in call.last.value.get("content", ()) if "toolResult" in b)
        keys = [(call.agent, result["toolUseId"]) for result in results]
        visit = next((waiting.pop(key) for key in keys if key in waiting), None)
        # The SDK asks again for structured output that it did not get.
        visit = visit or (visit_of.get(call.previous) if call.tool_choice else None)
        if not visit:
            visits.append(visit := Visit(trace, []))
        visit.calls.append(call)
        visit_of[call] = visit
        waiting |= {(call.agent, use["toolUseId"]): visit for use in call.reply.tool_uses}
    for visit in visits if len({visit.who for visit in visits}) > 1 else ():
        for inner, tool in _inside(visit, visits):
            inner.caller = visit
            visit.delegating.add(tool)
    return visits


def _inside(outer: Visit, visits: list[Visit]) -> Iterator[tuple[Visit, str]]:
    """Spans say in which tools agents ran. In a recording, that is told from order and text."""
    known = outer.trace._found.delegating
    for call, after in zip(outer.calls, [*outer.calls[1:], None], strict=True):
        uses = [use for use in call.tool_uses if use.name != HANDOFF]
        uses = [use for use in uses if use.name in known] if known else uses
        for inner in (v for v in visits if uses and v.who != outer.who):
            if _follows(inner.calls[0], call) and (not after or _follows(after, inner.calls[-1])):
                use = max(uses, key=partial(_signs, inner))
                if after or known or any(_signs(inner, use)):
                    yield inner, use.name


def _follows(call: ModelCall, earlier: ModelCall) -> bool:
    seen, pending = set(), list(call.point.after)
    while pending:
        if (point := pending.pop()) not in seen and point.depth >= earlier.depth:
            seen.add(point)
            pending += point.after
    return earlier.point in seen


def _signs(inner: Visit, use: ToolUse) -> tuple[bool, ...]:
    """That it ran in this tool, the surest first."""
    result = use.result or ""
    briefs = (leaf for _, leaf in leaves(use.arguments) if isinstance(leaf, str) and leaf)
    has_answer = bool(inner.words) and any(inner.words in text for text in readings(result))
    return inner.who[0] == use.name, has_answer, inner.who[0] in use.name, inner.asked in briefs
