"""Stores a recording's invocations as a list, in which they refer to each other by index."""

from collections.abc import Sequence
from functools import cached_property

from pydantic import BaseModel, NonNegativeInt

from ...model.request import Json
from ..calls import ModelCall
from ..invocations import Invocation, Kind
from ..record.entries import words_of
from ..record.quotes import Quotes

NOT_RECORDED = "(text from the app's own code, which a recording leaves out)"


class Stored(BaseModel):
    kind: Kind
    name: str = ""
    parent: NonNegativeInt | None = None
    """The index of the parent, which comes earlier in the list."""
    status: str = ""
    error: str = ""
    output: str | None = None
    inputs: dict[str, NonNegativeInt] = {}
    conditional: list[str] = []


def restored(stored: Sequence[Stored]) -> list[Invocation]:
    found: list[Invocation] = []
    for one in stored:
        parent = None if one.parent is None else found[one.parent]
        found.append(Invocation(parent=parent, **one.model_dump(exclude={"parent", "inputs"})))
    for one, invocation in zip(stored, found, strict=True):
        invocation.inputs = {name: found[number] for name, number in one.inputs.items()}
    return found


class Numbering:
    def __init__(self) -> None:
        self._numbers: dict[Invocation, int] = {}
        self._all: list[Invocation] = []

    def number(self, invocation: Invocation) -> int:
        for one in reversed(list(invocation.outwards())):
            if one not in self._numbers:
                self._numbers[one] = len(self._all)
                self._all.append(one)
        return self._numbers[invocation]

    def stored(self, only_seen: "SeenTextFilter") -> list[Json]:
        found = []
        for one in self._all:  # It grows here, by the nodes that made no model call.
            for node in one.code_nodes:
                self.number(node)
            stored = Stored(
                kind=one.kind,
                name=one.name,
                parent=self.number(one.parent) if one.parent else None,
                status=one.status,
                error=one.error,
                output=one.output and only_seen(one.output),
                inputs={name: self.number(parent) for name, parent in one.inputs.items()},
                conditional=one.conditional,
            )
            found.append(stored.model_dump(exclude_defaults=True))
        return found


class SeenTextFilter:
    """Removes text that no model saw or wrote before it is saved in a recording.

    A hook may put real data into an answer, for example when it reverses a redaction.
    """

    def __init__(self, calls: Sequence[ModelCall]) -> None:
        self._calls, self._replies = calls, {words_of(call) for call in calls} - {""}
        for call in calls:  # The SDK writes structured output in a form of its own.
            is_typed = any(use.name == call.output_tool for use in call.tool_uses)
            if is_typed and call.invocation and call.invocation.output:
                self._replies.add(call.invocation.output)

    def __call__(self, text: str) -> str:
        if text in self._replies or text in self._requests:
            return text
        quotes = (text[quote.start : quote.end] for quote in self._quotes.find(text))
        return "\n".join([*quotes, NOT_RECORDED])

    @cached_property
    def _requests(self) -> str:
        links = {link for call in self._calls for link in call.links(since=call.previous)}
        return "\0".join({text for link in links for text in link.texts})

    @cached_property
    def _quotes(self) -> Quotes[None]:
        quotes: Quotes[None] = Quotes()
        for text in self._replies:
            quotes.add(text, None)
        return quotes
