"""The public class. It locks and loads a conversation, and `Exchange` handles the message."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from strands.storage import InMemoryStorage, Storage
from strands.types.agent import Limits
from strands.types.content import Messages

from ..outcomes import BadMessage, Call, Event, Json, Message, Refused, Reply, Waiting
from ..roles import ModelFor, Role, listed, names_of
from ..rules import Ledger, Rule
from ..rules.hide import hidden
from . import settling
from .exchange import Exchange
from .journal import Journal
from .memory import as_messages
from .messages import Incoming, text_in
from .progress import Progress
from .setup import Setup, Team, no_model
from .status import StatusRequest, status_of
from .storage.archive import Archive
from .storage.files import Lock
from .storage.kinds import files_of
from .storage.record import PastTurn

_running: set[asyncio.Task[Any]] = set()  # The event loop does not keep a task alive.


class Conversation:
    """A user's conversation with a team. Nothing but `storage` is kept between messages.

    Args:
        team: A function that takes `model_for`, and returns a new Agent, Swarm or Graph.
        roles: The roles that the agents are named after, if there are any. They say who may
            approve a call, and whose earlier reports an agent is shown.
        model_for: Gives an agent its model, by the agent's name.
        name: Any text. A conversation of that name in the same `storage` is this one.
        rules: They hold for all the agents.
        effects: The tools that change something. One that waits for a person counts too.
        sub_agents: Your own tools that pass a task to other agents, or their names. If such a
            call fails, the lead must try it again or the message fails.
        checkers: For a Graph's node whose verdict is not for the user, the node whose work the
            user gets instead.
        storage: Any Strands `Storage`. By default the conversation lasts as long as this object.
        lock: A function from the conversation's name to an async context manager that only one
            process can be in. Required unless the storage is in memory, on disk or in S3.
        reply: A function from the team's result to the reply. By default, the last agent's answer.
        limits: The SDK's, for all the work on one message.
        new_ledger: Makes the empty ledger that the rules read.
    """

    def __init__(
        self,
        team: Team,
        roles: Sequence[Role] = (),
        model_for: ModelFor | None = None,
        *,
        name: str = "main",
        rules: Sequence[Rule] = (),
        effects: Any = (),
        sub_agents: Any = (),
        checkers: Mapping[str, str] | None = None,
        storage: Storage | None = None,
        lock: Lock | None = None,
        reply: Callable[[Any], object] | None = None,
        limits: Limits | None = None,
        new_ledger: Callable[[], Ledger] = Ledger,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise BadMessage("Give the conversation a name, as text.")
        effects = listed(effects)
        self._setup = Setup(
            team=team,
            model_for=model_for or no_model,
            roles=roles,
            rules=rules,
            effects={*names_of(effects), *(tool for role in roles for tool in role.ask_first)},
            effects_given_by_name={effect for effect in effects if isinstance(effect, str)},
            sub_agents=set(names_of(sub_agents)),
            checkers=checkers or {},
            reply=reply,
            limits=limits,
            new_ledger=new_ledger,
        )
        self._new_files = files_of(InMemoryStorage() if storage is None else storage, name, lock)

    async def send(
        self,
        message: Message,
        *,
        user: str | None = None,
        message_id: str | None = None,
        invocation_state: Json | None = None,
    ) -> Reply | Waiting:
        """Return the reply, or `Waiting` with the interrupts that a later message answers.

        Args:
            message: What the user says, as text or content blocks, or `answers(...)`.
            user: Who is speaking. The conversation belongs to its first user.
            message_id: Your id for this message. A repeat gets the stored outcome, or goes on
                from where the message failed.
            invocation_state: For the tools and hooks. It is not stored, so give it with an answer
                or a retry too.
        """
        if isinstance(message, StatusRequest):
            return await self._status(user, message_id)  # type: ignore[no-any-return]
        return await self._outcome(Incoming(message, user, message_id, invocation_state or {}))

    async def stream(
        self,
        message: Message,
        *,
        user: str | None = None,
        message_id: str | None = None,
        invocation_state: Json | None = None,
    ) -> AsyncGenerator[Event, None]:
        """As `send`, with events as the work goes on. The last is `done`, and has the outcome.

        The work does not wait for the reader. To close the stream early cancels the message.
        """
        if isinstance(message, StatusRequest):
            yield Event("done", outcome=await self._status(user, message_id))
            return
        incoming, progress = Incoming(message, user, message_id, invocation_state or {}), Progress()
        work = asyncio.create_task(self._outcome(incoming, progress))
        _running.add(work)
        work.add_done_callback(_running.discard)
        try:
            async for event in progress.until(work):
                yield event
        finally:
            if work.cancel():
                await asyncio.wait([work])
        outcome = work.result()
        for piece in progress.rest_of(outcome) if isinstance(outcome, Reply) else ():
            yield piece
        yield Event("done", outcome=outcome)

    async def history(self) -> Messages:
        """Return the user's messages and the replies so far, as Strands messages of text."""
        archive = Archive(self._new_files())
        journal = await archive.load_without_the_lock(self._setup.effects)
        turns = [turn for turn in await archive.turns() if turn.is_from_the_user]
        if journal.opened:
            reply = journal.refusal.text if journal.refusal else ""
            turns.append(PastTurn(said=text_in(journal.opened.content), reply=reply))
        return as_messages(turns)

    async def delete(self) -> None:
        """Remove all that is stored. A message id that comes again is then a new request."""
        async with (files := self._new_files()).locked():
            await Archive(files).delete()

    async def unknown(self) -> list[Call]:
        """Return the effects that were cut off, and have not been settled."""
        async with self._opened() as (archive, journal):
            steps = settling.unknown_in(archive, journal)
        return [Call(step.tool, step.call.arguments) for step in steps]

    async def settle(self, call: Call, *, made: bool, result: str = "Done.") -> None:
        """Record what a person has found out about an unknown effect. It is for the app's
        operator: never put it on a server.

        Args:
            call: One of a reply's `unknown`, or of `unknown()`.
            made: If not, it may be tried again.
            result: What the tool would have given, if it was made.
        """
        if not isinstance(made, bool):
            raise TypeError("Give made=True or made=False.")
        content = hidden(self._setup.rules, [{"text": result or "Done."}]) if made else None
        async with self._opened() as (archive, journal):
            await settling.settle(archive, journal, call, content)

    async def _status(self, user: str | None, message_id: str | None) -> Any:
        return await status_of(self._setup, self._new_files(), user, message_id)

    async def _outcome(
        self, message: Incoming, progress: Progress | None = None
    ) -> Reply | Waiting:
        async with self._opened(message.message_id) as (archive, journal):
            outcome = await Exchange(self._setup, archive, journal, message, progress).outcome()
        if isinstance(outcome, Refused):
            raise outcome
        return outcome

    @asynccontextmanager
    async def _opened(
        self, message_id: str | None = None
    ) -> AsyncIterator[tuple[Archive, Journal]]:
        async with (files := self._new_files()).locked(message_id):
            archive = Archive(files)
            journal = await archive.load(self._setup.effects)
            if archive.is_migrated:  # So that a process of the earlier release now refuses it.
                await archive.save()
            yield archive, journal
