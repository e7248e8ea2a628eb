"""The changes that the profiler can advise, and what it found for each."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    CACHING_OFF = "caching-off"
    CACHE_DEFEATED = "cache-defeated"
    CALL_AFTER_HANDOFF = "call-after-handoff"
    LEAD_REPEATS = "lead-repeats"
    LARGE_RESULT = "large-result"
    RAN_TWICE = "ran-twice"
    REPEATED_CALL = "repeated-call"

    @property
    def avoids_calls(self) -> bool:
        """Whether the change removes model calls.

        The other kinds change what a request costs, and so depend on the provider's cache.
        """
        return self not in (Kind.CACHING_OFF, Kind.CACHE_DEFEATED, Kind.LARGE_RESULT)


class Drift(Enum):
    """Why a request does not start as the one before it did."""

    SYSTEM_PROMPT = "system prompt"
    TOOL_ORDER = "tool order"
    SLIDING_WINDOW = "sliding window"
    OTHER = "other"
    """The app or the SDK changed it on purpose, by swapping a tool or shortening a result, say."""


@dataclass(frozen=True)
class Join:
    """A node of a Graph that has several parents."""

    node: str
    """The node's id, or empty if the run does not record it."""
    agent: str
    parents: tuple[str, ...]


class Change(NamedTuple):
    """One change to one agent."""

    kind: Kind
    agent: str
    names: tuple[str, ...] = ()
    """For `lead-repeats`, the tool and its sub-agent."""
    drift: Drift | None = None
    join: Join | None = None


@dataclass(frozen=True)
class Finding:
    kind: Kind
    agents: tuple[str, ...]
    share: float
    """The part of the whole cost that this change alone would save."""
    calls: int
    """The number of model calls that show this waste."""
    names: tuple[str, ...] = ()
    """As in a `Change`. For `large-result` and `repeated-call`, the tools."""
    drift: Drift | None = None
    joins: tuple[Join, ...] = ()
    example: str = ""
    """A sentence of the system prompt that changed."""
    tokens: int = 0
    """The size of the largest result, or the input that a cache would have held."""
    share_with_pauses: float | None = None
    """The saving if the cache expires between turns, where that differs."""
    needs_caching: bool = False
    """Caching is off, and the share includes turning it on."""
    model_is_unknown: bool = False
    adds_nothing: bool = False
    """It saves nothing more once the larger findings' changes are made."""

    def __post_init__(self) -> None:
        if self.kind is Kind.LEAD_REPEATS and len(self.names) != 2:
            raise ValueError("a finding of lead-repeats names a tool and its sub-agent")


@dataclass(frozen=True)
class Findings:
    largest_first: tuple[Finding, ...] = ()
    combined: float = 0
    """What all the changes would save together. Their shares overlap, so it is not their sum."""
    of_calls: int = 0
    """The number of model calls that were looked at."""
