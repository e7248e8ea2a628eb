"""A recording's invocations, which refer to each other by their places in a list."""

from collections.abc import Sequence

from pydantic import BaseModel, NonNegativeInt

from ...model.request import Json
from ..invocations import Invocation, Kind
from ..scrubbing import without_keys


class Stored(BaseModel):
    kind: Kind
    name: str = ""
    parent: NonNegativeInt | None = None
    """It comes earlier in the list."""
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

    def stored(self) -> list[Json]:
        found = []
        for one in self._all:  # It grows here, by the nodes that made no model call.
            for node in one.code_nodes:
                self.number(node)
            stored = Stored(
                kind=one.kind,
                name=one.name,
                parent=self.number(one.parent) if one.parent else None,
                status=one.status,
                error=without_keys(one.error),
                output=one.output,
                inputs={name: self.number(parent) for name, parent in one.inputs.items()},
                conditional=one.conditional,
            )
            found.append(stored.model_dump(exclude_defaults=True))
        return found
