"""One conversation's files in the SDK's `Storage`, and the lock that allows one message at a time.

NAME.json                the record
NAME/journal-N-*.json    the open journal, in one or more files of lines
NAME/page-*              older turns, receipts and ledger entries
"""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import Any
from uuid import uuid4

from strands.storage import InMemoryStorage, Storage
from strands.types.exceptions import ConcurrencyException

from ... import sdk
from ..cancelling import with_grace

BUSY = "An earlier message in this conversation is still running. Try again when it has finished."

PROBE_SECONDS = 1

Lock = Callable[[str], AbstractAsyncContextManager[Any]]
"""A function from a conversation's name to its lock. If that is held, it may wait or raise."""

_at_work: dict[tuple[object, str], "Files"] = {}
"""The conversations that are locked in this process."""


class Files:
    """A conversation's files in any storage. Only `lock` or a subclass keeps other processes
    out."""

    def __init__(self, storage: Storage, name: str, lock: Lock | None = None) -> None:
        # Whatever the name is, the key is one plain file name.
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
        self.folder = f"{re.sub('[^a-z0-9]', '', name.lower())[:20]}_{digest[:32]}"
        self.key = f"{self.folder}.json"
        self.storage, self.name = storage, name.encode(errors="replace").decode()
        self.place: object = id(storage)
        if isinstance(storage, InMemoryStorage):
            self.place = sdk.place_in_memory(storage)
        self._users_lock: Callable[[], Any] = partial(lock, name) if lock else nullcontext
        self._message_id: str | None = None
        self._is_locked = False
        self._journal_keys: list[str] = []

    @asynccontextmanager
    async def locked(self, message_id: str | None = None) -> AsyncIterator[None]:
        """Lock the conversation. If it is locked, a repeat of that message waits, and others
        raise."""
        mine, self._message_id = (self.place, self.key), message_id
        while (holder := _at_work.setdefault(mine, self)) is not self:
            if message_id is None or holder._message_id != message_id:
                raise ConcurrencyException(BUSY)
            await asyncio.sleep(0.02)
        try:
            async with AsyncExitStack() as stack:
                await _enter(stack, self._users_lock)
                await _enter(stack, self.locked_for_others)
                self._is_locked = True
                yield
        finally:
            self._is_locked = False
            del _at_work[mine]

    def locked_for_others(self) -> AbstractAsyncContextManager[None]:
        """Lock against other processes."""
        return nullcontext()

    async def is_in_use(self) -> bool:
        """Return whether a message has the lock, in any process."""
        if (self.place, self.key) in _at_work:
            return True
        try:
            async with asyncio.timeout(PROBE_SECONDS), self._users_lock():
                pass
            return await self.is_locked_by_others()
        except (ConcurrencyException, TimeoutError):
            return True

    async def is_locked_by_others(self) -> bool:
        return False

    async def read_record(self) -> bytes | None:
        return await self.storage.read(self.key)

    async def read_all(self, keys: Sequence[str]) -> list[bytes | None]:
        return await asyncio.gather(*map(self.storage.read, keys)) if keys else []

    async def write_record(self, content: bytes) -> None:
        await self._write(self.key, content)

    async def write_page(self, key: str, content: bytes) -> None:
        await self._write(key, content)

    async def journal_parts(self, number: int) -> list[str]:
        """Return that journal's keys. Those that a crash left from others are deleted with it."""
        self._journal_keys = await self.storage.list(prefix := f"{self.folder}/journal-")
        return [key for key in self._journal_keys if key.startswith(f"{prefix}{number}-")]

    async def append(self, number: int, line: bytes, durable: bool) -> None:
        """Add a line to the journal. A `Storage` cannot append, so each line is its own file."""
        await self._write(self._new_part(number), line)

    async def delete_the_folder(self) -> None:
        for key in await self.storage.list(f"{self.folder}/"):
            await self.storage.delete(key)

    async def delete_journals(self) -> None:
        while self._journal_keys:
            await self.storage.delete(self._journal_keys.pop())

    async def delete_record(self) -> None:
        await self.storage.delete(self.key)

    def _new_part(self, number: int) -> str:
        self._journal_keys.append(key := f"{self.folder}/journal-{number}-{uuid4().hex}.json")
        return key

    async def _write(self, key: str, content: bytes) -> None:
        """Write a key. A cancellation waits, as a write that outlived the lock could undo
        another."""
        self._check_the_lock()
        if type(self.storage) is InMemoryStorage:  # Nothing can come in between.
            await self.storage.write(key, content)
        else:
            await with_grace(self.storage.write(key, content))

    def _check_the_lock(self) -> None:
        if not self._is_locked:
            raise ConcurrencyException(BUSY)


async def _enter(stack: AsyncExitStack, new_lock: Callable[[], Any]) -> None:
    """Take a lock, retrying a few times, because `is_in_use` may hold it for a moment."""
    for seconds in (0.03, 0.06, 0.12):
        with suppress(ConcurrencyException):
            await stack.enter_async_context(new_lock())
            return
        await asyncio.sleep(seconds)
    await stack.enter_async_context(new_lock())
