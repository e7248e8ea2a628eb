"""What a Swarm or a Graph is told of earlier turns. Each is built anew for every message."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from strands.hooks import BeforeInvocationEvent, HookRegistry

from .record import PastTurn

EARLIER = "Earlier in this conversation:"


class History:
    """A hook that puts the earlier turns before an agent's first message.

    It has the user's messages, the replies, a Swarm's notes, and the reports of `sources`.
    """

    def __init__(self, turns: Sequence[PastTurn], sources: Collection[str]) -> None:
        self.turns, self.sources = turns, sources

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        registry.add_callback(BeforeInvocationEvent, self._tell)

    def _tell(self, event: BeforeInvocationEvent) -> None:
        # Models wrote much of it, so it goes in a message. The system prompt would trust it.
        if self.turns and event.messages and not event.agent.messages:
            first, *rest = event.messages
            text = "\n".join([EARLIER, *(line for t in self.turns for line in self._lines(t))])
            event.messages = [{**first, "content": [{"text": text}, *first["content"]]}, *rest]

    def _lines(self, turn: PastTurn) -> Iterator[str]:
        yield f"User: {turn.said}"
        for name, report in turn.reports.items():
            if name in self.sources and report not in turn.reply:
                yield f"Report from {name}: {report}"
        yield from (f"Notes: {note}" for note in turn.notes)
        yield f"Reply: {turn.reply}"
