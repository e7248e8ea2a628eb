"""Invocations: the agent, tool, Swarm or Graph inside which a model was called, and how it
ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from .scrubbing import without_keys

Kind = Literal["agent", "tool", "swarm", "graph", "node"]


@dataclass(eq=False)
class Invocation:
    """One call of an agent, a tool, a Swarm, a Graph, or a Graph's node that is code."""

    kind: Kind
    name: str = ""
    """A tool use's id, or a team member's node id."""
    parent: "Invocation | None" = field(default=None, repr=False)
    status: str = ""
    """An agent's stop reason, or a team's status. It is empty where that is not known."""
    error: str = ""
    output: str | None = None
    """What an agent returned. A code node's output is not kept, as no model may have seen it."""
    inputs: dict[str, "Invocation"] = field(default_factory=dict, repr=False)
    """For a Graph's node, the parents whose output it was given, by node id."""
    conditional: list[str] = field(default_factory=list)
    """The ids of the parents whose edge has a condition."""
    code_nodes: list["Invocation"] = field(default_factory=list, repr=False)
    """For a Graph, the invocations of its nodes that are plain code and not agents."""

    def __post_init__(self) -> None:
        if self.kind == "node" and self.parent:
            self.parent.code_nodes.append(self)

    def outwards(self) -> Iterator["Invocation"]:
        """Yield this invocation, then its parent, and so on outwards."""
        invocation: Invocation | None = self
        while invocation:
            yield invocation
            invocation = invocation.parent


@dataclass(frozen=True)
class TurnEnd:
    """The reply or the error that the user got, as reported by the code that ran the turn."""

    reply: str = ""
    error: str = ""


class RecordedError(ConnectionError):
    """An error that was loaded from a file. Its text starts with the original's class name."""


def before_any_call(agent: str, error: str) -> str:
    return f"The {agent} failed before it called a model: {error}"


def described(error: BaseException) -> str:
    """Return an error's class name and message, with anything that looks like a key hidden."""
    error = getattr(error, "original_exception", error)  # The SDK wraps what its loop raises.
    name, words = type(error).__name__, without_keys(str(error))
    if isinstance(error, RecordedError) or words.startswith(name):
        return words
    return f"{name}: {words}" if words else name
