"""A project's tests of its cases, and of what KEEP_FROM asks. Each is made from an offline run."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from textwrap import indent
from typing import Any

from strands_team.parts.each import ITEM
from strands_testkit import Request
from strands_testkit.model.request import ToolUse, texts_of
from strands_testkit.model.steps import HANDOFF
from strands_testkit.traces.calls import ModelCall, readings

from ...engine.attempt import Attempt
from ..playing import words
from ..reading.example import Example
from .literals import Code, Made, named
from .scripts import Scripts, imports, keywords, literal, source

_HEAD = '''"""Each case as a conversation with the app, with a scripted model.

Each tool gives the result that it had in the case. `offline.baseline` fails if an agent is offered
a new tool, sees a new fact or no longer waits for a person, or if the cost grows by over 10%.
"""'''

_USED = "    assert not team.unused_steps()"
_IN_FORCE = """\
def test_the_app_holds_its_agents_to_the_rules(team):
    checked = team.calls_checked_by_the_rules({tool})
    play_{name}(team)
    assert checked"""
COVERAGE = "test_each_role_and_effect_is_in_a_case"
_COVERED = """\
def {name}():
{tested}
    untested = sorted(roles_and_effects() - set(in_a_case))
    assert not untested, f"Give {{untested}} a case, and run `strands-patterns update`.\""""
_LONGEST_QUOTE = 120


@dataclass(frozen=True)
class Case:
    name: str
    example: Example
    run: Attempt
    counts_as: Callable[[str, str, Request], bool]


def case_tests(cases: Sequence[Case], files: dict[str, str]) -> str:
    scripts = Scripts(files)
    each = [_Tests(case, scripts) for case in cases]
    parts = [part for one in each for part in one.functions()]
    calls = ((one.name, step.call) for one in each for step in one.example.steps if step.call)
    parts += [_IN_FORCE.format(name=name, tool=literal(c.tool)) for name, c in islice(calls, 1)]
    tested = indent(source(named("in_a_case = ", _in_a_case(cases))), "    ")
    parts.append(_COVERED.format(name=COVERAGE, tested=tested))
    tests = "\n\n\n".join(parts)
    return f"{_HEAD}\n\n{imports(tests)}\n\n\n{tests}\n"


def _in_a_case(cases: Sequence[Case]) -> list[str]:
    """The roles that have work in one, and the effects that one calls."""
    steps = [step for case in cases for step in case.example.steps]
    effects = {step.call.tool for step in steps if step.call} & {*cases[0].example.team.effects}
    return [*sorted({step.role for step in steps}), *sorted(effects)]


def in_no_case(cases: Sequence[Case]) -> list[str]:
    team = cases[0].example.team
    return [name for name in [*team.roles, *sorted(team.effects)] if name not in _in_a_case(cases)]


