"""What the user has said and what the tools have done, in one conversation."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..outcomes import Call, Json
from .sources import Sources, as_text
from .words import values_in

VERSION = 1
USER = "user"

_Ended = tuple[str, Json, str | bytes]
"""A tool, its arguments and its result."""


@dataclass(frozen=True)
class Approval:
    """A person's answer to a call that needed approval."""

    tool: str
    arguments: Json
    """The call's arguments, including any changes that the person made."""
    approved: bool
    by: str | None


class Ledger:
    """The record of one conversation that rules read: messages, tool calls and approvals.

    A rule will usually want `user`, `messages`, `calls(tool)` or `this_turn`.

    If you give a `file`, each entry is written to it before taking effect, and a new process reads
    the entries back.
    """

    def __init__(self, file: str | Path | None = None) -> None:
        self.entries: list[Json] = []
        self.user: str | None = None
        """Who sent the latest message."""
        self.messages: list[str] = []
        self.approvals: list[Approval] = []
        self.under_way: dict[str, Call] = {}
        """The calls that have begun and not ended."""
        self.cut_off: dict[str, Call] = {}
        """The calls in `under_way` that an earlier process or turn began, and never saw end."""
        self.blocked: list[Json] = []
        """The calls that were blocked when the team last stopped to ask a person."""
        self._begun: dict[str, list[Json]] = defaultdict(list)
        self._ended: dict[str, list[_Ended]] = defaultdict(list)
        self._calls: dict[str, list[Call]] = defaultdict(list)
        self._ended_this_turn: list[_Ended] = []
        self._this_turn: list[Call] = []
        self._sources = Sources()
        self._file = Path(file) if file else None
        saved = self._file.read_bytes() if self._file and self._file.exists() else b""
        for line in saved.splitlines():
            with suppress(json.JSONDecodeError):  # A crash cut it short, so it never counted.
                self.recall([json.loads(line)])

    @property
    def this_turn(self) -> list[Call]:
        """The calls that have succeeded since the latest message."""
        self._this_turn += map(_with_result, self._ended_this_turn[len(self._this_turn) :])
        return self._this_turn

    def calls(self, tool: str) -> Sequence[Call]:
        """Return the successful calls of this tool, the oldest first."""
        calls = self._calls[tool]
        calls += map(_with_result, self._ended[tool][len(calls) :])
        return calls

    def times_begun(self, tool: str, arguments: Json) -> int:
        """Return how often this exact call has run, whether or not it succeeded."""
        return self._begun[tool].count(arguments)

    def has_source(self, word: str, is_allowed: Callable[[str], bool] = bool) -> bool:
        """Return whether the word came from USER or from a tool that `is_allowed` accepts."""
        return self._sources.has(word, is_allowed)

    def has_source_within(self, word: str) -> bool:
        """Return whether the word is part of one that has a source, as in INV-7.pdf or _INV-7_."""
        return self._sources.has_within(word.casefold())

    def sources_of(self, word: str) -> set[str]:
        """Return USER, and the names of the tools that gave the word."""
        return self._sources.of(word)

    def learn(self, source: str, text: str | bytes, asked: Any = None) -> None:
        """Record `text` as a source of values, except for words that repeat what was `asked`."""
        self._sources.add(source, text, asked)

    def note_call(self, call: Call, *, is_an_agents: bool = False) -> None:
        """Note a call that has already succeeded."""
        for entry in entries_of(call, is_an_agents=is_an_agents):
            self.note(**entry)

    def count_in_this_turn(self, call: Call) -> None:
        """Let `Then` rules see a call from an earlier attempt at this message."""
        self._ended_this_turn.append((call.tool, call.arguments, call.result))

    def recall(self, entries: Iterable[Json]) -> None:
        """Load the `entries` of an earlier process."""
        for entry in entries:
            self._apply(entry)
        self.cut_off = dict(self.under_way)

    def note(self, **entry: Any) -> None:
        if self._file:
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"version": VERSION, **entry}, default=str))
        self._apply(entry)

    def _apply(self, entry: Json) -> None:
        if entry.get("version", VERSION) != VERSION:
            raise ValueError(
                f"The ledger {self._file} was written by a later version. Upgrade strands-team."
            )
        self.entries.append(entry)
        if "said" in entry:
            self.messages.append(entry["said"])
            self.user, self.blocked = entry.get("user"), []
            self._ended_this_turn, self._this_turn = [], []
            self.cut_off = dict(self.under_way)
            self.learn(USER, entry["said"])
        elif "began" in entry:
            self._begun[entry["tool"]].append(entry["arguments"])
            self.cut_off.pop(entry["began"], None)
            self.under_way[entry["began"]] = Call(entry["tool"], entry["arguments"])
        elif "ended" in entry:
            self._end(entry)
        elif "approval" in entry:
            self.approvals.append(Approval(**entry["approval"]))
            self.learn(USER, " ".join(values_in([entry["changes"], entry.get("reason")])))
        elif "blocked" in entry:
            self.blocked = entry["blocked"]

    def _end(self, entry: Json) -> None:
        self.cut_off.pop(entry["ended"], None)
        if (begun := self.under_way.pop(entry["ended"], None)) and "result" in entry:
            ended = begun.tool, begun.arguments, entry["result"]
            self._ended[begun.tool].append(ended)
            self._ended_this_turn.append(ended)
            if not entry["is_an_agents"]:  # An agent's words don't count as a source.
                self.learn(begun.tool, entry["result"], begun.arguments)


def entries_of(call: Call, *, is_an_agents: bool = False) -> list[Json]:
    """Return the entries for a call that succeeded."""
    return [
        {"began": "earlier", "tool": call.tool, "arguments": call.arguments},
        {"ended": "earlier", "result": call.result, "is_an_agents": is_an_agents},
    ]


def _with_result(ended: _Ended) -> Call:
    tool, arguments, result = ended
    return Call(tool, arguments, as_text(result))
