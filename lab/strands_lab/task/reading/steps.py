"""The data types of an example: turns as the file gives them, and steps with their dependencies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from strands_scenarios.task import Says
from strands_testkit.model.request import texts_of, to_json
from strands_testkit.model.steps import Answer

from .values import KeyPath

Lane = tuple[int, int, int] | None
"""Identifies a lane, which is a list of steps nested in a parallel list.

The three numbers are the turn, the outer list's index in the turn, and the lane's index in the
outer list.
"""


def are_parallel(one: Lane, other: Lane) -> bool:
    """Return whether these are different lanes of one list, so that neither waits for the other."""
    return bool(one and other and one != other and one[:2] == other[:2])


@dataclass(frozen=True)
class Said(Says):
    lane: Lane = None


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Mapping[str, Any]
    result: Mapping[str, Any]
    """A tool result in the SDK's format, with `status` and `content`."""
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
    """Return a key that is equal for two calls of one tool with the same arguments."""
    return to_json([tool, arguments])


@dataclass(frozen=True)
class ResolvedTurn:
    """One turn of the file, with every call's result filled in. A batch's steps are parallel."""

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
class CopiedValue:
    """A value that a step copies from an earlier text, which its agent must have seen."""

    text: str
    name: str
    """The kind of value, such as "deploy"."""
    label: str
    """A name that is unique in the example, such as "second deploy"."""
    path: KeyPath
    sources: list["Step"]
    """For each role that found or wrote it, the latest step that did."""
    is_from_user: bool
    is_written: bool = False
    """Whether an agent wrote the value, so that it is in no user's message or tool result."""
    report: "Report | None" = None
    """The report in which the value was written, if any."""

    @property
    def is_draft(self) -> bool:
        """Return whether this is prose that an agent wrote, which a real model would reword."""
        return self.is_written and " " in self.text


@dataclass(frozen=True)
class Basis:
    """The work that a derived value is based on. `Example.dependencies_of` lists the steps."""

    role: str | None
    """The role that derives the value, or None for the reply."""
    turn: int
    before: int
    """Only steps with a lower number than this count."""
    roles: frozenset[str] | None = None
    """The roles whose steps count. None means all the roles, and the user's messages too."""
    since: int = 0
    is_long: bool = False
    """Whether the value is prose, which cannot be written from ids alone."""
    is_sum: bool = False
    """Whether the value is a number that is passed to a side effect."""
    lane: Lane = None


@dataclass(eq=False)
class Report:
    """A `says` that directly follows its role's calls. The `single` pattern skips it."""

    text: str
    steps: list["Step"]
    uses: list[CopiedValue] = field(default_factory=list)
    basis: Basis | None = None


@dataclass(eq=False, repr=False)
class Step:
    """A tool call (`call`) or a piece of written work (`text`).

    A step with neither is implicit: it represents the work of a role that has no tools and no
    `says`.
    """

    number: int
    turn: int
    batch: int
    role: str
    call: Call | None = None
    text: str = ""
    lane: Lane = None
    title: str = ""
    """The name that offline agents use for the step, such as "run_tests (the second time)"."""
    visit: int = 0
    """Identifies a visit, which is a run of consecutive steps by one role."""

    after: Sequence["Step"] = ()
    """The steps that this one directly waits for."""
    uses: list[CopiedValue] = field(default_factory=list)
    basis: Basis | None = None
    derived: list[KeyPath] = field(default_factory=list)
    """The paths of the arguments that are not copied from any earlier text."""

    is_look_up: bool = False
    """Whether this is a read-only call that may run earlier than in the example."""
    is_item: bool = False
    """Whether this is one of several parallel calls of one tool, which could get an agent each."""
    is_read: bool = False
    """Whether a later visit derives something from this step."""
    report: Report | None = None
    gives: list[tuple[CopiedValue, "Step | None"]] = field(default_factory=list)
    """Each value that is copied from this step, with the step that copies it (None for a reply)."""

    @property
    def is_implicit(self) -> bool:
        return not (self.call or self.text)

    def __repr__(self) -> str:
        return f"<{self.role}: {self.title}>"


@dataclass(eq=False)
class ExampleTurn:
    number: int
    message: str
    reply: str
    steps: list[Step] = field(default_factory=list)
    reply_uses: list[CopiedValue] = field(default_factory=list)
    reply_figures: list[str] = field(default_factory=list)
    """The derived numbers in the reply."""
    reply_basis: Basis | None = None
