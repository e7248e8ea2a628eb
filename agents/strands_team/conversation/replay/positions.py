"""Tracks where the running code is within a message, and how far a replay has got."""

import threading
from collections import Counter, defaultdict
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from math import inf
from typing import Any

from ...rules import Guard, Objection
from ..encoding import digest
from ..entries import RecordedCall
from ..journal import Journal, ancestors
from .remote import RemoteCall

AGENT, MODEL_REPLY, CALL = "a", "r", "c"
"""The first letter of each part of a key. A Swarm or a Graph counts as an agent."""


@dataclass(eq=False)
class Run:
    """One invocation of an agent, a Swarm or a Graph."""

    key: str
    worker: Any
    outer: "Position"
    replies: int = 0
    message: Any = None
    """The latest reply that has tool calls."""
    calls: dict[str, "PendingCall"] = field(default_factory=dict)
    """The tool calls of that reply, by tool use id."""
    model_is_down: bool = False

    @property
    def reply_key(self) -> str:
        return f"{self.key}/{MODEL_REPLY}{self.replies}"


@dataclass(eq=False)
class PendingCall:
    """A tool call, from the model's request until its result."""

    key: str
    use: Any
    asked: Any
    """A copy of the arguments, since hooks may change those in `use`."""
    outer: "Position"
    is_a_repeat: bool = False
    tool: Any = None
    recorded: RecordedCall | None = None
    """The journal's record of the call. If there is one, rules, hooks and people are not asked."""
    objection: Objection | None = None
    approval: str | None = None
    has_started: bool = False
    shown_as: str = ""
    """The call's id in the stream's events."""
    is_interrupted: bool = False
    """True if its hooks have run and it has not ended. They run again after a person answers."""
    ran_agents: bool = False
    agent_failed: bool = False
    agent_waits: bool = False
    step: RecordedCall | None = None
    """The journal entry that will be recorded for the call, once it runs."""
    remote: RemoteCall | None = None


@dataclass(frozen=True)
class Position:
    """The agent and the tool call that the current code is running in."""

    runner: Any
    key: str = ""
    run: Run | None = None
    call: PendingCall | None = None
    """The innermost tool call around this code, which may be an outer agent's."""


current: ContextVar[Position | None] = ContextVar("position", default=None)


def here() -> Position:
    position = current.get()
    assert position
    return position


def in_a_message() -> Position | None:
    """Return the current position, or None if no message is running.

    A background task that a tool started keeps its position after the message has ended, so the
    position alone does not show that a message is running.
    """
    position = current.get()
    return position if position and not position.runner.has_ended else None


def current_guard() -> Guard | None:
    """Return the `Guard` of the running message, for a hook that wants to consult the rules."""
    position = in_a_message()
    return position.runner.guard if position else None


def idempotency_key() -> str:
    """Return a string that is unique to the current tool call, and the same on every retry of it.

    Call this inside a tool that a `Conversation` is running. Pass the key to a bank or a remote
    agent, so that it can recognise a repeated request.
    """
    position = current.get()
    if not (position and position.call):
        raise RuntimeError("Call idempotency_key() inside a tool that a Conversation is running.")
    return effect_id(position.runner.journal, position.call.key)


def effect_id(journal: Journal, key: str) -> str:
    return digest(journal.id, key)[:32]


def part_of_a_key(kind: str, *identity: Any) -> str:
    return kind + digest(*identity)[:12]


def run_of(key: str) -> str:
    """Return the key of the agent that the step belongs to."""
    return next((one for one in ancestors(key) if _kind(one) == AGENT), "")


def reply_of(key: str, run: str) -> str:
    """Return the key of the reply of `run` that leads to the step."""
    return f"{run}/{key.removeprefix(run + '/').partition('/')[0]}"


def _kind(key: str) -> str:
    return key.rpartition("/")[2][:1]


class StepTracker:
    """Tracks the agents and calls that one attempt has entered and left.

    Its times come from a counter, and not from a clock.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._ticks, self._lock = count(1), threading.Lock()
        self._key_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._began: dict[str, int] = {}
        self._left: set[str] = set()

    def new_key(self, outer: str, kind: str, *identity: Any) -> str:
        """Return the key for a new step inside the step `outer`.

        The key is derived from `identity`, such as an agent's name and prompt. So parallel agents
        get the same keys in whatever order they start, unless their identities are equal.
        """
        key = f"{outer}/{part_of_a_key(kind, *identity)}"
        with self._lock:
            self._key_counts[outer][key] += 1
            return f"{key}.{self._key_counts[outer][key]}"

    def start_again(self, key: str) -> None:
        """Give the steps inside this one the same keys as before, so that they are replayed."""
        with self._lock:
            if key in self._key_counts:
                for outer in [one for one in self._key_counts if f"{one}/".startswith(f"{key}/")]:
                    del self._key_counts[outer]

    def now(self) -> int:
        return next(self._ticks)

    def enter(self, key: str) -> None:
        self._began.setdefault(key, self.now())
        self._left.discard(key)

    def has_entered(self, key: str) -> bool:
        return key in self._began

    def leave(self, key: str) -> None:
        self._left.add(key)

    def is_lost(self, step: str, number: int, call: str) -> bool:
        """Return whether the replay has gone another way and will not reach the recorded `step`.

        This is asked about a `call` that is about to run live, and the answer is yes unless the two
        are on parallel branches. `number` is the number of the step's journal entry.

        Say the step is a payment at /graph/cashier/r2/pay. If this attempt's `cashier` is still
        being replayed, the payment is not lost, and a call by its sibling `auditor` is not a repeat
        of it. If `cashier` has ended without reaching the payment, it is lost. If `cashier` has not
        started, it is lost for any agent except one that was already running when the payment
        began.

        The answer is also yes for a step that has been replayed, which another thread can do at any
        moment. So check afterwards that the step has still not been reached.
        """
        path = (key for key in (step, *ancestors(step)) if _kind(key) != MODEL_REPLY)
        nearest = next((key for key in path if key in self._began), "")
        if nearest in self._left:
            return True
        if not call.startswith(f"{nearest}/"):  # Another branch is still on its way there.
            return False
        if (origin := _origin(call, step)) == run_of(call):
            return not self.journal.had_started(origin, number)
        return self.journal.first.get(origin, inf) > number

    def could_know(self, call: str, step: str, since: int) -> bool:
        """Return whether the model that asked for `call` may have heard how `step` ended."""
        return self._began.get(_origin(call, step), inf) > since


def _origin(call: str, step: str) -> str:
    """Return the last point at which the agent that asks for `call` could have learned of `step`.

    If the step is the agent's own work, that is the model reply which asks for the call. Otherwise
    it is the agent's start.
    """
    run = run_of(call)
    return reply_of(call, run) if step.startswith(f"{run}/") else run
