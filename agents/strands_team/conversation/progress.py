"""Carries one message's events from the running agents to the reader of `stream`.

The reply is the text since the last `start` or `tool` event. So when an agent has to write its
reply again, a new `start` event tells the reader to discard the text so far.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from ..outcomes import Event
from ..rules.made_up import MadeUpIds

MAX_UNREAD = 1000
"""A reader that falls further behind than this misses progress events, but never text."""
PIECE = 200

wants_tool_ends = ContextVar("wants_tool_ends", default=False)
"""Set by a server whose protocol needs `tool_end` events. It is a context variable because a server
reaches the conversation only through the app's `stream`, which has no such option."""


class Progress:
    """A queue of events for one message. Agents in any thread can add to it."""

    def __init__(self) -> None:
        self._unread: deque[Event] = deque()
        self._has_news, self._loop = asyncio.Event(), asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._shown: list[str] = []
        """The text since the last `start` or `tool` event."""
        self._speaker, self._has_tool_ends = "", wants_tool_ends.get()

    def tell(self, event: Event) -> None:
        if event.kind in ("tool", "tool_end") and not self._has_tool_ends:
            if event.kind == "tool_end":
                return
            event = replace(event, call="")
        must_arrive = event.kind == "text"
        if event.kind == "text":
            self._shown.append(event.text)
        elif event.kind == "end":
            self._speaker = event.agent
        elif event.kind != "tool_end" and self._shown:
            self._shown, must_arrive = [], True
        if must_arrive or len(self._unread) < MAX_UNREAD:
            self._unread.append(event)
            if threading.get_ident() == self._thread:
                self._has_news.set()
            else:  # A tool runs an agent in a thread.
                self._loop.call_soon_threadsafe(self._has_news.set)

    async def until(self, work: asyncio.Task[Any]) -> AsyncIterator[Event]:
        """Yield events as they arrive, until `work` is done and the queue is empty."""
        work.add_done_callback(lambda _: self._has_news.set())
        while self._unread or not work.done():
            if self._unread:
                yield self._unread.popleft()
            else:
                await self._has_news.wait()
                self._has_news.clear()

    def rest_of(self, reply: str) -> list[Event]:
        """Return the events for the text that was held back, and for the library's notices."""
        shown, speaker = "".join(self._shown), self._speaker
        rest = reply.removeprefix(shown)
        pieces = [
            Event("text", speaker, text=rest[n : n + PIECE]) for n in range(0, len(rest), PIECE)
        ]
        if reply.startswith(shown):
            return pieces
        return [Event("start", speaker), *pieces, Event("end", speaker)]

    def middleware(self, may_show: Callable[[], bool], made_up: MadeUpIds) -> Any:
        """Return middleware for model calls that streams the text as it is written."""

        async def show(context: Any, call_the_model: Any) -> AsyncIterator[Any]:
            writer = _Writer(self, context.agent.name, made_up) if may_show() else None
            async for event in call_the_model(context):
                if writer:
                    writer.take(event)
                yield event
            if writer:
                writer.end()

        return show

    def begin_again(self, agent: str) -> None:
        """Tell the reader to discard any text so far, because a new reply follows."""
        if self._shown:
            self.tell(Event("end", agent))
            self.tell(Event("start", agent))


class _Writer:
    """Streams one model reply. It holds back only outer white space, and an incomplete id."""

    def __init__(self, progress: Progress, agent: str, made_up: MadeUpIds) -> None:
        self.progress, self.agent, self.made_up = progress, agent, made_up
        self._held, self._has_begun, self._block_has_text = "", False, False

    def take(self, event: Any) -> None:
        if isinstance(piece := event.get("data"), str):
            self._held, self._block_has_text = self._held + piece, True
            self._show(len(self._held) - len(self.made_up.ids.open_end(self._held)))
        elif self._block_has_text and "contentBlockStop" in event.get("event", ()):
            # An agent's result has a new line after each block of text.
            self._held, self._block_has_text = self._held + "\n", False
            self.end()

    def end(self) -> None:
        self._show(len(self._held))

    def _show(self, length: int) -> None:
        ready = self._held[:length].rstrip()
        self._held = self._held[len(ready) :]
        if text := ready if self._has_begun else ready.lstrip():
            if not self._has_begun:
                self._has_begun = True
                self.progress.begin_again(self.agent)
            self.progress.tell(Event("text", self.agent, text=self.made_up.masked(text)))
