"""The events of one message, from the agents at work to whoever reads the stream."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import Any

from strands import Agent, hooks
from strands.middleware import InvokeModelContext, InvokeModelStage

from ..outcomes import Event
from ..rules.calls import REPLY

MOST_UNREAD = 1000
"""A reader that is further behind misses progress, and never text."""
PIECE = 200


class Progress:
    def __init__(self) -> None:
        self._unread: deque[Event] = deque()
        self._has_news, self._loop = asyncio.Event(), asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._at_work: set[int] = set()
        self._shown = self._speaker = ""

    def tell(self, event: Event) -> None:
        if event.kind == "text" or len(self._unread) < MOST_UNREAD:
            self._unread.append(event)
            if threading.get_ident() == self._thread:
                self._has_news.set()
            else:  # A tool runs an agent in a thread.
                self._loop.call_soon_threadsafe(self._has_news.set)

    async def until(self, work: asyncio.Task[Any]) -> AsyncIterator[Event]:
        work.add_done_callback(lambda _: self._has_news.set())
        while self._unread or not work.done():
            if self._unread:
                yield self._unread.popleft()
            else:
                await self._has_news.wait()
                self._has_news.clear()

    def rest_of(self, reply: str) -> list[Event]:
        """The pieces that were held back."""
        starts = range(len(self._shown), len(reply), PIECE)
        return [Event("text", self._speaker, text=reply[at : at + PIECE]) for at in starts]

    def watch(self, agent: Agent, is_the_reply: Callable[[InvokeModelContext], bool]) -> None:
        """`is_the_reply` tells if all that a model is about to write is sure to be the reply."""

        async def passing_on(context: InvokeModelContext, run: Any) -> AsyncGenerator[Any, None]:
            is_live, written = is_the_reply(context), ""
            async for event in run(context):
                if is_live:
                    written += _text_in(event, written)
                    self._show(agent.name, written.strip())
                yield event

        agent.add_middleware(InvokeModelStage, passing_on)
        agent.hooks.add_callback(hooks.BeforeInvocationEvent, self._start)
        agent.hooks.add_callback(hooks.BeforeToolCallEvent, self._tool, order=200)
        agent.hooks.add_callback(hooks.AfterModelCallEvent, self._never_start_over, order=200)
        agent.hooks.add_callback(hooks.AfterInvocationEvent, self._end, order=200)

    def _show(self, agent: str, so_far: str) -> None:
        if piece := so_far[len(self._shown) :]:
            self._shown = so_far
            self.tell(Event("text", agent, text=piece))

    def _start(self, event: hooks.BeforeInvocationEvent) -> None:
        if id(event.agent) not in self._at_work:  # One that is sent back has not ended.
            self._at_work.add(id(event.agent))
            self.tell(Event("start", event.agent.name))

    def _tool(self, event: hooks.BeforeToolCallEvent) -> None:
        """A name that is no tool's is only a model's words."""
        tool = event.selected_tool
        if tool and not event.cancel_tool and tool.tool_name != REPLY:
            self.tell(Event("tool", event.agent.name, tool=tool.tool_name))

    def _never_start_over(self, event: hooks.AfterModelCallEvent) -> None:
        """What has been shown cannot be taken back, so a call that breaks after that fails."""
        event.retry = event.retry and not self._shown

    def _end(self, event: hooks.AfterInvocationEvent) -> None:
        if not event.resume:
            self._at_work.discard(id(event.agent))
            self._speaker = event.agent.name
            self.tell(Event("end", event.agent.name))


def _text_in(event: Any, written: str) -> str:
    """An agent's result has a new line after each block of text."""
    if written and "contentBlockStop" in event.get("event", ()):
        return "\n"
    return str(event.get("data", ""))
