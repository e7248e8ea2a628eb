"""Writes each effect down before and after it is made, so that a second try does not repeat it.

A message that fails, or whose process is killed, is tried again from its start. So is the work of
an agent that fails. Only these notes are left of the first try.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Sequence
from traceback import walk_tb
from typing import Any

from strands import Agent
from strands.hooks import AfterInvocationEvent
from strands.middleware import ExecuteToolContext, ExecuteToolStage, ToolResultEvent
from strands.types.session import decode_bytes_values

from ..outcomes import NotMade
from ..rules import Attempt, Ledger, Objection, Rule
from ..rules.calls import attempt_of, identity
from ..rules.hide import hidden
from ..rules.words import ids_in
from ..snapshots import plain
from .record import Effect

log = logging.getLogger(__name__)

CANCELLED = "The message was cancelled."


class Effects:
    """For one try at one message. `save` must store `noted`."""

    def __init__(
        self,
        tools: Collection[str],
        noted: list[Effect],
        said: str,
        rules: Sequence[Rule],
        ledger: Ledger,
        save: Callable[[], Awaitable[None]],
    ) -> None:
        self.tools, self.noted, self.said = tools, noted, said
        self.rules, self.ledger, self.save = rules, ledger, save
        previous = next((text for text in reversed(ledger.messages) if text != said), said)
        self.loose = [e for e in noted if e.is_loose and _may_be_meant(e, {said, previous})]
        """Those that no agent at work remembers, and those whose outcome is unknown."""
        self.reused: list[Effect] = []
        self.in_the_way: list[Effect] = []
        """Those for whose sake a call was blocked."""
        self._made_by: dict[str, list[Effect]] = {}
        self._lost = [e for e in noted if e.content and not e.is_in_the_ledger]
        self._is_stopped, self._running = False, 0
        self._sender = asyncio.current_task()
        self._earlier_cancels = self._cancels()

    def _cancels(self) -> int:
        return self._sender.cancelling() if self._sender else 0

    def _raise_if_cancelled(self) -> None:
        """A cancel takes a few loop ticks to reach `stop`, but its task counts it at once."""
        if self._is_stopped or self._cancels() > self._earlier_cancels:
            raise RuntimeError(CANCELLED)

    def stop(self) -> Awaitable[None]:
        """No further effect starts. Await it for the end of those that are running."""
        self._is_stopped = True
        return self._until_none_runs()

    async def _until_none_runs(self) -> None:
        while self._running:
            await asyncio.sleep(0.01)

    def tell_the_ledger(self, *, of_this_message: bool) -> None:
        """Of the effects of a lost try, so that a rule counts them. One that is asked for again
        gets there as any call does."""
        for effect in self._lost:
            if of_this_message or effect.said != self.said:
                self._lost = without(self._lost, effect)
                self.ledger.note(began="lost", tool=effect.tool, arguments=effect.arguments)
                self.ledger.note(ended="lost", result=effect.call.result, is_an_agents=False)

    def watch(self, agent: Agent) -> None:
        agent.add_middleware(ExecuteToolStage, self._run)
        agent.add_hook(self._loosen_if_failed, AfterInvocationEvent)

    def _loosen_if_failed(self, event: AfterInvocationEvent) -> None:
        """An agent that fails leaves no report, and its lead may ask another to do the same."""
        result = event.result
        if not result or result.stop_reason not in ("end_turn", "interrupt", "tool_use"):
            self.loose += self._made_by.pop(identity(event.agent), [])

    async def _run(self, context: ExecuteToolContext, run: Any) -> AsyncGenerator[Any, None]:
        if not context.tool or context.tool.tool_name not in self.tools:
            async for event in run(context):
                yield event
            return
        call = attempt_of(context.agent, context.tool_use, context.tool)
        made = self._made_by.setdefault(identity(context.agent), [])
        if earlier := next((e for e in self.loose if e.content and is_same(e, call)), None):
            self.loose, self._lost = without(self.loose, earlier), without(self._lost, earlier)
            self.reused.append(earlier)
            earlier.also_for.append(self.said)
            made.append(earlier)
            content, name = decode_bytes_values(earlier.content), context.tool_use["toolUseId"]
            yield ToolResultEvent({"toolUseId": name, "status": "success", "content": content})
            return
        self._running += 1
        try:
            async for event in self._make(call, made, context, run):
                yield event
        finally:
            self._running -= 1

    async def _make(
        self, call: Attempt, made: list[Effect], context: ExecuteToolContext, run: Any
    ) -> AsyncGenerator[Any, None]:
        effect = await self._begin(call)
        async for event in run(context):
            if isinstance(event, ToolResultEvent) and event.tool_result["status"] == "success":
                content = hidden(self.rules, event.tool_result["content"])
                effect.content = plain(content) or [{"text": "Done."}]
                made.append(effect)
                await self._save_if_possible()
            elif isinstance(event, ToolResultEvent) and not _did_nothing(event, context.tool):
                self.loose.append(effect)
            elif isinstance(event, ToolResultEvent) or "tool_interrupt_event" in event:
                self.noted[:] = without(self.noted, effect)
                await self._save_if_possible()
            yield event

    async def _begin(self, call: Attempt) -> Effect:
        """If this cannot be written down, the effect is not made."""
        arguments, about = plain(call.arguments), sorted(about_of(call, self.ledger))
        effect = Effect(tool=call.tool, arguments=arguments, said=self.said, about=about)
        self._raise_if_cancelled()
        self.noted.append(effect)
        try:
            await self.save()
            self._raise_if_cancelled()
        except BaseException:
            self.noted[:] = without(self.noted, effect)
            await self._save_if_possible()
            raise
        return effect

    async def _save_if_possible(self) -> None:
        """To raise now would tell the agent that the effect has failed. What is stored already
        says that its outcome is unknown, which is safe."""
        try:
            await self.save()
        except Exception:
            log.exception("An effect's outcome could not be stored.")


class NotAgain(Rule):
    """Blocks a call whose outcome is unknown, or that may be an earlier try's in other words."""

    def __init__(self, tool: str, effects: Effects) -> None:
        self.tool, self.effects = tool, effects

    def objection(self, call: Attempt, ledger: Ledger) -> Objection | None:
        loose = [effect for effect in self.effects.loose if effect.tool == self.tool]
        if any(effect.content and is_same(effect, call) for effect in loose):
            return None  # It is given the first result.
        self.effects.tell_the_ledger(of_this_message=False)
        for effect in loose:
            about = about_of(call, ledger)
            is_apart = effect.about and about and about.isdisjoint(effect.about)
            is_open = not (effect.content and effect.is_told) or effect.said == self.effects.said
            if is_open and not is_apart:
                self.effects.in_the_way.append(effect)
                return Objection(story_of(effect), is_done=is_same(effect, call))
        return None


