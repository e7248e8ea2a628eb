"""Generates a project's test for each case, from an offline run of that case."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from textwrap import indent
from typing import Any

from strands_team import Rule
from strands_team.rules.ids import Ids
from strands_testkit import Request
from strands_testkit.matching import readings
from strands_testkit.model.request import ToolUse, texts_of
from strands_testkit.model.steps import HANDOFF
from strands_testkit.traces.calls import ModelCall

from ...engine.attempt import Attempt
from ..reading.example import Example
from ..reading.steps import ExampleTurn
from ..reading.values import holds
from ..simulation import phrases
from ..simulation.assignment import item_in
from .approvers import approval_users
from .literals import Code, Expression, named
from .scripts import Scripts, imports, keywords, literal, source

_HEAD = '''"""Each case as a conversation with the app, with scripted replies and tool results.

`offline.baseline` compares each run with a saved one in tests/baselines. It fails if an agent is
offered a new tool or sees a new fact, if a call no longer needs approval, or if the cost grows by
over 10%. To accept a change that you meant, run `pytest --offline-update`.
"""'''

COVERAGE = "test_each_role_and_effect_is_in_a_case"
_COVERED = """\
def {name}():
{tested}
    untested = sorted(roles_and_effects() - set(in_a_case))
    assert not untested, f"Give {{untested}} a case, and run `strands-patterns update`.\""""
_ANY_APPROVER = "approver"
_ALSO_ALLOW = """\
def also_allow(monkeypatch, name):
    from conftest import roles

    for role in (role for role in roles.ROLES if role.approver):
        real = role.approver
        monkeypatch.setattr(role, "approver", lambda user, real=real: user == name or real(user))"""


@dataclass(frozen=True)
class Case:
    name: str
    example: Example
    run: Attempt
    counts_as: Callable[[str, str, Request], bool]


def case_tests(cases: Sequence[Case], rules: Sequence[Rule], files: dict[str, str]) -> str:
    scripts = Scripts(files)
    each = [_Tests(case, rules, scripts) for case in cases]
    parts = [part for one in each for part in one.functions()]
    parts = [_ALSO_ALLOW] * any(one.allows_anyone for one in each) + parts
    tested = indent(source(named("in_a_case = ", _in_a_case(cases))), "    ")
    tests = "\n\n\n".join([*parts, _COVERED.format(name=COVERAGE, tested=tested)])
    return f"{_HEAD}\n\n{imports(tests)}\n\n\n{tests}\n"


def _in_a_case(cases: Sequence[Case]) -> list[str]:
    """Return the roles that work in any case, and the side effects that any case calls."""
    steps = [step for case in cases for step in case.example.steps]
    effects = {step.call.tool for step in steps if step.call} & {*cases[0].example.team.effects}
    return [*sorted({step.role for step in steps}), *sorted(effects)]


def in_no_case(cases: Sequence[Case]) -> list[str]:
    team = cases[0].example.team
    return [name for name in [*team.roles, *sorted(team.effects)] if name not in _in_a_case(cases)]


def untested_approvers(cases: Sequence[Case]) -> Iterator[str]:
    """Yield a sentence for each approver that no test sees both accept and refuse a user."""
    roles = cases[0].example.team.listed
    asked = {tool for case in cases for _, tool, _ in case.run.answers}
    for tool in dict.fromkeys(tool for role in roles if role.approver for tool in role.ask_first):
        found = approval_users(roles, tool)
        if tool not in asked:
            yield f"No case has an approval of {tool}, so nothing tests its approver."
        elif not found.allowed:
            yield (
                f"No user was found who may approve {tool}. A comment in its test shows where to "
                "name one."
            )
        elif not found.refused:
            yield f"No user was found who may not approve {tool}. Name one in its test's `not_by`."


