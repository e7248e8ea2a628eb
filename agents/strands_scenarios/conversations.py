"""Conversations that outlast their process. Each is one JSON file in the SDK's `Storage`.

A team is built for each message, and its sessions work in memory. They are stored together once
the message is done, so that a crash cannot leave them half written.
"""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from strands.interrupt import Interrupt
from strands.storage import InMemoryStorage, Storage
from strands.types.exceptions import ConcurrencyException

from .effects import Effect, Effects
from .messages import NOTES, Json, Message, NothingWaits, Send, StillWaiting
from .rules import Refused, Rule
from .task import Role

VERSION, MAX_CHARACTERS = 1, 1_000_000
NOT_TAKEN = "Your message was not taken, as the team waits for a person. Answer that first."


class BadMessage(ValueError):
    """The message, or the conversation's name, cannot be used."""


FOR_THE_USER = BadMessage, NothingWaits, ConcurrencyException, Refused
"""The errors whose words may be shown to whoever sent the message."""


def words_of(error: Exception) -> str:
    return str(error.args[0])  # A KeyError would put them in quotes.


@dataclass(frozen=True)
class Waiting:
    """The team waits for a person. Send `answers({interrupt.id: "yes", ...})` to go on."""

    interrupts: Sequence[Interrupt]
    note: str = ""

    def __str__(self) -> str:
        return self.note or "The team waits for a person."


class Conversation:
    """`locks` is a folder that all the processes of a machine share."""

    def __init__(self, name: str, storage: Storage, locks: Path) -> None:
        if not isinstance(name, str) or not name.strip():
            raise BadMessage("Give the conversation a name, as text.")
        # Whatever the name is, the key is one plain file name.
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
        key = f"{re.sub('[^a-z0-9]', '', name.lower())[:20]}_{digest[:32]}"
        self.name, self.storage, self.key = name, storage, f"{key}.json"
        locks.mkdir(parents=True, exist_ok=True)
        self._lock_file, self._writing = locks / key, asyncio.Lock()
        self._sessions: Json = {}
        self._effects: list[Effect] = []

    async def send(
        self,
        message: Message,
        build: Callable[..., Send],
        roles: Sequence[Role],
        rules: Sequence[Rule] = (),
        effects: Collection[Any] = (),
    ) -> str | Waiting:
        """`build(roles, rules=, storage=)` makes the team. `effects` are the tools that change
        something, and a tool that waits for a person counts as one."""
        _check(message)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._lock_file).acquire(blocking=False))
            except Timeout:
                raise ConcurrencyException("The team is at work on an earlier message.") from None
            sessions = await self._load()
            listed = [effects] if isinstance(effects, str) or callable(effects) else effects
            tools = {str(getattr(tool, "tool_name", tool)) for tool in listed}
            tools |= {tool for role in roles for tool in role.ask_first}
            made = Effects(tools, self._effects, message, self._save)
            roles = [_with_hook(role, made) for role in roles]
            try:
                outcome = await build(roles, rules=[*made.rules(), *rules], storage=sessions)(
                    message
                )
            except StillWaiting as error:
                return Waiting(error.interrupts, NOT_TAKEN)
            except Refused as error:  # The team came to an end, and remembers why.
                told = await self._keep(sessions, made, is_over=True)
                raise Refused(
                    " ".join([*(t for t in told if t not in str(error)), str(error)])
                ) from None
            except Exception as error:
                for effect in self._effects:
                    error.add_note(str(effect))
                raise
            told = await self._keep(sessions, made, is_over=isinstance(outcome, str))
            if isinstance(outcome, str):
                return "\n".join([*told, outcome])
            return Waiting(outcome.interrupts or (), " ".join(told))

    async def _load(self) -> Storage:
        if saved := await self.storage.read(self.key):
            try:
                stored = json.loads(saved)
                if stored["version"] != VERSION:
                    raise ValueError(f"it has version {stored['version']}, and not {VERSION}")
                self._sessions = dict(stored["sessions"])
                self._effects = [Effect(**effect) for effect in stored["effects"]]
            except (ValueError, LookupError, TypeError) as error:
                raise RuntimeError(
                    f"{self.key} cannot be read, and is left alone: {error}"
                ) from error
        sessions = InMemoryStorage()
        for key, content in self._sessions.items():
            await sessions.write(key, json.dumps(content).encode())
        return sessions

    async def _keep(self, sessions: Storage, made: Effects, *, is_over: bool) -> list[str]:
        """Stores the team's state. Gives what the user must be told of earlier tries."""
        keys = await sessions.list("")
        self._sessions = {key: json.loads(await sessions.read(key) or "") for key in keys}
        left = made.keep(is_over=is_over)
        ledger = self._sessions[NOTES]["ledger"]
        for effect in left:  # The rules must know of it from now on.
            name = f"earlier try {len(ledger)}"
            ledger.append({"began": name, "tool": effect.tool, "arguments": effect.arguments})
            if effect.result:
                text = "\n".join(str(*block.values()) for block in effect.result["content"])
                ledger.append({"ended": name, "result": text, "is_an_agents": False})
        await self._save()
        return [
            *map(str, left),
            *(str(e) for e in made.reused if e.is_reported or e.message != made.message),
        ]

    async def _save(self) -> None:
        async with self._writing:
            stored = {"version": VERSION, "name": self.name, "sessions": self._sessions}
            stored["effects"] = list(map(asdict, self._effects))
            await self.storage.write(self.key, json.dumps(stored, default=str).encode())


def _check(message: Any) -> None:
    def is_an_answer(part: Any) -> bool:
        match part:
            case {"interruptResponse": {"interruptId": str(), "response": response}}:
                return response is not None and len(part) == 1
        return False

    if not isinstance(message, str):
        if not (isinstance(message, list) and message and all(map(is_an_answer, message))):
            raise BadMessage("A message is text, or a list of interrupt responses.")
    elif len(message) > MAX_CHARACTERS:
        raise BadMessage(f"A message has {MAX_CHARACTERS:,} characters at most.")
    elif not message.strip() or re.search("[\ud800-\udfff]", message):
        raise BadMessage("The message is empty, or is not valid Unicode.")


def _with_hook(role: Role, hook: object) -> Role:
    role = copy(role)
    role.own_options = role.own_options | {"hooks": [*role.own_options.get("hooks", ()), hook]}
    return role
