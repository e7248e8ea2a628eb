"""The parts of an example: as the file has them, and as steps that know what they rest on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from strands_scenarios.task import Says
from strands_testkit.model.request import texts_of, to_json
from strands_testkit.model.steps import Answer

from .values import Place

Lane = tuple[int, int, int] | None
"""For a step in a list within a list: its turn, the outer list's place, and the inner one's."""


def are_beside(one: Lane, other: Lane) -> bool:
    """Whether they are two lanes of one list, so that neither waits for the other."""
    return bool(one and other and one != other and one[:2] == other[:2])


@dataclass(frozen=True)
class Said(Says):
    lane: Lane = None


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]
    result: Mapping[str, Any]
    """With `status` and `content`, as the SDK has it."""
    answer: Answer | None = None
    is_stubbed: bool = False
    lane: Lane = None

    @cached_property
    def text(self) -> str:
        return "\n".join(texts_of(self.result["content"]))

    @cached_property
    def key(self) -> str:
        return key_of(self.tool, self.arguments)

    @property
    def is_refused(self) -> bool:
        return bool(self.answer and not self.answer.allows)


def key_of(tool: str, arguments: Any) -> str:
    """The same for two calls of one tool with the same arguments."""
    return to_json([tool, arguments])


@dataclass(frozen=True)
class Played:
    """One turn as the file has it, with each call's result. The parts of a batch are parallel."""

    message: str
    batches: Sequence[Sequence[Call | Said]]
    reply: str

    @property
    def calls(self) -> list[Call]:
        return [part for batch in self.batches for part in batch if isinstance(part, Call)]

    @property
    def said(self) -> list[Says]:
        return [part for batch in self.batches for part in batch if isinstance(part, Says)]


@dataclass(eq=False)
class Use:
    """A copied value: something earlier holds it, so an agent must have been shown it."""

    text: str
    name: str
    """What kind of value it is, such as "deploy"."""
    label: str
    """What agents call this one, such as "second deploy"."""
    place: Place
    sources: list["Step"]
    """For each role that found or wrote it, the latest step that did."""
    is_from_user: bool
    is_written: bool = False
    """An agent wrote it. No message or result holds it."""
    report: "Report | None" = None
    """The report in which it was written, if it was."""

    @property
    def is_draft(self) -> bool:
        """Any other model would have worded it otherwise."""
        return self.is_written and " " in self.text


@dataclass(frozen=True)
class Basis:
    """What a worked-out value rests on. `Example.rests_on` gives the steps."""

    role: str | None
    """Who works it out. None for the reply."""
    turn: int
    before: int
    """The number of the first step that it does not rest on."""
    roles: frozenset[str] | None = None
    """Whose steps count. With None everybody's do, and so do the user's messages."""
    since: int = 0
    is_long: bool = False
    """It is prose, which nobody can write from ids alone."""
    is_sum: bool = False
    """It is a figure in an effect."""
    lane: Lane = None


@dataclass(eq=False)
class Report:
    """A `says` straight after a role's own calls. One agent need not write it."""

    text: str
    steps: list["Step"]
    uses: list[Use] = field(default_factory=list)
    basis: Basis | None = None


@dataclass(eq=False, repr=False)
class Step:
    """A tool's `call`, or written work with a `text`. With neither, it is the unseen work of a role
    that has no tools and no `says`."""

    number: int
    turn: int
    batch: int
    role: str
    call: Call | None = None
    text: str = ""
    lane: Lane = None
    title: str = ""
    """What agents call it, such as "run_tests (the second time)"."""
    visit: int = 0
    """Steps that one role takes in a row have the same number here."""

    after: Sequence["Step"] = ()
    """The steps that it directly waits for."""
    uses: list[Use] = field(default_factory=list)
    basis: Basis | None = None
    worked_out: list[Place] = field(default_factory=list)
    """The arguments that nothing earlier holds."""

    is_look_up: bool = False
    """It may run early."""
    is_item: bool = False
    """It is one of several like calls, each of which could have an agent of its own."""
    is_read: bool = False
    """A later visit rests on it."""
    report: Report | None = None
    gives: list[tuple[Use, "Step | None"]] = field(default_factory=list)
    """Each later use of a value of its own, with the step that has it, or None for a reply."""

    @property
    def is_unseen(self) -> bool:
        return not (self.call or self.text)

    def __repr__(self) -> str:
        return f"<{self.role}: {self.title}>"


@dataclass(eq=False)
class ExampleTurn:
    number: int
    message: str
    reply: str
    steps: list[Step] = field(default_factory=list)
    reply_uses: list[Use] = field(default_factory=list)
    reply_figures: list[str] = field(default_factory=list)
    """The worked-out numbers in the reply."""
    reply_basis: Basis | None = None
