"""Writes an offline agent's report of its own work. `--hand-over` decides how much it holds."""

import json
from collections.abc import Iterator
from contextlib import suppress

from strands_testkit.matching import LONGEST_VALUE
from strands_testkit.model.request import Json

from ..reading.example import written_in
from ..reading.facts import without
from ..reading.steps import CopiedValue, Step
from ..reading.values import holds
from . import phrases
from .assignment import AgentKind
from .context import AgentContext
from .offered_tools import is_a, is_free_text
from .progress import Progress


class Reporter:
    def __init__(self, progress: Progress, context: AgentContext, hand_over: str) -> None:
        self.progress, self.context, self.hand_over = progress, context, hand_over
        self.example, self.team = progress.example, progress.example.team
        self.taking: list[Step] = []
        """The steps with no tool call that the agent takes in the current reply."""
        self.is_cut_short = False
        """Whether the agent stopped early, so that it cannot give the example's report."""

    @property
    def steps(self) -> list[Step]:
        return sorted([*self.progress.taken, *self.taking], key=lambda step: step.number)

    @property
    def is_all_said(self) -> bool:
        """Return whether the example's `says` steps supply the whole report."""
        return bool(self.steps) and all(step.text or step.report for step in self.steps)

    def report(self) -> str:
        said = [*self._said(), *dict.fromkeys(self._recalled())]
        if self.is_all_said:
            return "\n".join(said)
        plain = [step for step in self.steps if not (step.text or step.report)]
        details = phrases.details((use.name, value) for use, value in self._values().items())
        lines = [*map(phrases.done, plain), *details]
        if self.hand_over != "needed" or self._is_read_by_code:
            room = (phrases.LONGEST_REPORT - len("".join(lines))) // max(len(plain), 1)
            lines = [*details, *(phrases.done(step, self.summary_of(step, room)) for step in plain)]
        lines += self._forwarded()
        lines = phrases.padded(lines) if plain and self.hand_over != "needed" else lines
        return "\n".join([*said, *lines])

    def around(self, reply: str) -> str:
        """Return the example's reply, plus what a later turn or a `when` needs from it."""
        if self.steps and (
            self.hand_over == "everything" or self._is_wanted_later or self._would_mislead(reply)
        ):
            report = self.report()
            if reply in report:
                return report
            whole = f"{reply}\n{report}"
            return f"{report}\n{reply}" if self._would_mislead(whole) else whole
        work = [self.context.filled(s.text, s.uses) for s in self.taking if s.text.strip() != reply]
        said = "\n".join([*filter(None, work), reply])
        values = self._values(is_reported=False) | self._passed_on_for_later()
        unsaid = [(u.name, v) for u, v in values.items() if not (u.is_from_user or holds(said, v))]
        return "\n".join([said, *phrases.details(unsaid)])

    @property
    def _is_wanted_later(self) -> bool:
        """Return whether a later turn derives something from one of this agent's results."""
        turn = self.progress.turn
        calls = {s for s in self.steps if s.call and (s.report or self.hand_over != "needed")}
        return any(
            step in calls and not self.example.reply_for(step, basis)
            for basis in (self.example.bases_after(turn.number + 1, -1) if turn else ())
            for step in self.example.dependencies_of(basis)
        )

    def _would_mislead(self, reply: str) -> bool:
        """Return whether a `when` or an `each` would treat the reply unlike the report."""
        turn, own = self.progress.turn, self.progress.roles
        if not turn or self.progress.assignment.kind is not AgentKind.NODE:
            return False
        running = self.progress.script.routes.running(turn)
        readers = [name for name in running if own.intersection(self.team.reads[name])]
        return bool(readers) and not self.team.reads_alike(readers, own, reply, self.report())

    def _passed_on_for_later(self) -> dict[CopiedValue, str]:
        """Return the values in the agent's `says` that a later turn can get from no other role."""
        turn, own, said = self.progress.turn, self.progress.roles, "\n".join(self._said())
        if not (turn and said) or self.progress.assignment.kind is not AgentKind.NODE:
            return {}
        found = {}
        for use, role in self.example.used_after(turn.number + 1, -1):
            near = {role, *self.team.roles[role].needs} if role else set()
            is_said_again = role and own.intersection(self.team.reads[role])
            has_no_other = near & own and near.isdisjoint(step.role for step in use.sources)
            if has_no_other and not is_said_again and holds(said, use.text):
                found[use] = use.text
        return found

    def typed(self, fields: Json, lack: str = "") -> Json:
        """Return the report as structured output, with as much as these fields can hold."""
        if self.is_all_said and not lack:
            with suppress(ValueError, TypeError):
                return dict(json.loads(self.report()))
        values = self._values()
        filled: Json = {}
        rest = []
        for use, value in values.items():
            if use.name in fields and is_a(fields[use.name], "array"):
                filled.setdefault(use.name, []).append(value)
            elif use.name in fields and use.name not in filled:
                filled[use.name] = value
            else:
                rest.append(value)
        room = [n for n, f in fields.items() if n not in filled and is_free_text(f.get("items", f))]
        is_wanted = any(step.text or step.report for step in self.steps) or self._feeds_prose
        texts = [rest] if rest and (room[1:] or not is_wanted) else []
        texts.append([self.report()] if self.steps else [])
        texts[0] = [*filter(None, [lack]), *texts[0]]
        for name, parts in zip(room, texts, strict=False):
            filled[name] = parts if "items" in fields[name] else ", ".join(parts)
        return filled

    def summary_of(self, step: Step, room: int) -> str:
        """Return a summary of a step's result.

        A draft that was passed to the tool is kept whole.
        """
        told = (quote for quote in self.context.quotes.values() if step.is_implicit)
        text = (self.context.own_result(step) or " ".join(told)).strip() or "nothing"
        used = {use.text for use, user in step.gives if user not in self.steps}
        if self.hand_over != "everything":
            text = phrases.excerpt(without(self.team.facts, text, used), max(room - 60, 60))
        if step.is_read and (given := "\n".join(written_in(step))):
            hidden = self.team.facts if self.hand_over != "everything" else ()
            text += f" [I had passed it: {without(hidden, given, used)}]"
        return text

    def _said(self) -> Iterator[str]:
        """Yield the agent's `says` texts.

        Text already sent with a call is repeated only if needed.
        """
        steps = self.steps
        for step in steps:
            is_used = any(user not in steps for _, user in step.gives)
            if step.text and (step in self.taking or step.is_read or is_used):
                yield self.context.filled(step.text, step.uses)
            elif step.report and not self.is_cut_short and step is step.report.steps[-1]:
                yield self.context.filled(step.report.text, step.report.uses)

    def _recalled(self) -> Iterator[str]:
        """Yield the outcome of an earlier turn's side effects again, for a `when` to read."""
        for step in self.progress.assignment.to_recall:
            subject, reply = phrases.result_of(step), self.example.turns[step.turn].reply.strip()
            if step.report and self.context.holds(step.report.text):
                yield step.report.text
            elif subject in self.context.quotes:
                yield phrases.quote(subject, self.context.quotes[subject])
            elif reply and self.context.holds(reply):
                yield phrases.told_earlier(reply)

    def _values(self, *, is_reported: bool = True) -> dict[CopiedValue, str]:
        """Return the values that this agent found and later steps use, each once.

        With `is_reported`, leave out those of a step that has a `says`, because that text is passed
        on instead.
        """
        own = [*self.progress.taken_earlier, *self.steps]
        last = own[-1].number if own else -1
        uses = [
            use
            for step in own
            for use, user in step.gives
            if not (step.text or (step.report and is_reported)) and user not in own
            if not user or user.number > step.number
        ]
        has_no_lead = not (self.progress.asked_steps or self.progress.is_in_swarm)
        if has_no_lead or any(step.is_implicit for step in own):
            uses += self._relayed(last, is_all=any(step.is_implicit for step in own))
        is_in_quote = self.hand_over != "needed"  # The summary already includes a draft.
        unique = {
            use.label: use
            for use in uses
            if not (is_in_quote and len(use.text) > LONGEST_VALUE and use.is_written)
            or not any(step.is_read for step in use.sources)
            or any(fact.is_in(use.text) for fact in self.team.facts)
        }
        return {use: value for use in unique.values() if (value := self.context.value(use))}

    def _relayed(self, last: int, *, is_all: bool) -> Iterator[CopiedValue]:
        """Yield the values from other agents that this one passes on.

        A role whose work is implicit passes on all that are used later. Any other role passes a
        value on only for a role that `needs` the value's source.
        """
        turn = self.progress.turn.number if self.progress.turn else len(self.example.turns)
        before = {name for role in self.progress.roles for name in self.team.earlier[role]}
        for use, role in self.example.used_after(turn, last):
            needs = {role, *self.team.roles[role].needs} if role else set(self.team.roles)
            is_due = is_all or use.is_from_user or any(s.role in needs for s in use.sources)
            if self._leaves_it_to_the_wiring and not is_all:
                is_due = not (role or use.is_from_user or self._reaches_the_end(use))
            found = (s.turn < turn or s.number <= last or s.role in before for s in use.sources)
            if is_due and (use.is_from_user or any(found)):
                yield use

    def _reaches_the_end(self, use: CopiedValue) -> bool:
        """Return whether every final role found the value itself, or `needs` a role that did."""
        finders = {step.role for step in use.sources}
        turn = self.progress.turn
        running = self.progress.script.routes.running(turn) if turn else self.team.roles
        needed = {need for name in running for need in self.team.roles[name].needs}
        last = [self.team.roles[name] for name in running if name not in needed]
        return bool(last) and all(finders & {role.name, *role.needs} for role in last)

    def _forwarded(self) -> Iterator[str]:
        """Yield the other agents' results that this one repeats. At `everything`, that is all."""
        if self.progress.is_in_swarm or not self.progress.turn:
            return  # In a Swarm, every later member reads every report.
        subjects: list[str] = []
        if self.hand_over == "everything":
            subjects = list(map(phrases.result_of, self.progress.reported))
        elif self.progress.assignment.relays and self.hand_over == "typical":
            last = self.steps[-1].number if self.steps else -1
            bases = self.example.bases_after(self.progress.turn.number, last)
            bases = [basis for basis in bases if basis.turn == self.progress.turn.number]
            subjects = [
                phrases.result_of(s) for b in bases for s in self.example.dependencies_of(b)
            ]
            for turn in dict.fromkeys(t for b in bases for t in self.example.messages_in(b)):
                if self.progress.assignment.relays_the_message and (
                    said := self.context.message(turn)
                ):
                    yield phrases.quote(
                        phrases.message_of(turn.number), without(self.team.facts, said)
                    )
        yield from (
            phrases.quote(s, text) for s, text in self.context.quotes.items() if s in subjects
        )

    @property
    def _leaves_it_to_the_wiring(self) -> bool:
        assignment = self.progress.assignment
        return assignment.kind is AgentKind.NODE and not assignment.relays

    @property
    def _is_read_by_code(self) -> bool:
        return any(step.role in self.team.read_by_code for step in self.steps)

    @property
    def _feeds_prose(self) -> bool:
        bases = (
            self.example.bases_after(self.steps[0].turn, self.steps[-1].number)
            if self.steps
            else ()
        )
        return any(b.is_long and self.steps[0] in self.example.dependencies_of(b) for b in bases)
