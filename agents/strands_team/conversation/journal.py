"""The journal of the open message: its entries, and the state that they add up to."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator

from ..approval import changes_in, edited, is_yes, reason_in
from ..outcomes import NO_USAGE, Json, Waiting
from . import entries as kinds
from .encoding import dumps
from .entries import Answer, CallStatus, Entry, ModelReply, Opened, Question, RecordedCall

log = logging.getLogger(__name__)

Write = Callable[[bytes, bool], Awaitable[None]]
"""Stores one line of a journal. If given `True`, all lines so far must survive a power cut."""


class Journal:
    """The recorded steps of one message. Entries are numbered in the order they were added."""

    def __init__(self, stored: Iterable[tuple[int, Entry]], write: Write | None) -> None:
        self.opened: Opened | None = None
        self.received: dict[str, kinds.Received] = {}
        """The ids under which the message and its answers were sent."""
        self.replies: dict[str, ModelReply] = {}
        self.calls: dict[str, RecordedCall] = {}
        self.nodes: dict[str, kinds.NodeOutput] = {}
        self.questions: dict[str, Question] = {}
        self.answers: dict[str, Answer] = {}
        self.note = ""
        """A summary of what had been done when the open questions were asked."""
        self.refusal: kinds.WasRefused | None = None
        self.usage = Counter(NO_USAGE)
        self.first: dict[str, int] = {}
        """The number of the first entry for each key, and for each question's id."""
        self.last: dict[str, int] = {}
        self._attempts: list[int] = []
        self._starts_and_failures: dict[str, list[tuple[int, bool]]] = defaultdict(list)
        """For each agent, the number of each entry at which it started (True) or raised (False)."""
        self.is_stored = False
        self.stopped: kinds.Stopped | None = None
        """How the last attempt ended, unless another entry has followed."""
        self._inside: dict[str, dict[str, None]] = defaultdict(dict)
        self._round = 0
        self.round_of: dict[str, int] = {}
        self._write, self._count = write, 0
        self._lock = threading.RLock()  # A tool may run an agent in a thread.
        self._unsaved: list[bytes] = []
        self._opening: list[bytes] = []
        for number, entry in sorted(stored, key=lambda pair: pair[0]):
            self._count, self.is_stored = number, True
            self._apply(entry)

    @property
    def id(self) -> str:
        return self.opened.id if self.opened else ""

    def effects(self) -> list[RecordedCall]:
        """Return the side effects that went through or may have, in the order they began."""
        return [step for step in list(self.calls.values()) if step.may_have_changed_something]

    def own_effects(self) -> list[RecordedCall]:
        """Return the side effects, except those from before the message was last closed."""
        return [step for step in self.effects() if not step.is_from_a_closed_try]

    def unknown(self) -> list[RecordedCall]:
        return [step for step in self.own_effects() if step.status == CallStatus.UNKNOWN]

    def left_waiting(self) -> list[RecordedCall]:
        """Return the remote calls that are waiting for approval, each with the status unknown.

        That is their status if the message ends now. The service may have had side effects before
        it asked, and someone may still answer at the service.
        """
        return [
            step.model_copy(update={"status": CallStatus.UNKNOWN})
            for step in list(self.calls.values())
            if step.is_remote and step.status == CallStatus.PAUSED
        ]

    def made(self) -> list[RecordedCall]:
        return [step for step in self.own_effects() if step.status == CallStatus.DONE]

    def unanswered(self) -> list[Question]:
        return [one for one in self.questions.values() if one.id not in self.answers]

    def waiting(self) -> Waiting | None:
        questions = self.unanswered()
        return Waiting([one.interrupt for one in questions], self.note) if questions else None

    def last_questions(self) -> set[str]:
        """Return the ids of the questions that were asked the last time the team waited."""
        return {name for name, round_ in self.round_of.items() if round_ == self._round}

    def take_back_the_last_answers(self) -> None:
        for name in self.last_questions():
            self.answers.pop(name, None)

    def approval_entries(self) -> list[Json]:
        """Return the answers as entries for the rules' ledger."""
        entries = []
        for name, answer in self.answers.items():
            if call := self.questions[name].call:
                said = answer.response
                approval: Json = {"tool": call.tool, "arguments": edited(call.arguments, said)}
                approval |= {"approved": is_yes(said), "by": answer.by}
                told = {"changes": changes_in(said), "reason": reason_in(said)}
                entries.append({"approval": approval, **told})
        return entries

    def had_started(self, run: str, number: int) -> bool:
        """Return whether the agent `run` had started, and had not raised, by the entry `number`.

        Only the attempt that wrote that entry counts.
        """
        began = max((start for start in self._attempts if start < number), default=0)
        changes = [
            is_a_start
            for at, is_a_start in self._starts_and_failures.get(run, ())
            if began < at < number
        ]
        return changes[-1:] == [True]

    def has_raised(self, run: str) -> bool:
        return [is_a_start for _, is_a_start in self._starts_and_failures.get(run, [])[-1:]] == [
            False
        ]

    def keys_inside(self, key: str) -> list[str]:
        """Return the keys of all the steps nested in this one, in the order they began."""
        return [inner for inner in list(self._inside.get(key, ())) if inner in self.first]

    def open(self, *entries: Entry) -> None:
        """Begin a message. These entries are stored with its first step."""
        self.add(*entries)
        self._opening, self._unsaved = self._unsaved, []

    def add(self, *entries: Entry) -> None:
        """Add entries, which are stored with the next `save`."""
        with self._lock:
            for entry in entries:
                self._count += 1
                self._apply(entry)
                fields = entry.model_dump(exclude_defaults=True) | {"kind": entry.kind}
                self._unsaved.append(dumps([self._count, fields]))

    async def save(self, *entries: Entry, durable: bool = False) -> None:
        """Add these entries, and store all the entries that are not stored yet.

        Each call writes its own line, so that no writer waits for another. Waiting could deadlock,
        because a synchronous tool can block the event loop on which another writer runs.
        """
        with self._lock:
            self.add(*entries)
            opening, lines, self._unsaved = self._opening, self._unsaved, []
        if not (self._write and lines):
            return
        content = b"[" + b",".join([*opening, *lines]) + b"]\n"
        try:
            await self._write(content, durable)
        except BaseException:
            with self._lock:
                self._unsaved[:0] = lines
            raise
        self._opening, self.is_stored = [], True

    async def try_to_save(self, *entries: Entry) -> None:
        """Save, and only log a failure.

        The next save writes the entries again, and no side effect starts until a save succeeds.
        """
        try:
            await self.save(*entries)
        except Exception as error:
            log.warning(
                "A step could not be stored, and will be written with the next one: %s", error
            )

    def _apply(self, entry: Entry) -> None:
        self.stopped = entry if isinstance(entry, kinds.Stopped) else None
        match entry:
            case Opened():
                self.opened = entry
            case kinds.Received():
                self.received[entry.message_id] = entry
            case kinds.AttemptStarted():
                self._attempts.append(self._count)
            case kinds.AgentStarted():
                self._starts_and_failures[entry.key].append((self._count, True))
                self._number(entry.key)
            case kinds.AgentRaised():
                self._starts_and_failures[entry.key].append((self._count, False))
            case ModelReply():
                if entry.key not in self.replies:  # Otherwise this only adds the model's state.
                    self.usage.update(entry.usage)
                self.replies[entry.key] = entry
                self._number(entry.key)
            case kinds.UnusableReply():
                self.usage.update(entry.usage)
            case RecordedCall():
                self.calls[entry.key] = entry
                self._number(entry.key)
            case kinds.NodeOutput():
                self.nodes[entry.key] = entry
                self._number(entry.key)
            case Question():
                self._round += len(self.answers) == len(self.questions)
                self.questions[entry.id], self.round_of[entry.id] = entry, self._round
                self._number(entry.id)
            case Answer():
                self.answers[entry.id] = entry
                self._number(entry.id)
            case kinds.Waited():
                self.note = entry.note
            case kinds.WasRefused():
                self.refusal = entry
            case kinds.Forgotten():
                for key in entry.keys:
                    for table in (self.replies, self.calls, self.nodes, self.first, self.last):
                        table.pop(key, None)

    def _number(self, key: str) -> None:
        self.first.setdefault(key, self._count)
        self.last[key] = self._count
        for outer in ancestors(key):
            self._inside[outer][key] = None


def ancestors(key: str) -> Iterator[str]:
    """Yield the keys of the steps that contain this one, the nearest first."""
    while key := key.rpartition("/")[0]:
        yield key
