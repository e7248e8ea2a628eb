"""What the offline model passes on to its colleagues. `--hand-over` decides how much."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from strands_testkit.request import Json, to_json

from ..reading.steps import RESERVED, Step
from .knowledge import Reading, step_names

_WHOLE = "result ", "said "  # How the key of a whole tool result or user's message starts.


class Notes:
    def __init__(self, reading: Reading, name: str, *, passes_everything: bool) -> None:
        self.reading, self.name, self.passes_everything = reading, name, passes_everything
        self.example = reading.example
        self.thought: list[Step] = []
        """The steps of a role with no tools, which it takes by writing its report."""

    @property
    def _turn(self) -> Json:
        return {"turn": self.example.turns[self.reading.number or 0].name}

    def brief(self, steps: Sequence[Step]) -> str:
        """The values that the steps use, or all that this role has not been given before."""
        values = {
            use.label: self.reading.value(use.label, use.text)
            for step in steps
            for use in step.uses
        }
        note = {label: value for label, value in values.items() if value is not None}
        if self.passes_everything:
            roles = {step.role for step in steps}
            note |= {
                k: v
                for k, v in self._all_it_was_told.items()
                if not roles <= self._given_to.get(k, set())
            }
        return to_json(note | self._turn | {"do": step_names(steps)})

    def report(self, *, is_shared: bool = False) -> Json:
        """With `is_shared`, every later colleague reads it, so nothing needs repeating."""
        taken = self.reading.own[0]
        note = self._findings() if is_shared else self._relayed() | self._findings()
        if self.passes_everything:
            reports = [note for note in self.reading.told if "do" not in note and not is_shared]
            note |= {k: v for told in reports for k, v in told.items() if k.startswith(_WHOLE)}
            note |= {f"result {step.name}": use.result for step, use in taken.items()}
        earlier = (
            []
            if self.reading.brief
            else [s for s in self.reading.asked_for if s in self.reading.done and s not in taken]
        )
        return note | self._turn | {"done": step_names([*earlier, *taken, *self.thought])}

    def for_later_turns(self) -> Json | None:
        later = {
            use.label for use, _ in self.example.used_after((self.reading.number or 0) + 1, -1)
        }
        note = {
            k: v
            for k, v in self.report(is_shared=True).items()
            if k in later or k.startswith(_WHOLE)
        }
        return note | self._turn if note else None

    def typed(self, fields: Json, words: str) -> Json:
        """A report of the user's own type has room for the needed values, and for no more."""
        values = {
            k: v for k, v in self.report().items() if k not in RESERVED and not k.startswith(_WHOLE)
        }
        filled = {name: values.pop(name) for name in fields if name in values}
        rest = [*filter(None, [words]), *values.values()]
        for name, field in fields.items():
            if rest and name not in filled and "enum" not in field and "string" in to_json(field):
                return filled | {name: rest if "items" in field else ", ".join(rest)}
        return filled

    def _findings(self) -> Json:
        """The values in its own results that later steps use."""
        found = (
            (label, self.reading.value(label, text))
            for step in self.reading.own[0]
            for label, text in step.gives.items()
        )
        return {label: value for label, value in found if value is not None}

    def _relayed(self) -> Json:
        """Values that it was only told. A role with no tools passes on all that are used later.
        Any other does so only where no lead is in charge, and only to a role that `needs` them."""
        reading, note = self.reading, {}
        if reading.number is None or (reading.brief and not self.thought):
            return {}
        last = max((step.number for step in [*reading.own[0], *self.thought]), default=-1)
        for use, role in self.example.used_after(reading.number, last):
            needs = {role, *self.example.roles[role].needs} if role else set(self.example.roles)
            is_due = self.thought or use.is_from_user or any(s.role in needs for s in use.sources)
            is_known_yet = use.is_from_user or any(s.turn <= reading.number for s in use.sources)
            if (
                is_due
                and is_known_yet
                and use.label not in note
                and (value := reading.value(use.label, use.text))
            ):
                note[use.label] = value
        return note

    @cached_property
    def _all_it_was_told(self) -> Json:
        whole = {
            k: v for note in self.reading.told for k, v in note.items() if k.startswith(_WHOLE)
        }
        whole |= {f"result {step.name}": use.result for step, use in self.reading.own[0].items()}
        heard = {text.strip() for text in self.reading.user_texts}
        turns = self.example.turns[: (self.reading.number or 0) + 1]
        return whole | {
            f"said {turn.name}": turn.message for turn in turns if turn.message in heard
        }

    @cached_property
    def _given_to(self) -> dict[str, set[str]]:
        given: dict[str, set[str]] = {}
        for key, role in self._earlier_briefs():
            given.setdefault(key, set()).add(role)
        return given

    def _earlier_briefs(self) -> Iterator[tuple[str, str]]:
        for note in self.reading.written:
            roles = {step.role for step in self.reading.steps_in([note], "do")}
            yield from ((key, role) for key in note for role in roles)