def _may_be_meant(effect: Effect, messages: set[str]) -> bool:
    """Once the user has been told of it, only the same message or the very next is a second try.
    Later on, the same call is a new wish, such as a second instalment."""
    is_known = effect.content and effect.is_told
    return not is_known or not messages.isdisjoint([effect.said, *effect.also_for])


def story_of(effect: Effect) -> str:
    if effect.content:
        return f"{effect.call} was made in an earlier try, and is not made again."
    return (
        f"{effect.call} was cut off, so nobody knows whether it was made. "
        "It is not tried again. A person must check."
    )


def about_of(call: Attempt, ledger: Ledger) -> set[str]:
    """An id that an agent made up, such as a reference, may be another in each try."""
    return {word for word in ids_in(call.arguments) if ledger.sources_of(word)}


def is_same(effect: Effect, call: Any) -> bool:
    return bool(effect.tool == call.tool and effect.arguments == plain(call.arguments))


def without(effects: Sequence[Effect], one: Effect) -> list[Effect]:
    """Two effects may be equal, and still be two."""
    return [effect for effect in effects if effect is not one]


def _did_nothing(event: ToolResultEvent, tool: Any) -> bool:
    """Whether a call that failed is known to have changed nothing."""
    if not (error := event.exception):
        # A function has chosen to say so. An MCP client says the same of a lost connection.
        return not hasattr(tool, "mcp_client")
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    places = {(frame.f_globals["__name__"], frame.f_code.co_name) for frame in frames}
    return isinstance(error, NotMade) or ("strands.tools.decorator", "validate_input") in places
