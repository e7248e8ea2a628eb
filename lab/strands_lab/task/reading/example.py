"""Analyses one case into steps and their dependencies, for the offline model and the judge.

A step has three kinds of dependency:

    order         `after`: the steps that must finish before this one starts
    copied        `uses`: values from an earlier text, which the agent must have been shown
    derived       `basis`: the work behind a value that is in no earlier text, such as a sum
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from strands_testkit.matching import LONGEST_VALUE, is_number
from strands_testkit.model.request import to_json
from strands_testkit.model.schemas import schema_of

from .items import Items
from .order import set_order
from .ordinals import ordinal
from .owners import Owned, with_owners
from .sources import Sources
from .steps import (
    Basis,
    Call,
    CopiedValue,
    ExampleTurn,
    Lane,
    Report,
    ResolvedTurn,
    Said,
    Step,
    are_parallel,
)
from .team import Team
from .values import (
    KeyPath,
    holds,
    is_prose,
    leaves,
    notable,
    numbers_in,
    text_of,
)


class Example:
    """One case: its turns, its steps, and what each step depends on."""

    def __init__(self, team: Team, resolved: Sequence[ResolvedTurn]) -> None:
        self.team, self.resolved = team, resolved
        self.turns: list[ExampleTurn] = []
        self.steps: list[Step] = []
        plain = (text for fact in team.facts for text in fact.texts if isinstance(text, str))
        self._sources = Sources(plain, resolved)
        self._items: dict[tuple[int, str], Items] = {}
        self._times: Counter[str] = Counter()
        for number, given in enumerate(resolved):
            self.turns.append(turn := ExampleTurn(number, given.message.strip(), given.reply))
            self._sources.add(given.message, None)
            for batch in with_owners(team, given):
                self._add(turn, batch)
            self._add_reply(turn)
        set_order(team, self.turns, self.results_of)
        self._mark_visits()

    def dependencies_of(self, basis: Basis) -> list[Step]:
        """Return the steps that a derived value depends on.

        In a loop, only a role's latest visit in that turn counts. For example, a reviewer needs the
        new draft, but not its own review of the previous one.
        """
        steps = self.steps[basis.since : basis.before]
        steps = [step for step in steps if basis.roles is None or step.role in basis.roles]
        steps = [step for step in steps if not are_parallel(step.lane, basis.lane)]
        loops, now = self.team.loops, self.steps[basis.before].visit if basis.role else None
        latest = {(step.turn, step.role): step.visit for step in steps if step.visit != now}
        in_loop = (s for s in self.turns[basis.turn].steps if basis.role in loops[s.role])
        is_reviewer = next((step.role for step in in_loop), basis.role) != basis.role
        return [
            step
            for step in steps
            if not loops[step.role] or step.visit >= latest.get((step.turn, step.role), 0)
            if not (is_reviewer and step.text and step.role == basis.role and step.visit != now)
        ]

    def messages_in(self, basis: Basis) -> list[ExampleTurn]:
        """Return the turns whose user messages a derived value depends on, without repeats."""
        if basis.since:
            return []
        # The reports that a role `needs` replace the latest message, but not the earlier ones.
        turns = self.turns[: basis.turn + (basis.roles is None)]
        return list({turn.message: turn for turn in turns}.values())

    def withheld_figures(self, basis: Basis) -> Step | None:
        """Return the step whose `says` omits a sum's numbers, if no other step has any."""
        steps = self.dependencies_of(basis) if basis.is_sum else []
        found = [step for step in steps if numbers_in(step.call.text if step.call else step.text)]
        is_withheld = all(step.report and not numbers_in(step.report.text) for step in found)
        return found[-1] if found and is_withheld else None

    def needs_of(self, steps: Sequence[Step]) -> tuple[list[CopiedValue], list[Basis]]:
        """Return the copied values and the bases of these steps and of their reports."""
        parts: list[Step | Report] = [*steps, *dict.fromkeys(s.report for s in steps if s.report)]
        bases = dict.fromkeys(part.basis for part in parts if part.basis)
        return [use for part in parts for use in part.uses], list(bases)

    def used_after(self, turn: int, step: int) -> Iterator[tuple[CopiedValue, str | None]]:
        """Yield each value that is needed after that step, with the role that needs it."""
        for later in self.turns[turn:]:
            for user in (user for user in later.steps if user.number > step):
                yield from ((use, user.role) for use in self.needs_of([user])[0])
            yield from ((use, None) for use in later.reply_uses)

    def bases_after(self, turn: int, step: int) -> list[Basis]:
        steps = [s for later in self.turns[turn:] for s in later.steps if s.number > step]
        return [*self.needs_of(steps)[1], *filter(None, (t.reply_basis for t in self.turns[turn:]))]

    def steps_named(self, titles: Iterable[str]) -> list[Step]:
        return [self._by_title[title] for title in titles if title in self._by_title]

    def reply_basis(self, turn: ExampleTurn, agent: str) -> Basis | None:
        """Return what this agent must have seen to write the reply.

        For a role, the reports of its `needs` replace all the work that came before those.
        """
        if not (turn.reply_basis and agent in self.team.roles):
            return turn.reply_basis
        further = self.team.upstream[agent] - {agent, *self.team.roles[agent].needs}
        roles = frozenset(self.team.roles.keys() - further)
        return replace(turn.reply_basis, roles=roles) if further else turn.reply_basis

    def reply_for(self, step: Step, basis: Basis) -> str | None:
        """Return an earlier turn's reply, if that reply can serve as the report of this call.

        The role that ends a turn reports to the user. Its reply is not enough to write prose or
        work out a sum from.
        """
        turn = self.turns[step.turn]
        is_its_own = step.call and step.turn < basis.turn and step.role == turn.steps[-1].role
        if is_its_own and not (basis.is_long or basis.is_sum):
            return turn.reply.strip() or None
        return None

    def steps_of_item(self, turn: int, role: str, item: str) -> list[Step]:
        if (turn, role) not in self._items:
            self._items[turn, role] = Items([s for s in self.turns[turn].steps if s.role == role])
        return self._items[turn, role].steps_of(item)

    @cached_property
    def values(self) -> set[str]:
        """Return every value that is copied anywhere in the case."""
        return {use.text for use, _ in self.used_after(0, -1)}

    @cached_property
    def _by_title(self) -> dict[str, Step]:
        return {step.title: step for step in self.steps}

    @cached_property
    def results_of(self) -> dict[str, set[str]]:
        """Return, for each call's key, the results that the call has anywhere in the case."""
        results: dict[str, set[str]] = {}
        for call in (step.call for step in self.steps if step.call):
            results.setdefault(call.key, set()).add(call.text)
        return results

    def _add(self, turn: ExampleTurn, batch: list[Owned]) -> None:
        reports = self._reports_in(turn, batch)
        index, start = turn.steps[-1].batch + 1 if turn.steps else 0, len(self.steps)
        for report in reports.values():
            self._read_report(report)
        others = [owned for n, owned in enumerate(batch) if n not in reports]
        new = [Step(start + n, turn.number, index, role) for n, (role, _) in enumerate(others)]
        tools = Counter((role, part.tool) for role, part in others if isinstance(part, Call))
        for step, (role, part) in zip(new, others, strict=True):
            name = part.tool if isinstance(part, Call) else f"the {role}'s part"
            self._times[name] += 1
            again = f" (the {ordinal(self._times[name])} time)" if self._times[name] > 1 else ""
            step.title = name + again
            step.lane = self._sources.lane = part.lane if part else None
            if isinstance(part, Call):
                step.call, step.is_item = part, tools[role, part.tool] > 1 and not part.lane
                self._read_call(step, part, start)
            elif part:
                step.text = part.text.strip()
                step.uses = self._needed(step, self._sources.parts(step.text, self._given(role)))
                step.basis = self._basis(step, start, step.text)
            _note_uses(step.uses, step)
        for report in reports.values():
            self._sources.add(report.text, report.steps[-1], is_written=True, report=report)
        for step in new:
            for text in (*written_in(step), step.text):
                self._sources.add(text, step, is_written=True)
            self._sources.add(step.call.text if step.call else "", step)
        turn.steps += new
        self.steps += new

    def _reports_in(self, turn: ExampleTurn, batch: list[Owned]) -> dict[int, Report]:
        """Return the `says` steps that directly follow their role's calls, by batch index."""
        reports: dict[int, Report] = {}
        parts = {n: part for n, (_, part) in enumerate(batch) if isinstance(part, Said)}
        for role, lane in dict.fromkeys((part.role, part.lane) for part in parts.values()):
            said = {n: p.text for n, p in parts.items() if (p.role, p.lane) == (role, lane)}
            calls = _unreported(turn, role, lane)
            if len(said) > 1 and len(last := [s for s in calls if s.batch == calls[-1].batch]) > 1:
                covered = [[step] for step in last] if len(last) == len(said) else []
            else:
                covered = [calls] if calls and len(said) == 1 else []
            for (n, text), steps in zip(said.items(), covered, strict=False):
                reports[n] = Report(text.strip(), steps)
                for step in steps:
                    step.report, step.is_item = reports[n], step.is_item and len(steps) == 1
        return reports

    def _read_report(self, report: Report) -> None:
        """Work out what a report depends on.

        That is the role's own calls, and also earlier work if the role has `needs` or the report
        states a new number.
        """
        last = report.steps[-1]
        self._sources.lane = last.lane
        report.uses = self._needed(last, self._sources.parts(report.text, self._given(last.role)))
        _note_uses(report.uses, last)
        if self.team.roles[last.role].needs or self._new_figures(report.text):
            start = next(s.number for s in self.turns[last.turn].steps if s.batch == last.batch)
            report.basis = self._basis(last, start, report.text)

    def _read_call(self, step: Step, call: Call, start: int) -> None:
        """Classify each argument as copied, derived, or given by the prompt or the tool."""
        spec = self.team.tools[call.tool].tool_spec
        given, schema = f"{self._given(step.role)} {to_json(spec)}", schema_of(spec)
        for path, leaf in leaves(call.arguments):
            text, field = text_of(leaf), _field_at(schema, path)
            if leaf in (None, "", [], {}) or leaf == field.get("default", field.get("const")):
                continue
            # An enum value is chosen and not copied, unless the user or a result stated it.
            is_choice = not text or ("enum" in field and not self._sources.states(text))
            whole = None if is_choice else self._sources.whole(text, path)
            if whole and self._needed(step, [whole]):
                is_setting = holds(given, text) and not whole.is_written and "enum" not in field
                step.uses += [] if is_setting else [whole]
            elif is_choice or not (holds(given, text) and list(notable(f"a {text}")) == [text]):
                step.derived.append(path)
                if isinstance(leaf, str) and not text.isalnum():
                    step.uses += self._needed(step, self._sources.parts(text, given, path))
        if step.derived:
            step.basis = self._basis(step, start, max(written_in(step), key=len, default=""))
            is_sum = call.tool in self.team.effects and any(map(is_number, written_in(step)))
            step.basis = replace(step.basis, is_sum=is_sum)

    def _add_reply(self, turn: ExampleTurn) -> None:
        """Work out what the reply depends on.

        A new number depends on the whole case so far, and prose on the work of its own turn.
        """
        reply, end, self._sources.lane = turn.reply.strip(), len(self.steps), None
        whole = self._sources.whole(reply, name="reply") if is_prose(reply) else None
        if whole and whole.is_written:
            turn.reply_uses = [whole]
        else:
            turn.reply_uses = list(self._sources.parts(reply, ""))
            turn.reply_figures = self._new_figures(reply)
            if turn.reply_figures or is_prose(reply):
                since = 0 if turn.reply_figures or not turn.steps else turn.steps[0].number
                turn.reply_basis = Basis(None, turn.number, end, since=since)
        _note_uses(turn.reply_uses, None)

    def _new_figures(self, text: str) -> list[str]:
        """Return the numbers in a text that appear nowhere earlier.

        In prose, numbers of one or two digits are ignored, as they are more likely counts or list
        positions than sums.
        """
        figures = (n for n in numbers_in(text) if len(n) > 2 or not is_prose(text))
        known = " ".join([self.team.instructions, *(role.prompt for role in self.team.listed)])
        return [n for n in figures if not holds(known, n) and not self._sources.whole(n)]

    def _needed(self, step: Step, uses: Iterable[CopiedValue]) -> list[CopiedValue]:
        """Drop the values that the agent never saw in the real run, and so must have derived."""
        if not (recorded := self.team.recorded.get(step.role)):
            return list(uses)

        def was_its_own(source: Step) -> bool:
            is_own = source.role == step.role or (
                source.call and source.call.tool in recorded.called
            )
            is_this_visit = source.call and source.turn == step.turn
            is_this_visit = is_this_visit and source.report in (None, step.report)
            return bool(is_own and (is_this_visit or not recorded.starts_afresh))

        return [
            use
            for use in uses
            if use.is_from_user
            or any(map(was_its_own, use.sources))
            or any(holds(text, use.text) for text in recorded.told)
        ]

    def _given(self, role: str) -> str:
        return self.team.roles[role].prompt

    def _basis(self, step: Step, before: int, text: str) -> Basis:
        needs = self.team.roles[step.role].needs
        basis = Basis(
            step.role, step.turn, before, is_long=len(text) > LONGEST_VALUE, lane=step.lane
        )
        return replace(basis, roles=frozenset([step.role, *needs])) if needs else basis

    def _mark_visits(self) -> None:
        visits: dict[tuple[int, int, str], int] = {}
        for step in self.steps:
            here, before = ((step.turn, b, step.role) for b in (step.batch, step.batch - 1))
            step.visit = visits.setdefault(here, visits.get(before, step.number))
        readers: dict[str | None, tuple[int, int]] = {}
        for step in self.steps:
            for basis in self.needs_of([step])[1]:
                readers |= dict.fromkeys(basis.roles or [None], (basis.before, step.visit))
        for step in self.steps:
            last = (readers.get(role, (0, 0)) for role in (step.role, None))
            step.is_read = any(step.number < end and visit != step.visit for end, visit in last)


def written_in(step: Step) -> list[str]:
    """Return the text of a call's derived arguments."""
    found = leaves(step.call.arguments) if step.call else ()
    return [text_of(leaf) for path, leaf in found if path in step.derived and text_of(leaf)]


def _unreported(turn: ExampleTurn, role: str, lane: Lane) -> list[Step]:
    """Return the role's most recent run of calls that no report covers yet."""
    calls: list[Step] = []
    batch = turn.steps[-1].batch if turn.steps else 0
    own = (s for s in reversed(turn.steps) if s.role == role and not are_parallel(s.lane, lane))
    for step in own:
        if not step.call or step.report or step.batch < batch - bool(calls):
            break
        calls.append(step)
        batch = step.batch
    return calls[::-1]


def _note_uses(uses: Sequence[CopiedValue], user: Step | None) -> None:
    for use in uses:
        for source in use.sources:
            source.gives.append((use, user))


def _field_at(schema: Any, path: KeyPath) -> Any:
    field = schema
    for key in path:
        inner = field.get("items") if isinstance(key, int) else field.get("properties", {}).get(key)
        field = inner if isinstance(inner, dict) else {}
        field = schema.get("$defs", {}).get(str(field.get("$ref")).rpartition("/")[2], {}) | field
    return field
