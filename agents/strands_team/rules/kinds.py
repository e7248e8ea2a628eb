"""The kinds of rule for a tool call.

`From`, `After`, `Once` and `Then` report recoverable violations, which the agent must correct. A
`Check` gives a final "no", which the agent may accept.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from ..outcomes import Call, Json
from ..roles import names_of
from .ledger import USER, Ledger
from .words import is_text, values_in, whole, words_in

TOOLS = "tools"


@dataclass(frozen=True)
class Attempt:
    """A tool call that an agent is about to make. A rule's `objection` method receives one."""

    tool: str
    arguments: Json
    role: str = ""
    beside: Sequence[str] = ()
    """The tools that the agent calls in the same reply, this one included."""


@dataclass(frozen=True)
class Objection:
    """A rule's reason for blocking a call. The model is told `why`."""

    why: str
    is_a_slip: bool = False
    """True for a recoverable violation: the agent is asked to retry until it corrects the call. If
    False, this is a final "no", and the agent may do something else instead."""
    is_done: bool = False
    """True if this exact call has already gone through for this message, so nothing is missing."""
    is_a_persons: bool = False
    """True if a person refused the call. An agent that persists is stopped, but the turn goes
    on."""
    is_in_doubt: bool = False
    """True if the rule's own code raised an exception."""


class Rule:
    """The base class of rules. For your own, set `tool` to a tool's name and write `objection`."""

    tool = ""

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        """Return an `Objection` to block the call, or None to allow it."""
        return None

    def wants(self) -> Sequence[str]:
        """Return the tools that an agent could call to satisfy this rule."""
        return ()


class From(Rule):
    """Requires that a tool's arguments were copied from the user or a tool, and not made up.

    If an argument is free text, only the ids and numbers in it are checked.

    Args:
        tool: The tool, or its name.
        arguments: The names of the arguments to check.
        source: Where a value may come from: "user", "tools", or a list of tools. By default, the
            user or any tool.
        like: A regular expression that the whole value must match. It stops a real id of the wrong
            kind, and lets the library find made-up ids in replies.
    """

    def __init__(
        self,
        tool: Any,
        *arguments: str,
        source: Any = None,
        like: str | re.Pattern[str] | None = None,
    ) -> None:
        self.like = None if like is None else re.compile(like)
        self.tool, self.arguments = names_of(tool)[0], arguments
        self.source = names_of(source) or [USER, TOOLS]

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        for name in self.arguments:
            for value in values_in(call.arguments.get(name)):
                if what := self._unsourced(name, value, ledger):
                    known = {USER: "the user's message", TOOLS: "a tool's result"}
                    where = " or ".join(known.get(s, f"the result of {s}") for s in self.source)
                    why = f"{what} must be copied from {where}, and this one is not there."
                    return Objection(why, is_a_slip=True)
                if self.like and not self.like.fullmatch(value):
                    why = f"{name} must match {self.like.pattern}, and this is something else."
                    return Objection(why, is_a_slip=True)
        return None

    def wants(self) -> Sequence[str]:
        return [source for source in self.source if source != USER]

    def _unsourced(self, name: str, value: str, ledger: Ledger) -> str | None:
        words = whole(value) or [value]
        if len(words) == 1 or not is_text(name, value):
            return None if all(ledger.has_source(w, self._allows) for w in words) else name
        figures = (word for word in words if re.search(r"\d", word))
        lacking = (word for word in figures if not ledger.has_source(word, self._allows))
        return next((f"{word!r} in {name}" for word in lacking), None)

    def _allows(self, source: str) -> bool:
        return source in self.source or (source != USER and TOOLS in self.source)


class After(Rule):
    """Requires that all of `tools` have succeeded before `tool` is called."""

    def __init__(self, tool: Any, *tools: Any) -> None:
        self.tool = names_of(tool)[0]
        self.tools = [name for one in tools for name in names_of(one)]

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        if missing := [tool for tool in self.tools if not ledger.calls(tool)]:
            return Objection(f"{' and '.join(missing)} must succeed first.", is_a_slip=True)
        return None

    def wants(self) -> Sequence[str]:
        return self.tools


