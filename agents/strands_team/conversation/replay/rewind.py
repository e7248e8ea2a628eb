"""Chooses the steps to forget after a failure, so that a retry does not replay the same failure.

A step that leads to a side effect or to a question is never forgotten.
"""

from collections.abc import Iterable

from ..journal import Journal, ancestors
from .positions import MODEL_REPLY, reply_of, run_of


class Rewind:
    """Collects, in `keys`, the steps to forget."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.keys: set[str] = set()
        pinned = {step.key: journal.last[step.key] for step in journal.effects()}
        for question in journal.questions.values():
            pinned[question.key] = max(journal.last[question.id], pinned.get(question.key, 0))
        self._last_pinned = max(pinned.values(), default=0)
        self._pinned = {step.key for step in journal.effects()}
        self._leads_to_one = {outer for key in pinned for outer in (key, *ancestors(key))}

    def to_the_last_effect(self) -> None:
        """Forget every step after the last side effect or question."""
        steps = [*self.journal.replies, *self.journal.calls]
        self.keys |= {key for key in steps if self.journal.last[key] > self._last_pinned}

    def after_failed_agents(self, runs: Iterable[str]) -> None:
        """Forget the replies that each of these agents wrote after its own last side effect."""
        for run in runs:
            for reply in reversed(self._replies_of(run)):
                if reply in self._leads_to_one:
                    break
                self._forget(reply)

    def after_call(self, key: str, *, keep_it: bool = False) -> None:
        """Forget a call's result, and each later reply whose model had seen that result."""
        while key:
            if self.was_built_on(key) or (key in self._pinned and not keep_it):
                return
            if not keep_it:
                self.keys.add(key)
            for reply in self._replies_after(key):
                self._forget(reply)
            key = next((outer for outer in ancestors(key) if outer in self.journal.calls), "")
            keep_it = False

    def was_built_on(self, key: str) -> bool:
        """Return whether the call must be kept, because a reply that saw its result must be."""
        return not self._leads_to_one.isdisjoint(self._replies_after(key))

    def _replies_after(self, key: str) -> list[str]:
        replies, own = self._replies_of(run := run_of(key)), reply_of(key, run)
        return replies[replies.index(own) + 1 :] if own in replies else []

    def _replies_of(self, run: str) -> list[str]:
        replies: list[str] = []
        while (key := f"{run}/{MODEL_REPLY}{len(replies) + 1}") in self.journal.replies:
            replies.append(key)
        return replies

    def _forget(self, key: str) -> None:
        self.keys |= {key, *self.journal.keys_inside(key)}
