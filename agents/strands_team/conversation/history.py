"""Shows agents the earlier turns, and drops the oldest when the context window is full."""

from collections.abc import Collection, Sequence
from typing import Any

from strands.hooks import AfterModelCallEvent, BeforeInvocationEvent
from strands.types.content import Message
from strands.types.exceptions import ContextWindowOverflowException

from .storage.record import PastTurn

EARLIER = "Earlier in this conversation:"
NOW = "That is the end of the earlier conversation. The user has now sent a new message:"
FORGOTTEN = "This conversation has grown too long, so the team no longer sees its oldest messages."


class EarlierTurns:
    """The earlier turns. `first` is the index of the oldest one that agents are still shown."""

    def __init__(self, turns: Sequence[PastTurn] = ()) -> None:
        self.turns, self.first = turns, 0

    def text(self, sources: Collection[str]) -> str:
        """Return a transcript of the messages, replies, Swarm notes and reports from `sources`."""
        lines = [EARLIER]
        for turn in self.turns[self.first :]:
            lines.append(f"User: {turn.said}")
            for name, report in turn.reports.items():
                if name in sources and report not in turn.reply:
                    lines.append(f"Report from {name}: {report}")
            lines += [f"Notes: {note}" for note in turn.notes]
            lines.append(f"Reply: {turn.reply}")
        return "\n".join([*lines, "", NOW, ""])


class History:
    """A hook that puts a transcript of the earlier turns before an agent's first message."""

    def __init__(self, past: EarlierTurns, sources: Collection[str]) -> None:
        self.past, self.sources = past, sources

    def register_hooks(self, registry: Any, **_: Any) -> None:
        registry.add_callback(BeforeInvocationEvent, self._tell)
        registry.add_callback(AfterModelCallEvent, self._make_room)

    def _tell(self, event: BeforeInvocationEvent) -> None:
        # Models wrote much of this text, so keep it out of the system prompt, which is trusted.
        if self.past.turns and event.messages and not event.agent.messages:
            first, *rest = event.messages
            told: Any = {"text": self.past.text(self.sources)}
            event.messages = [{**first, "content": [told, *first["content"]]}, *rest]

    def _make_room(self, event: AfterModelCallEvent) -> None:
        """Drop the older half of the turns when the context window is full, and retry the call."""
        if not (is_full(event) and self.past.turns):
            return
        told = event.agent.messages[0]["content"][0]
        if not told.get("text", "").startswith(f"{EARLIER}\n"):
            return
        if told["text"] == self.past.text(self.sources):  # Otherwise another agent has cut it down.
            if self.past.first == len(self.past.turns):
                return
            self.past.first += (len(self.past.turns) - self.past.first + 1) // 2
        told["text"], event.retry = self.past.text(self.sources), True


class OwnHistory:
    """A hook that shortens the history when the team is one Agent and its context window is full.

    The agent's first `count` messages are from earlier turns. The SDK's own conversation managers
    are not used for this. They never drop the first message, which may be the long paste that fills
    the window, and they silently drop tool results that the current turn needs.
    """

    def __init__(self) -> None:
        self.count = 0
        self.dropped: list[Message] = []

    def register_hooks(self, registry: Any, **_: Any) -> None:
        registry.add_callback(AfterModelCallEvent, self._make_room)

    def _make_room(self, event: AfterModelCallEvent) -> None:
        """Drop the older half of the earlier messages, cutting just before a user's message."""
        if not is_full(event):
            return
        messages = event.agent.messages
        if not self.count:  # This turn is too long by itself, so keep the history after all.
            messages[:0], self.dropped = self.dropped, []
            return
        later = range(max(1, self.count // 2), min(self.count, len(messages)))
        starts = (n for n in later if _is_the_users(messages[n]))
        end = next(starts, min(self.count, len(messages) - 1))
        self.dropped += messages[:end]
        del messages[:end]
        self.count, event.retry = self.count - end, bool(end)


def is_full(event: AfterModelCallEvent) -> bool:
    """Return whether the model call failed because the context window is full."""
    if event.stop_response:
        return str(event.stop_response.stop_reason) == "model_context_window_exceeded"
    return isinstance(event.exception, ContextWindowOverflowException)


def _is_the_users(message: Message) -> bool:
    return message["role"] == "user" and not any("toolResult" in b for b in message["content"])