class Once(Rule):
    """Blocks a call if one with the same values for the `per` arguments succeeded or is running.

    With no `per`, the tool may succeed only once in a conversation.
    """

    def __init__(self, tool: Any, per: Any = ()) -> None:
        self.tool, self.per = names_of(tool)[0], names_of(per)
        self._read: WeakKeyDictionary[Ledger, tuple[int, dict[str, Call]]] = WeakKeyDictionary()
        self._keys: WeakKeyDictionary[Ledger, dict[str, tuple[Call, str]]] = WeakKeyDictionary()

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        key = self.key(call.arguments)
        running = self._running(ledger)
        if not (earlier := self._made(ledger).get(key) or running.get(key)):
            return None
        called = f"called with that {' and '.join(self.per)}" if self.per else "called"
        if earlier in ledger.cut_off.values():
            why = f"{self.tool} was {called} earlier, and may not have finished."
            return Objection(why, is_a_slip=True)
        # In a later turn this may be a new request, and the user must be told that it failed.
        is_recent = key in running or earlier in ledger.this_turn
        is_done = is_recent and earlier.arguments == call.arguments
        return Objection(f"{self.tool} has been {called} already.", True, is_done=is_done)

    def key(self, arguments: Json) -> str:
        """Return a text that is equal for two calls of which only one may succeed."""
        return repr([list(map(words_in, values_in(arguments.get(name)))) for name in self.per])

    def _running(self, ledger: Ledger) -> dict[str, Call]:
        """Return the running calls by key. Thousands may run at once, so keys are cached."""
        known = self._keys.setdefault(ledger, {})
        running = {}
        for name, call in list(ledger.under_way.items()):
            if call.tool == self.tool:
                if name not in known or known[name][0] is not call:
                    known[name] = call, self.key(call.arguments)
                running[known[name][1]] = call
        return running

    def _made(self, ledger: Ledger) -> dict[str, Call]:
        """Return the successful calls by key. Each is read only once, however many there are."""
        count, made = self._read.get(ledger, (0, {}))
        calls = ledger.calls(self.tool)
        made |= {self.key(call.arguments): call for call in calls[count:]}
        self._read[ledger] = len(calls), made
        return made


class Check(Rule):
    """Requires that `function(arguments, ledger)` returns a true value.

    If it doesn't, or if it raises, the call is blocked and the agent is told `why`.
    """

    def __init__(self, tool: Any, function: Callable[[Json, Ledger], Any], why: str) -> None:
        if inspect.iscoroutinefunction(function):  # Its coroutine would count as true.
            raise TypeError(
                "Check cannot await an async function. Give it a plain function, such as "
                "`lambda arguments, ledger: ...`."
            )
        self.tool, self.function, self.why = names_of(tool)[0], function, why

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        try:
            holds = self.function(call.arguments, ledger)
        except Exception:  # Block a call that cannot be checked.
            return Objection(f"{self.why} These arguments could not be checked.", is_in_doubt=True)
        return None if holds and not inspect.isawaitable(holds) else Objection(self.why)


class Then(Rule):
    """Requires that after `tool` succeeds, one of `one_of` succeeds before the team replies.

    If `tool` is "user", that is required after every message. `when` is an optional function of the
    ledger, and the rule applies only if it returns true.
    """

    def __init__(
        self, tool: Any, *one_of: Any, when: Callable[[Ledger], object] | None = None
    ) -> None:
        self.tool, self.when = names_of(tool)[0], when
        self.one_of = [name for one in one_of for name in names_of(one)]

    def is_owed(self, ledger: Ledger) -> bool:
        """Return whether this turn still has to call one of `one_of`."""
        is_owed = self.tool == USER
        for call in ledger.this_turn:
            is_owed = call.tool == self.tool or (is_owed and call.tool not in self.one_of)
        return is_owed and (not self.when or bool(self.when(ledger)))

    def wants(self) -> Sequence[str]:
        return self.one_of

    def __str__(self) -> str:
        due = " or ".join(self.one_of)
        return (
            f"{due} has not been done." if self.tool == USER else f"{due} must follow {self.tool}."
        )
