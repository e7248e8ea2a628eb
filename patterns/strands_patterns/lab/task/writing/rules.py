"""Proposes rules from a task's examples. Only what is unlikely to block good work is switched on.

"Proposed rules" in docs/rules.md has what was measured.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from strands_team.rules.ledger import USER, Ledger
from strands_team.rules.words import is_text, values_in, words_in

from ..reading.caveats import hideable
from ..reading.example import Example
from ..reading.steps import Call
from ..reading.team import Team

_BUSINESS = """\
# A business rule, such as a cap, is yours to write. No example shows one. It looks like this:
# Check({tool!r}, lambda arguments, ledger: arguments["amount"] <= 5000, "The cap is 5000."),"""


@dataclass(frozen=True)
class Proposal:
    source: str
    evidence: str
    is_sure: bool = True


@dataclass(frozen=True)
class _Seen:
    """One call of an effect, with where each word of its arguments had come from by then."""

    call: Call
    sources: dict[str, set[str]]
    earlier: frozenset[str]
    is_a_repeat: bool


def proposed(examples: Sequence[Example]) -> list[Proposal]:
    team = examples[0].team
    seen = [one for example in examples for one in _effects_in(example)]
    called = {step.call.tool for example in examples for step in example.steps if step.call}
    found = list(_hides(examples))
    for tool in sorted({one.call.tool for one in seen}):
        own = [one for one in seen if one.call.tool == tool]
        names = list(dict.fromkeys(name for one in own for name in one.call.arguments))
        for name in names:
            found += _froms(
                tool,
                name,
                [one for one in own if name in one.call.arguments],
                called >= team.tools.keys(),
            )
        found += _order(tool, names, own)
    for tool in sorted(set(team.effects) - {one.call.tool for one in seen}):
        found.append(Proposal("", f"No example calls {tool}, so it has no rule.", False))
    return found


def as_source(proposals: Sequence[Proposal], team: Team) -> str:
    lines = []
    for proposal in proposals:
        lines.append(f"# {ascii(proposal.evidence)[1:-1]}")
        lines += [f"{'# ' * (not proposal.is_sure)}{proposal.source},"] * bool(proposal.source)
    lines += _BUSINESS.format(tool=min(team.effects, default="pay")).splitlines()
    has_patterns = any("re.compile(" in proposal.source for proposal in proposals)
    head = (
        "import re\n\n" * has_patterns
        + "from strands_patterns import After, Check, From, Hide, Once"
    )
    return "\n".join([head, "", "RULES = [", *(f"    {line}" for line in lines), "]", ""])


def _effects_in(example: Example) -> Iterator[_Seen]:
    ledger, earlier, keys = Ledger(), set[str](), set[str]()
    for turn in example.played:
        ledger.learn(USER, turn.message)
        for batch in turn.batches:
            calls = [part for part in batch if isinstance(part, Call)]
            worked = [call for call in calls if call.result["status"] == "success"]
            for call in (c for c in calls if c in worked or c.is_refused):
                if call.tool in example.team.effects:
                    words = (
                        w for value in values_in(dict(call.arguments)) for w in words_in(value)
                    )
                    sources = {word: set(ledger.sources_of(word)) for word in words}
                    yield _Seen(call, sources, frozenset(earlier), call.key in keys)
                    keys.add(call.key)
            for call in worked:
                ledger.learn(call.tool, call.text, dict(call.arguments))
                earlier.add(call.tool)


def _froms(tool: str, name: str, seen: Sequence[_Seen], has_seen_all: bool) -> Iterator[Proposal]:
    """Unless the examples call every tool, another one may be where an id comes from."""
    values = [(one, value) for one in seen for value in values_in(one.call.arguments[name])]
    is_prose = any(is_text(name, value) for _, value in values)
    words = ((one, w) for one, v in values for w in words_in(v) if not is_prose or _has_digit(w))
    sources = [one.sources[word] for one, word in words]
    if not sources or not all(sources):
        return
    rule, times = (
        f"From({tool!r}, {name!r}",
        f"in all {len(seen)} calls" if seen[1:] else "in the one call",
    )
    is_figure = any(type(one.call.arguments[name]) in (int, float) for one in seen)
    is_figure = is_figure and not re.search(r"(^|_)(id|number)$", name)
    if is_prose:
        why = f"All {len(sources)} figures in {name} were copied. A sum there would be blocked."
        yield Proposal(f"{rule})", why, is_sure=len(sources) > 2)
    elif is_figure or not all(_is_an_id(value) for _, value in values):
        if all(_has_digit(value) for _, value in values):
            why = f"{name} was copied {times}. But a count, a date or a sum may rightly be new."
            yield Proposal(f"{rule})", why, is_sure=False)
    elif has_seen_all and all(some == {USER} for some in sources):
        why = f"{name} was an id from the user {times}, and no tool gave it."
        yield Proposal(f"{rule}, source='user')", why)
    elif any(USER in some for some in sources):
        yield Proposal(f"{rule})", f"{name} was an id from the user or from a tool {times}.")
    else:
        tools = " or ".join(sorted(set().union(*sources)))
        yield Proposal(f"{rule}, source='tools')", f"{name} was an id from {tools} {times}.")
    if all(re.fullmatch(r"[A-Za-z]+-\d+", str(one.call.arguments[name])) for one in seen):
        has_digit = f"lambda arguments, _: any(map(str.isdigit, str(arguments.get({name!r}, 0))))"
        why = f"{name} must be an id, and not a name."
        yield Proposal(
            f"Check({tool!r}, {has_digit}, {why!r})", "A result has names as well as ids."
        )


def _order(tool: str, names: list[str], seen: Sequence[_Seen]) -> Iterator[Proposal]:
    if not any(one.is_a_repeat for one in seen):
        why = f"No example makes the very same call of {tool} twice. Fewer arguments are stricter."
        yield Proposal(f"Once({tool!r}, per={names!r})", why, is_sure=bool(names))
    if before := sorted(frozenset.intersection(*(one.earlier for one in seen)) - {tool}):
        why = "These always came first. But good work often takes another order than an example."
        yield Proposal(f"After({', '.join(map(repr, [tool, *before]))})", why, is_sure=False)


def _hides(examples: Sequence[Example]) -> Iterator[Proposal]:
    team = examples[0].team
    for fact in (fact for fact in team.facts if fact.label in team.keep_from):
        where = [hideable(example, fact.label) for example in examples]
        if None in where:
            why = f"The {fact.label} cannot be hidden: a step uses it, or it is not from a tool."
            yield Proposal("", why, is_sure=False)
            continue
        tools = ", ".join(dict.fromkeys(tool for some in where for tool in some or ()))
        for text, pattern in zip(fact.texts, fact.patterns, strict=True):
            why = f"The {fact.label} is in the result of {tools}, and no step uses it."
            is_plain = isinstance(text, str) and re.fullmatch(r"[\w -]{5,}", text)
            more = " Make it a pattern, to hide others like it." * isinstance(text, str)
            flags = f", {pattern.flags & ~re.UNICODE}" * bool(pattern.flags & ~re.UNICODE)
            given = repr(text) if is_plain else f"re.compile({pattern.pattern!r}{flags})"
            yield Proposal(f"Hide({given})", why + more)


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _is_an_id(value: str) -> bool:
    is_a_date_or_sum = re.fullmatch(r"\d{4}-\d\d-\d\d.*|[-\d]{1,3}|-?\d*[.,:]\d+.*", value)
    looks_like_one = _has_digit(value) or "@" in value or (value.isupper() and len(value) > 4)
    return looks_like_one and " " not in value and not is_a_date_or_sum
