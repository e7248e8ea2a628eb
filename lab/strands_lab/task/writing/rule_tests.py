"""Generates a project's test for each rule, by altering a case's call until that rule blocks it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from strands_team.rules import After, Attempt, Check, From, Guard, Hide, Objection, Once, Rule, Then
from strands_testkit.faults.kinds import alter_number

from ..reading.example import Example
from ..reading.steps import Call
from .literals import Code
from .scripts import Scripts, imports, literal
from .templating import rendered

_MOST_CALLS = 5


@dataclass(frozen=True)
class _Violation:
    message: str
    calls: list[Call]
    evidence: str


def rule_tests(
    rules: Sequence[Rule], examples: Sequence[Example], files: dict[str, str]
) -> tuple[str, list[str]]:
    """Return the test file, and the names of the tests for which no violation could be built."""
    scripts, functions, untested = Scripts(files), [], []
    for rule in rules:
        name = scripts.name(_claim(rule))
        start = f"def test_{name}(offline):"
        violations = (b for example in examples for b in _violations(rule, rules, example))
        violation = next(violations, None)
        if violation and isinstance(rule, Then):
            made = scripts.line("said = refusal(", *_given(violation, scripts))
            functions.append(
                "\n".join([start, made, f"    assert {literal(violation.evidence)} in said"])
            )
        elif violation:
            operator = "not in" if isinstance(rule, Hide) else "in"
            check = f"    assert {literal(violation.evidence)} {operator} result"
            made = scripts.line("result = last_result(", *_given(violation, scripts))
            functions.append("\n".join([start, made, check]))
        else:
            untested.append(name)
            mark = '@pytest.mark.skip(reason="Write a call that this rule must stop.")'
            functions.append("\n".join([mark, start, "    raise NotImplementedError"]))
    tests = "\n\n\n".join(functions)
    return rendered("test_rules.py", imports=imports(tests), tests=tests), untested


def _given(violation: _Violation, scripts: Scripts) -> list[Any]:
    return [Code("offline"), violation.message, *map(scripts.of, violation.calls)]


def _claim(rule: Rule) -> str:
    if isinstance(rule, From):
        return f"{rule.tool} takes no made up {' or '.join(rule.arguments)}"
    if isinstance(rule, After):
        return f"{rule.tool} waits for {' and '.join(rule.tools)}"
    if isinstance(rule, Once):
        return f"{rule.tool} runs once" + f" per {' and '.join(rule.per)}" * bool(rule.per)
    if isinstance(rule, Then):
        return f"{' or '.join(rule.one_of)} follows {rule.tool}"
    if isinstance(rule, Check):
        return f"{rule.tool} is checked {rule.why}"
    return "a secret is hidden" if isinstance(rule, Hide) else f"{rule.tool} is guarded"


def _violations(rule: Rule, rules: Sequence[Rule], example: Example) -> Iterator[_Violation]:
    calls = [
        (step.turn, step.call) for step in example.steps if step.call and not step.call.is_refused
    ]
    is_about = [
        (isinstance(rule, Hide) and rule.from_(c.text) != c.text) or c.tool == rule.tool
        for _, c in calls
    ]
    for index in [index for index, fits in enumerate(is_about) if fits][:_MOST_CALLS]:
        (turn, call), earlier = calls[index], [call for _, call in calls[:index]]
        messages = [resolved.message for resolved in example.resolved[: turn + 1]]
        for tried in _tries(rule, call, earlier, messages):
            if _evidence(rule, rules, messages, tried):
                yield _shortest(rule, rules, messages, tried)


def _tries(rule: Rule, call: Call, earlier: list[Call], said: list[str]) -> Iterator[list[Call]]:
    if isinstance(rule, Hide | Once | Then):
        yield [*earlier, call, *[call] * isinstance(rule, Once)]
        return
    for missing in reversed(rule.wants()) if isinstance(rule, After) else ():
        yield [*(other for other in earlier if other.tool != missing), call]
    known = re.findall(r"\w[\w.-]*\w", " ".join([*said, *(c.text[:500] for c in earlier[-5:])]))
    for name, value in call.arguments.items():
        for other in _wrong_values(value, list(dict.fromkeys(known))[:60]):
            yield [*earlier, replace(call, arguments={**call.arguments, name: other})]
    yield [call]


def _wrong_values(value: Any, known: list[str]) -> Iterator[Any]:
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (value + 1, value * 10, value * 1000, value * 10**6, 0, -value)
        yield from (int(word) for word in known if word.isdecimal())
    elif isinstance(value, str):
        yield from (alter_number(value), f"{value} 987654", "unknown", *known, "", "word " * 500)
    elif isinstance(value, list):
        yield from (
            [other, *value[1:]] for first in value[:1] for other in _wrong_values(first, known)
        )
    elif isinstance(value, dict):
        yield from (
            value | {k: other} for k, v in value.items() for other in _wrong_values(v, known)
        )


def _evidence(
    rule: Rule, rules: Sequence[Rule], messages: list[str], calls: list[Call]
) -> str | None:
    """Return text that proves this rule, and no other, stopped the last call, or else None."""
    guard = Guard(rules)
    *allowed, last = _objections(guard, messages, calls)
    # A rule that crashes also blocks the call, but that would not test the rule's logic.
    if any(allowed) or (last and last.is_in_doubt):
        return None
    if isinstance(rule, Then):
        return str(rule) if rule.is_owed(guard.ledger) and not last else None
    if isinstance(rule, Hide):
        matches = (match[0] for p in rule.patterns for match in p.finditer(calls[-1].text))
        return None if last else next(filter(None, matches), None)
    others = Guard([other for other in rules if other is not rule])
    return last.why if last and last != _objections(others, messages, calls)[-1] else None


def _objections(guard: Guard, messages: list[str], calls: list[Call]) -> list[Objection | None]:
    found = []
    guard.ledger.note(said="\n".join(messages))
    for call in calls:
        found.append(guard.objection(Attempt(call.tool, dict(call.arguments))))
        text = call.text
        for hide in (rule for rule in guard.rules if isinstance(rule, Hide)):
            text = hide.from_(text)
        made = {} if call.result["status"] == "error" else {"result": text, "is_an_agents": False}
        guard.ledger.note(began="call", tool=call.tool, arguments=dict(call.arguments))
        guard.ledger.note(ended="call", **made)
    return found


def _shortest(
    rule: Rule, rules: Sequence[Rule], messages: list[str], calls: list[Call]
) -> _Violation:
    """Drop the calls and messages that the test does not need, but keep the tools a rule names."""
    wanted = {tool for other in rules if other.tool == calls[-1].tool for tool in other.wants()}
    for index in reversed(range(len(calls) - 1)):
        fewer = [*calls[:index], *calls[index + 1 :]]
        is_needed = calls[index].tool in wanted or (isinstance(rule, Check) and index < _MOST_CALLS)
        if not is_needed and _evidence(rule, rules, messages, fewer):
            calls = fewer
    for index in reversed(range(len(messages) - 1)):
        if _evidence(rule, rules, shorter := [*messages[:index], *messages[index + 1 :]], calls):
            messages = shorter
    return _Violation("\n".join(messages), calls, _evidence(rule, rules, messages, calls) or "")