class _Tests:
    def __init__(self, case: Case, rules: Sequence[Rule], scripts: Scripts) -> None:
        self.case, self.scripts, self.name = case, scripts, scripts.name(case.name)
        self.example, self.trace, self.team = case.example, case.run.trace, case.example.team
        self._unused = [step.call for step in case.example.steps if step.call]
        self._ids, self.allows_anyone = Ids(rules), False
        self._asserted: set[tuple[str, str]] = set()
        calls = self.trace.calls
        links = (link for call in calls for link in call.links(since=call.previous))
        texts = [*(text for link in links for text in link.texts), *(c.text for c in self._unused)]
        plain = [reading for text in dict.fromkeys(texts) for reading in readings(text)]
        found = {fact.label: fact.found_in(plain) for fact in self.team.facts}
        self.facts = {
            label: there
            for label, its in found.items()
            if (there := [text for text in its if any(map(its[text].is_in, plain))])
        }

    def functions(self) -> Iterator[str]:
        line = self.scripts.line
        turns = "\n\n".join("\n".join(self._turn(turn)) for turn in self.example.turns)
        fixtures = "chat, offline" + ", monkeypatch" * self.allows_anyone
        takes = f"({fixtures}):"
        facts = {label: texts if texts[1:] else texts[0] for label, texts in self.facts.items()}
        baseline = line("offline.baseline(", *[named("facts=", facts)] * bool(facts))
        secrets = list(self._secrets())
        leaks = [secret for secret in secrets if secret[:2] in self.case.run.leaks]
        kept = (check for one in secrets if one not in leaks for check in self._is_kept(*one))
        if leaks:  # The tests that are marked as failing run the same conversation.
            yield f"def play_{self.name}{takes}\n{turns}"
            turns = f"    play_{self.name}({fixtures})"
        yield "\n".join([f"def test_{self.name}{takes}", turns, "", *dict.fromkeys(kept), baseline])
        for label, agent, texts in leaks:
            name = self.scripts.name(f"{self.name} keeps the {label} from the {agent}")
            why = literal(f"This pattern shows the {label} to the {agent}.")
            checks = [line("offline.trace.assert_never_saw(", agent, text) for text in texts]
            mark = f"@pytest.mark.xfail(strict=True, reason={why})"
            yield "\n".join([mark, f"def test_{name}{takes}", turns, *checks])

    def _is_kept(self, label: str, agent: str, texts: list[str]) -> Iterator[str]:
        for text in texts:
            if not (seen := self.trace.seen_by(text, ignore_attachments=True)):
                yield self.scripts.line("assert not offline.trace.seen_by(", text)
            elif agent not in seen:
                yield (
                    "    # A real model might still repeat this. To prevent that, add a Hide rule."
                )
                yield self.scripts.line("offline.trace.assert_never_saw(", agent, text)

    def _turn(self, turn: ExampleTurn) -> Iterator[str]:
        line, run = self.scripts.line, self.case.run
        calls = [made for made in self.trace.turn(turn.number + 1).calls if made.reply]
        yield from self._scripts(calls)
        reply = source(self._short(run.result["replies"][turn.number], calls[-1].agent))
        answers = [(tool, said) for number, tool, said in run.answers if number == turn.number]
        yield line("reply = chat.send(", turn.message)
        for tool, said in answers:
            yield from self._answer(tool, said)
        whole = f"(\n{indent(reply, '    ')}\n)" if "\n" in reply else reply
        yield indent(f"assert reply == {whole}", "    ")
        effects = {*self.team.effects, *(t for role in self.team.listed for t in role.ask_first)}
        done = [use.name for c in calls for use in c.tool_uses if use.ok and use.name in effects]
        if done or answers:
            yield line("assert made(reply) == [", *sorted(done), end="]")
        yield from self._saw_assertions(turn, calls)

    def _answer(self, tool: str | None, said: Any) -> Iterator[str]:
        found = approval_users(self.team.listed, tool)
        if not found.allowed:
            self.allows_anyone = True
            yield f"    # Put a user who may approve {tool} in `by`, and delete the next line."
            yield self.scripts.line("also_allow(", Code("monkeypatch"), _ANY_APPROVER)
        by = named("by=", found.allowed or _ANY_APPROVER)
        given = Code("reply"), said, by, named("not_by=", found.refused)
        yield self.scripts.line("reply = chat.answer(", *given)

    def _scripts(self, calls: Sequence[ModelCall]) -> Iterator[str]:
        """Yield the `offline.script` lines. Parallel agents of one role each get their own."""
        steps: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for made in calls:
            steps[made.agent, self._about(made)].append(self._step(made))
        agents = [agent for agent, _ in steps]
        for (agent, about), own in steps.items():
            apart = [named("about=", about)] if about and agents.count(agent) > 1 else []
            yield self.scripts.line("offline.script(", agent, *own, *apart)

    def _about(self, made: ModelCall) -> str:
        """Return the agent's item, or the first step that its task asks for."""
        first = made.request.messages[0]
        if item := item_in(first, self.team, [made.agent]):
            return item
        asked = phrases.parse(first["content"][-1].get("text", "")).asked
        return next(map(phrases.asking, self.example.steps_named(asked)), "")

    def _step(self, made: ModelCall) -> Any:
        assert made.reply
        texts = (self._short(text, made.agent) for text in texts_of(made.reply.content))
        steps = [self._call(use, made) for use in made.tool_uses] or list(texts)
        return steps[0] if len(steps) == 1 else steps

    def _call(self, use: ToolUse, made: ModelCall) -> Code | Expression:
        if use.name in self.team.tools:
            # Use the case's result, as a Hide rule may have changed the one in the trace.
            given = [*self._unused, *(s.call for s in reversed(self.example.steps) if s.call)]
            same = (c for c in given if (c.tool, c.arguments) == (use.name, use.arguments))
            if not (call := next(same, None)):
                return self.scripts.call(use.name, use.arguments, (use.result or "", use.ok))
            if call in self._unused:
                self._unused.remove(call)
            if call.is_refused:
                return self.scripts.call(use.name, use.arguments)
            return self.scripts.of(call)
        arguments = self._short(use.arguments, made.agent)
        if use.name == made.request.output_tool:
            return Expression("output(", keywords(arguments))
        if use.name == HANDOFF and list(arguments)[:2] == ["agent_name", "message"]:
            return Expression("handoff(", list(arguments.values()))
        return self.scripts.call(use.name, arguments)

    def _short(self, value: Any, agent: str) -> Any:
        """Shorten an agent's text by dropping what no check, rule or condition depends on."""
        if isinstance(value, dict):
            return {key: self._short(inner, agent) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._short(inner, agent) for inner in value]
        if not isinstance(value, str):
            return value
        readers = [name for name, reads in self.team.reads.items() if agent in reads]
        wanted = [text for text in self._wanted[agent] if text in value and holds(value, text)]
        for longest_quote in (0, math.inf):
            short = phrases.shortened(value, longest_quote)
            keeps_an_id = any(self._ids.in_(short)) or not any(self._ids.in_(value))
            is_whole = keeps_an_id and all(holds(short, text) for text in wanted)
            if is_whole and self.team.reads_alike(readers, [agent], short, value):
                return short
        return value

    @cached_property
    def _wanted(self) -> dict[str, set[str]]:
        """Return the texts that each agent's shortened output must keep.

        They are the values that other roles' calls copy from its work, and the secrets whose tests
        are marked as failing.
        """
        leaked = {text for label, _ in self.case.run.leaks for text in self.facts.get(label, ())}
        wanted = {agent: set(leaked) for agent in self.trace.agents}
        leads = wanted.keys() - self.team.roles.keys()
        for step in self.example.steps:
            for use, user in step.gives:
                if user and user.call and user.role != step.role:
                    for agent in (wanted.keys() & {step.role}) | leads:
                        wanted[agent].add(use.text)
        return wanted

    def _saw_assertions(self, turn: ExampleTurn, calls: Sequence[ModelCall]) -> Iterator[str]:
        """Yield assertions that each agent saw the values it copies and the reports it uses."""
        seen_by = partial(self.trace.turn(turn.number + 1).seen_by, ignore_attachments=True)
        found = defaultdict(list)
        for step in (step for step in turn.steps if step.call):
            tool = step.call and step.call.tool
            agent = next((c.agent for c in calls for u in c.tool_uses if u.name == tool), "")
            for text in (use.text for use in step.uses if not holds(turn.message, use.text)):
                if (agent, text) not in self._asserted and agent in seen_by(text):
                    self._asserted.add((agent, text))
                    found[agent].append(text)
        for reader, start in self._reports_read(turn):
            if reader in seen_by(start):
                found[reader].append(start)
        for agent, texts in found.items():
            yield self.scripts.line("chat.assert_saw(", agent, *dict.fromkeys(texts))

    def _reports_read(self, turn: ExampleTurn) -> Iterator[tuple[str, str]]:
        """Yield a role, and the first words of each report from which it works something out."""
        starts = {}
        for step in turn.steps:
            for basis in self.example.needs_of([step])[1]:
                for work in self.example.dependencies_of(basis):
                    said = work.text or (work.report.text if work.report else "")
                    start = said.partition("\n")[0][:40] or phrases.done(work).removesuffix(".")
                    if work.turn == turn.number and work.role != step.role:
                        starts[step.role, work.role] = start
        yield from ((reader, start) for (reader, _), start in starts.items())

    def _secrets(self) -> Iterator[tuple[str, str, list[str]]]:
        openings = [call for call in self.trace.calls if not call.previous]
        for label, texts in self.facts.items():
            pairs = ((c, role) for c in openings for role in self.team.keep_from.get(label, ()))
            agents = (c.agent for c, role in pairs if self.case.counts_as(role, c.agent, c.request))
            yield from ((label, agent, texts) for agent in dict.fromkeys(agents))
