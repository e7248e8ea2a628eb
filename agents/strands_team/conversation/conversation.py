"""The public class. It locks and loads a conversation, and has `Exchange` handle the message."""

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
    """A stored conversation between one user and a Strands Agent, Swarm or Graph.

    A message that fails can be sent again without repeating its side effects. Everything that lasts
    from one message to the next is in `storage`, so you can create this object for each request.

    Args:
        team: A function that takes `model_for`, and returns a new Agent, Swarm or Graph. It is
            called for every attempt at a message.
        roles: The `Role` of each agent, matched by name, if you use roles. They say who may approve
            a call, and whose earlier reports an agent is shown.
        model_for: A function from an agent's name to its model. It is passed to `team`.
        name: Identifies the conversation within `storage`. It can be any text.
        rules: Rules, such as `Once`, that apply to all the agents.
        effects: The tools that have side effects, or their names. A tool that needs approval is
            included automatically.
        sub_agents: Your own tools that pass a task to other agents, or their names. If a call of
            one fails and the lead agent doesn't try it again, the message fails.
        checkers: Maps a Graph node that gives a verdict to the node whose work it checks. The user
            gets that work instead of the verdict.
        storage: Any Strands `Storage`. By default the conversation lasts as long as this object.
        lock: A function from the conversation's name to an async context manager that only one
            process can hold. Required unless the storage is in memory, on disk or in S3.
        reply: A function from the team's result to the reply's text. By default the reply is the
            last agent's answer.
        limits: Strands' `Limits`, which apply to all the work on one message.
        new_ledger: A function that creates the empty `Ledger` that the rules read.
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
            raise BadMessage("The conversation's name must be a string that is not empty.")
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
        """Send a message. Return the `Reply`, or a `Waiting` if a person has to answer first.

        Args:
            message: What the user says, as text or content blocks, or the result of `answers()`.
            user: Who is speaking. The conversation belongs to the first user who writes to it.
            message_id: Your id for this message. If you send the same id again, you get the stored
                outcome, or the work continues from where it failed.
            invocation_state: Values for your tools and hooks. They are not stored, so pass them
                again with an answer or a retry.

        Raises:
            Refused: The team never satisfied a rule, or a guardrail blocked the message.
            BadMessage: The message is malformed, or reuses the id of a different message.
            NothingWaits: The message answers a request that is not open.
            NotYours: The conversation is another user's, or this user may not approve the call.
            ConcurrencyException: Another message is running in this conversation.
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
        """Send a message as `send` does, and yield events while the team works.

        The last event has the kind "done", and holds the outcome. The team does not wait for a slow
        reader. Closing the stream early cancels the message.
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
        """Remove everything that is stored. An old message id then counts as a new request."""
        async with (files := self._new_files()).locked():
            await Archive(files).delete()

    async def unknown(self) -> list[Call]:
        """Return the side effects that were cut off part-way, and have not been settled yet."""
        async with self._opened() as (archive, journal):
            steps = settling.unknown_in(archive, journal)
        return [Call(step.tool, step.call.arguments) for step in steps]

    async def settle(self, call: Call, *, made: bool, result: str = "Done.") -> None:
        """Record whether a side effect with an unknown outcome really went through.

        This is for the app's operator. It does not check who is asking, so never offer it to users.

        Args:
            call: An item from a reply's `unknown` list, or from `unknown()`.
            made: True if the side effect went through. If False, it may be tried again.
            result: The result that the tool would have returned, if it went through.
        """
        if not isinstance(made, bool):
            raise TypeError(
                "settle() needs made=True if the side effect went through, or made=False if not."
            )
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
            if archive.is_migrated:  # Save now, so that an earlier release refuses to open it.
                await archive.save()
            yield archive, journal
