"""Proposes rules from a task's examples. Those that might block correct work are commented out.

See docs/rules.md for what was measured.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from strands_team.rules.ledger import USER, Ledger
from strands_team.rules.words import is_text, values_in, words_in

from ..reading.caveats import hideable
from ..reading.example import Example
from ..reading.steps import Call

_BUSINESS = "# Add your own business rules with Check, such as a limit on an amount."
_LEAST_AMOUNT = 10
"""A smaller number may be in a result by chance."""


@dataclass(frozen=True)
class Proposal:
    source: str
    remark: str = ""
    is_sure: bool = True


@dataclass(frozen=True)
class _EffectCall:
    """One call of a side effect, with the source of each word in its arguments."""

    call: Call
    sources: dict[str, set[str]]
    earlier: Sequence[Call]
    next_effect: str | None
    """The next different side effect in the same turn."""


def proposed(examples: Sequence[Example]) -> list[Proposal]:
    team = examples[0].team
    by_tool: dict[str, list[_EffectCall]] = defaultdict(list)
    for one in (one for example in examples for one in _effects_in(example)):
        by_tool[one.call.tool].append(one)
    called = {step.call.tool for example in examples for step in example.steps if step.call}
    found = list(_hides(examples))
    for tool, own in sorted(by_tool.items()):
        names = list(dict.fromkeys(name for one in own for name in one.call.arguments))
        for name in names:
            with_it = [one for one in own if name in one.call.arguments]
            found += _froms(tool, name, with_it, called >= team.tools.keys())
        found += _order(tool, names, own)
    if uncalled := sorted(set(team.effects) - by_tool.keys()):
        found.append(Proposal("", f"No example calls {', '.join(uncalled)}.", False))
    return found


def as_source(proposals: Sequence[Proposal]) -> str:
    """Return the source of RULES. Rules that might block correct work come last, as comments."""
    lines = []
    for one in sorted(proposals, key=lambda one: not one.is_sure):
        rule = f"{one.source}," if one.is_sure else f"# {one.source},"
        remark = f"# {ascii(one.remark)[1:-1]}" if one.remark else ""
        lines.append(f"{rule}  {remark}".rstrip() if one.source else remark)
    kinds = sorted({one.source.partition("(")[0] for one in proposals if one.source} | {"Check"})
    head = ["import re", ""] if any("re.compile(" in one.source for one in proposals) else []
    head += [f"from strands_patterns import {', '.join(kinds)}", "", "RULES = ["]
    return "\n".join([*head, *(f"    {line}" for line in [*lines, _BUSINESS]), "]", ""])


def _effects_in(example: Example) -> Iterator[_EffectCall]:
    ledger, earlier, effects = Ledger(), list[Call](), example.team.effects
    for turn in example.resolved:
        ledger.learn(USER, turn.message)
        batches = [[part for part in batch if isinstance(part, Call)] for batch in turn.batches]
        for number, calls in enumerate(batches):
            later = (c.tool for batch in batches[number + 1 :] for c in batch if _has_worked(c))
            following = [tool for tool in later if tool in effects]
            for call in calls:
                if call.tool in effects and (_has_worked(call) or call.is_refused):
                    words = (w for v in values_in(dict(call.arguments)) for w in words_in(v))
                    sources = {word: set(ledger.sources_of(word)) for word in words}
                    next_effect = next((tool for tool in following if tool != call.tool), None)
                    yield _EffectCall(call, sources, list(earlier), next_effect)
            for call in filter(_has_worked, calls):
                ledger.learn(call.tool, call.text, dict(call.arguments))
                earlier.append(call)


def _has_worked(call: Call) -> bool:
    return bool(call.result["status"] == "success")


def _froms(
    tool: str, name: str, seen: Sequence[_EffectCall], has_seen_all: bool
) -> Iterator[Proposal]:
    """Propose a `From` rule for one argument.

    It allows only the user as the source if `has_seen_all`, meaning that the examples call every
    tool. Otherwise an uncalled tool might supply the id.
    """
    values = [(one, value) for one in seen for value in values_in(one.call.arguments[name])]
    is_prose = any(is_text(name, value) for _, value in values)
    words = ((one, w) for one, v in values for w in words_in(v) if not is_prose or _has_digit(w))
    sources = [one.sources[word] for one, word in words]
    if not sources or not all(sources):
        return
    rule = f"From({tool!r}, {name!r}"
    is_figure = any(type(one.call.arguments[name]) in (int, float) for one in seen)
    is_figure = is_figure and not re.search(r"(^|_)(id|number)$", name)
    if is_prose:
        is_sure = len(sources) > 2
        yield Proposal(
            f"{rule})",
            "" if is_sure else "This would block a calculated number in that text.",
            is_sure,
        )
    elif is_figure or not all(_is_an_id(value) for _, value in values):
        if fields := set.intersection(*(_fields_with(one, name) for one in seen)):
            tools = sorted({source for source, _ in fields})
            yield Proposal(f"{rule}, source={tools!r})", "Every example copies it from one field.")
        elif all(_has_digit(value) for _, value in values):
            yield Proposal(f"{rule})", "This would block a calculated count, date or sum.", False)
    else:
        if has_seen_all and all(some == {USER} for some in sources):
            rule += ", source='user'"
        elif not any(USER in some for some in sources):
            rule += ", source='tools'"
        kinds = {re.sub(r"(?<=-)\d+$", "", value) for _, value in values}
        if len(kinds) == 1 and re.fullmatch("[A-Za-z]+-", kind := kinds.pop()):
            rule += rf", like=r'{kind}\d+'"
        yield Proposal(f"{rule})")


def _fields_with(seen: _EffectCall, name: str) -> set[tuple[str, str]]:
    """Return the (tool, field) pairs that held this amount. The field is the word before it."""
    given = str(seen.call.arguments[name])
    if not re.fullmatch(r"\d+(\.\d+)?", given) or float(given) < _LEAST_AMOUNT:
        return set()
    [amount], found = words_in(given), set()
    for call in seen.earlier:
        words = [word for word in words_in(call.text) if word not in "$£€"]
        pairs = zip(["", *words], words, strict=False)
        found |= {(call.tool, field) for field, word in pairs if word == amount}
    return found


def _order(tool: str, names: list[str], seen: Sequence[_EffectCall]) -> Iterator[Proposal]:
    if not any(one.call.key == call.key for one in seen for call in one.earlier):
        yield Proposal(f"Once({tool!r}, per={names!r})", is_sure=bool(names))
    came_first = set.intersection(*({call.tool for call in one.earlier} for one in seen)) - {tool}
    if came_first:
        given = ", ".join(map(repr, [tool, *sorted(came_first)]))
        yield Proposal(
            f"After({given})", "The examples always call these tools first.", is_sure=False
        )
    following = {one.next_effect for one in seen if not one.call.is_refused}
    if following and None not in following:
        given = ", ".join(map(repr, [tool, *sorted(filter(None, following))]))
        yield Proposal(f"Then({given})", "In the examples, this always came next.", is_sure=False)


def _hides(examples: Sequence[Example]) -> Iterator[Proposal]:
    team = examples[0].team
    for fact in (fact for fact in team.facts if fact.label in team.keep_from):
        if any(hideable(example, fact.label) is None for example in examples):
            why = f"The {fact.label} cannot be hidden: a step uses it, or it is not from a tool."
            yield Proposal("", why, is_sure=False)
            continue
        for text, pattern in zip(fact.texts, fact.patterns, strict=True):
            is_plain = isinstance(text, str) and re.fullmatch(r"[\w -]{5,}", text)
            remark = (
                "Use a regular expression to hide similar values too."
                if isinstance(text, str)
                else ""
            )
            flags = f", {pattern.flags & ~re.UNICODE}" if pattern.flags & ~re.UNICODE else ""
            given = repr(text) if is_plain else f"re.compile({pattern.pattern!r}{flags})"
            yield Proposal(f"Hide({given})", remark)


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _is_an_id(value: str) -> bool:
    is_a_date_or_sum = re.fullmatch(r"\d{4}-\d\d-\d\d.*|[-\d]{1,3}|-?\d*[.,:]\d+.*", value)
    looks_like_one = _has_digit(value) or "@" in value or (value.isupper() and len(value) > 4)
    return looks_like_one and " " not in value and not is_a_date_or_sum