class _Tests:
    def __init__(self, case: Case, scripts: Scripts) -> None:
        self.case, self.scripts, self.name = case, scripts, scripts.name(case.name)
        self.example, self.trace, self.team = case.example, case.run.trace, case.example.team
        self._unused = [step.call for step in case.example.steps if step.call]
        calls = self.trace.calls
        links = (link for call in calls for link in call.links(since=call.previous))
        texts = [*(text for link in links for text in link.texts), *(c.text for c in self._unused)]
        plain = [reading for text in dict.fromkeys(texts) for reading in readings(text)]
        found = {fact.label: fact.found_in(plain) for fact in self.team.facts}
        self.facts = {
            label: there
            for label, its in found.items()
            if (there := [text for text in its if any(text in part for part in plain)])
        }

    def functions(self) -> Iterator[str]:
        line, play = self.scripts.line, f"    play_{self.name}(team)"
        yield "\n".join([f"def play_{self.name}(team):", *self._scripts(), *self._turns(), _USED])

        facts = {label: texts if texts[1:] else texts[0] for label, texts in self.facts.items()}
        given = [named("facts=", facts)] * bool(facts)
        checks = [line("offline.baseline(", *given), *self._effects(), *self._sightings()]
        yield "\n".join([f"def test_{self.name}(team, offline):", play, *checks])

        for label, agent, texts in self._secrets():
            seen = {text: self.trace.seen_by(text) for text in texts}
            name = self.scripts.name(f"{self.name} keeps the {label} from the {agent}")
            start, never = f"def test_{name}(team, offline):", "offline.trace.assert_never_saw("
            if (label, agent) in self.case.run.leaks:
                why = literal(f"This pattern shows it the {label}.")
                mark = f"@pytest.mark.xfail(strict=True, reason={why})"
                checks = [line(never, agent, text) for text in texts]
                yield "\n".join([mark, start, play, *checks])
            elif not any(seen.values()):
                repeats = f"    team.repeats = {source(texts)}  # Whoever sees it passes it on."
                end = f"assert {literal(agent)} not in offline.trace.seen_by("
                yield "\n".join([start, repeats, play, *(line(end, text) for text in texts)])
            # The kit looks for a text anywhere, so it would find 993 in P-9931.
            elif kept := [text for text in texts if seen[text] and agent not in seen[text]]:
                note = "    # This holds only while no colleague repeats it. A Hide rule is surer."
                yield "\n".join([start, note, play, *(line(never, agent, text) for text in kept)])

    def _scripts(self) -> Iterator[str]:
        with_items = {step.role for step in self.example.steps if step.is_item or step.lane}
        with_items |= {role.name for role in self.team.listed if role.each}
        steps: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for made in (made for made in self.trace.calls if made.reply):
            steps[made.agent, _brief(made) if made.agent in with_items else ""] += [
                self._step(made)
            ]
        for (agent, brief), own in steps.items():
            yield self.scripts.line(
                "team.script(", agent, *own, *[named("brief=", brief)] * bool(brief)
            )

    def _turns(self) -> Iterator[str]:
        run = self.case.run
        for number, turn in enumerate(self.example.turns):
            answers = [response for when, response in run.answers if when == number]
            said = [named("answers=", answers)] * bool(answers)
            yield self.scripts.line("reply = team.send(", turn.message, *said)
            reply = source(self._short(run.result["replies"][number]))
            yield "    assert reply == " + reply.replace("\n", "\n    ")

    def _step(self, made: ModelCall) -> Any:
        assert made.reply
        texts = map(self._short, texts_of(made.reply.content))
        steps = [self._call(use, made) for use in made.tool_uses] or list(texts)
        return steps[0] if len(steps) == 1 else steps

    def _call(self, use: ToolUse, made: ModelCall) -> Code | Made:
        if use.name in self.team.tools:
            # The case's own result, since the trace has what a Hide left of it.
            same = (c for c in self._unused if (c.tool, c.arguments) == (use.name, use.arguments))
            if call := next(same, None):
                self._unused.remove(call)
                return (
                    self.scripts.call(use.name, use.arguments)
                    if call.is_refused
                    else self.scripts.of(call)
                )
            return self.scripts.call(use.name, use.arguments, (use.result or "", use.ok))
        arguments = self._short(use.arguments)
        if use.name == made.request.output_tool:
            return Made("output(", keywords(arguments))
        if use.name == HANDOFF and list(arguments)[:2] == ["agent_name", "message"]:
            return Made("handoff(", list(arguments.values()))
        return self.scripts.call(use.name, arguments)

    def _short(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._short(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._short, value))
        longest = math.inf if self.team.read_by_code else _LONGEST_QUOTE  # Code may read any of it.
        return words.shortened(value, longest) if isinstance(value, str) else value

    def _effects(self) -> Iterator[str]:
        uses = (use for call in self.trace.calls for use in call.tool_uses if use.ok)
        made = [self.scripts.call(u.name, u.arguments) for u in uses if u.name in self.team.effects]
        if self.team.effects:
            yield self.scripts.line("assert team.effects() == [", *made, end="]")

    def _sightings(self) -> Iterator[str]:
        """Each agent that copies a value from earlier must have been shown it."""
        found: dict[tuple[str, str], str] = {}
        for step in (step for step in self.example.steps if step.call and step.uses):
            turn, tool = self.trace.turn(step.turn + 1), step.call and step.call.tool
            agent = next((c.agent for c in turn.calls for u in c.tool_uses if u.name == tool), "")
            for use in (use for use in step.uses if agent in turn.seen_by(use.text)):
                where = f".turn({step.turn + 1})" * bool(self.example.turns[1:])
                line = self.scripts.line(f"offline.trace{where}.assert_saw(", agent, use.text)
                found.setdefault((agent, use.text), line)
        yield from found.values()

    def _secrets(self) -> Iterator[tuple[str, str, list[str]]]:
        openings = [call for call in self.trace.calls if not call.previous]
        for label, texts in self.facts.items():
            pairs = ((c, role) for c in openings for role in self.team.keep_from.get(label, ()))
            agents = (c.agent for c, role in pairs if self.case.counts_as(role, c.agent, c.request))
            yield from ((label, agent, texts) for agent in dict.fromkeys(agents))


def _brief(made: ModelCall) -> str:
    """What tells this agent from the others of its role: the steps that it was given."""
    first = next(iter(made.request.messages[0]["content"][-1]["text"].splitlines()), "")
    return first if words.heard(first).asked or first.startswith(ITEM) else ""
