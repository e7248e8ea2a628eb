"""What an offline agent reports of its own work. `--hand-over` decides how much."""

import json
from collections.abc import Iterator
from contextlib import suppress

from strands_testkit.model.request import Json

from ..reading.example import written_in
from ..reading.facts import without
from ..reading.steps import Step, Use
from ..reading.values import LONGEST_VALUE, holds
from . import words
from .offers import is_a, is_free_text
from .progress import Progress
from .shown import Shown


class Reporter:
    def __init__(self, progress: Progress, shown: Shown, hand_over: str) -> None:
        self.progress, self.shown, self.hand_over = progress, shown, hand_over
        self.example, self.team = progress.example, progress.example.team
        self.taking: list[Step] = []
        """The steps without a call that it takes in this very reply."""
        self.is_cut_short = False
        """It lacks something, so it cannot say what the example's report says."""

    @property
    def steps(self) -> list[Step]:
        return sorted([*self.progress.taken, *self.taking], key=lambda step: step.number)

    @property
    def is_all_said(self) -> bool:
        """The example has the words of its whole report."""
        return bool(self.steps) and all(step.text or step.report for step in self.steps)

    def report(self, *, retells: bool = False) -> str:
        """With `retells`, it also passes on its colleagues' results, as nobody else will."""
        said = [*self._said()]
        if self.is_all_said:
            return "\n".join(said)
        plain = [step for step in self.steps if not (step.text or step.report)]
        values = self._values()
        lines = [*map(words.done, plain), *(words.value(u.label, v) for u, v in values.items())]
        if self.hand_over != "needed" or self._is_read_by_code:
            room = (words.LONGEST_REPORT - len("".join(lines))) // max(len(plain), 1)
            lines += [words.quote(words.result_of(s), self.substance(s, room)) for s in plain]
        lines += self._forwarded(retells)
        lines = words.closed(lines) if plain and self.hand_over != "needed" else lines
        return "\n".join([*said, *lines])

    def around(self, reply: str, *, is_read: bool) -> list[str]:
        """A reply, with the report where that is wanted too: by code if it `is_read`, or by a later
        turn, which has only this to go on. Otherwise the work and the values will do."""
        turn, steps = self.progress.turn, self.steps
        later = self.example.bases_after(turn.number + 1, -1) if turn else []
        is_wanted = any(step in steps for basis in later for step in self.example.rests_on(basis))
        if steps and (
            is_wanted or self.hand_over == "everything" or (is_read and self._is_read_by_code)
        ):
            report = self.report()
            return [report] if reply in report else [report, reply]
        work = [self.shown.filled(s.text, s.uses) for s in self.taking if s.text.strip() != reply]
        said = "\n".join([*work, reply])
        values = self._values(is_reported=False)
        unsaid = (words.value(u.label, v) for u, v in values.items() if not holds(said, v))
        return [*filter(None, work), reply, *unsaid]

    def typed(self, fields: Json, lack: str = "") -> Json:
        """A report of a given type holds what that type has room for."""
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

    def substance(self, step: Step, room: int) -> str:
        """What a summary of a step would keep. A draft that it gave a tool is kept whole."""
        told = (quote for quote in self.shown.quotes.values() if step.is_unseen)
        text = (self.shown.own_result(step) or " ".join(told)).strip() or "nothing"
        used = {use.text for use, user in step.gives if user not in self.steps}
        if self.hand_over != "everything":
            text = words.excerpt(without(self.team.facts, text, used), max(room - 60, 60))
        if step.is_read and (given := "\n".join(written_in(step))):
            hidden = self.team.facts if self.hand_over != "everything" else ()
            text += f"\nIt was given: {without(hidden, given, used)}"
        return text

    def _said(self) -> Iterator[str]:
        """Work that went out with a call is said again only if somebody has a use for it."""
        steps = self.steps
        for step in steps:
            is_used = any(user not in steps for _, user in step.gives)
            if step.text and (step in self.taking or step.is_read or is_used):
                yield self.shown.filled(step.text, step.uses)
            elif step.report and not self.is_cut_short and step is step.report.steps[-1]:
                yield self.shown.filled(step.report.text, step.report.uses)

    def _values(self, *, is_reported: bool = True) -> dict[Use, str]:
        """Those of its own that are used later, each once. If its report is written, that stands
        for the values of a step that has a `says`."""
        own = [*self.progress.taken_earlier, *self.steps]
        last = own[-1].number if own else -1
        uses = [
            use
            for step in own
            for use, user in step.gives
            if not (step.text or (step.report and is_reported)) and user not in own
            if not user or user.number > step.number
        ]
        has_no_lead = not (self.progress.brief or self.progress.is_in_swarm)
        if has_no_lead or any(step.is_unseen for step in own):
            uses += self._relayed(last, is_all=any(step.is_unseen for step in own))
        is_in_quote = self.hand_over != "needed"  # A draft is in the substance already.
        unique = {
            use.label: use
            for use in uses
            if not (is_in_quote and len(use.text) > LONGEST_VALUE and use.is_written)
            or not any(step.is_read for step in use.sources)
            or any(fact.is_in(use.text) for fact in self.team.facts)
        }
        return {use: value for use in unique.values() if (value := self.shown.value(use))}

    def _relayed(self, last: int, *, is_all: bool) -> Iterator[Use]:
        """A role whose work is unseen passes on all that is used later. Any other passes a value
        on only to a role that `needs` its finder."""
        turn = self.progress.turn.number if self.progress.turn else len(self.example.turns)
        for use, role in self.example.used_after(turn, last):
            needs = {role, *self.team.roles[role].needs} if role else set(self.team.roles)
            is_due = is_all or use.is_from_user or any(s.role in needs for s in use.sources)
            if self.progress.readers and not is_all:  # The wiring sees to the rest.
                is_due = not (role or use.is_from_user or self._reaches_the_end(use))
            if is_due and (use.is_from_user or any(s.turn <= turn for s in use.sources)):
                yield use

    def _reaches_the_end(self, use: Use) -> bool:
        """Each role that nobody needs has the finder among its own `needs`."""
        finders = {step.role for step in use.sources}
        needed = {need for role in self.team.listed for need in role.needs}
        last = [role for role in self.team.listed if role.name not in needed]
        return bool(last) and all(finders & {role.name, *role.needs} for role in last)

    def _forwarded(self, retells: bool) -> Iterator[str]:
        """Colleagues' results. It repeats them all if it passes on everything."""
        if self.progress.is_in_swarm or not self.progress.turn:
            return  # There, every later member reads every report.
        subjects: list[str] = []
        if self.hand_over == "everything":
            subjects = list(map(words.result_of, self.progress.reported))
        elif retells and self.hand_over == "typical":
            last = self.steps[-1].number if self.steps else -1
            bases = self.example.bases_after(self.progress.turn.number, last)
            bases = [basis for basis in bases if basis.turn == self.progress.turn.number]
            subjects = [words.result_of(s) for b in bases for s in self.example.rests_on(b)]
            for turn in dict.fromkeys(t for b in bases for t in self.example.messages_in(b)):
                if said := self.shown.message(turn):
                    yield words.quote(words.message_of(turn.number), without(self.team.facts, said))
        yield from (words.quote(s, text) for s, text in self.shown.quotes.items() if s in subjects)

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
        return any(b.is_long and self.steps[0] in self.example.rests_on(b) for b in bases)
