"""What the user has said and what the tools have done, in one conversation."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..outcomes import Call, Json
from .words import grouped_in, parts_of, values_in, words_in

VERSION = 1
USER = "user"


@dataclass(frozen=True)
class Approval:
    """A person's answer to a call that waited."""

    tool: str
    arguments: Json
    """With the person's changes."""
    approved: bool
    by: str | None


class Ledger:
    """A list of entries, and what follows from them.

    With a `file`, each entry is written there before it counts, and a new process reads it back.
    """

    def __init__(self, file: str | Path | None = None) -> None:
        self.entries: list[Json] = []
        self.user: str | None = None
        """Who sent the latest message."""
        self.messages: list[str] = []
        self.approvals: list[Approval] = []
        self.this_turn: list[Call] = []
        """The calls that have succeeded since the latest message."""
        self.under_way: dict[str, Call] = {}
        self.cut_off: dict[str, Call] = {}
        """Those of them that an earlier process or turn began, and did not see the end of."""
        self.unmade: list[Json] = []
        """The calls that stood blocked when the team last stopped to ask a person."""
        self._made: dict[str, list[Call]] = defaultdict(list)
        self._begun: Counter[str] = Counter()
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._unread: list[tuple[str, str, Any]] = []
        self._file = Path(file) if file else None
        saved = self._file.read_bytes() if self._file and self._file.exists() else b""
        for line in saved.splitlines():
            with suppress(json.JSONDecodeError):  # A crash cut it short, so it never counted.
                self.recall([json.loads(line)])

    def calls(self, tool: str) -> Sequence[Call]:
        """Those that have succeeded, the oldest first."""
        return self._made[tool]

    def all_calls(self) -> Iterable[Call]:
        return (call for calls in self._made.values() for call in calls)

    def times_begun(self, tool: str, arguments: Json) -> int:
        """How often this very call has run, whether or not it succeeded."""
        return self._begun[f"{tool} {arguments}"]

    def sources_of(self, word: str) -> set[str]:
        """USER, and the names of the tools that gave it."""
        unread, self._unread = self._unread, []
        for source, text, asked in unread:
            # A result that repeats a made-up argument is no source for it.
            given = (word for value in values_in(asked) for word in words_in(value))
            made_up = {word for word in given if not self._sources.get(word)}
            for found in {*words_in(text), *grouped_in(text)} - made_up:
                for part in parts_of(found) - made_up:
                    self._sources[part].add(source)
        return self._sources.get(word, set())

    def learn(self, source: str, text: str, asked: Any = None) -> None:
        self._unread.append((source, text, asked))

    def recall(self, entries: Iterable[Json]) -> None:
        """Take in the `entries` of an earlier process."""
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
            raise ValueError(f"{self._file} is a ledger of a later version.")
        self.entries.append(entry)
        if "said" in entry:
            self.messages.append(entry["said"])
            self.user, self.this_turn, self.unmade = entry.get("user"), [], []
            self.cut_off = dict(self.under_way)
            self.learn(USER, entry["said"])
        elif "began" in entry:
            self._begun[f"{entry['tool']} {entry['arguments']}"] += 1
            self.cut_off.pop(entry["began"], None)
            self.under_way[entry["began"]] = Call(entry["tool"], entry["arguments"])
        elif "ended" in entry:
            self._end(entry)
        elif "approval" in entry:
            self.approvals.append(Approval(**entry["approval"]))
            self.learn(USER, " ".join(values_in(entry["changes"])))
        elif "blocked" in entry:
            self.unmade = entry["blocked"]

    def _end(self, entry: Json) -> None:
        self.cut_off.pop(entry["ended"], None)
        if (begun := self.under_way.pop(entry["ended"], None)) and "result" in entry:
            call = Call(begun.tool, begun.arguments, entry["result"])
            self._made[call.tool].append(call)
            self.this_turn.append(call)
            if not entry["is_an_agents"]:  # What an agent said is no source.
                self.learn(call.tool, call.result, call.arguments)
