"""One conversation's files in the SDK's `Storage`, and the lock that gives them to one message.

NAME.json                the record
NAME/journal-N-*.json    the parts of the open journal
NAME/page-*              older turns, receipts and ledger entries
"""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from strands.storage import Storage
from strands.types.exceptions import ConcurrencyException

from ..cancelling import with_grace

BUSY = "The team is at work on an earlier message."

_at_work: dict[tuple[object, str], str | None] = {}
"""In this process: each conversation that is locked, and its message's id."""


class Files:
    """In any storage. Its lock holds within one process."""

    def __init__(self, storage: Storage, name: str) -> None:
        # Whatever the name is, the key is one plain file name.
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
        self.folder = f"{re.sub('[^a-z0-9]', '', name.lower())[:20]}_{digest[:32]}"
        self.key = f"{self.folder}.json"
        self.storage, self.name = storage, name.encode(errors="replace").decode()
        self.place: object = id(storage)
        self._is_locked = False

    @asynccontextmanager
    async def locked(self, message_id: str | None = None) -> AsyncIterator[None]:
        """A repeat of the message that has the lock waits for it. Any other is refused."""
        mine = self.place, self.key
        while message_id is not None and _at_work.get(mine) == message_id:
            await asyncio.sleep(0.02)
        if mine in _at_work:
            raise ConcurrencyException(BUSY)
        _at_work[mine] = message_id
        try:
            async with self.locked_for_others():
                self._is_locked = True
                yield
        finally:
            self._is_locked = False
            del _at_work[mine]

    def locked_for_others(self) -> AbstractAsyncContextManager[None]:
        """Lock against other processes."""
        return nullcontext()

    async def read_record(self) -> bytes | None:
        return await self.storage.read(self.key)

    async def write_record(self, content: bytes) -> None:
        await self.write(self.key, content, durable=True)

    async def write(self, key: str, content: bytes, *, durable: bool) -> None:
        """A cancel waits for it, as a write that outlived the lock could undo a later one."""
        self.check_the_lock()
        await with_grace(self.storage.write(key, content))

    async def delete(self, keys: Sequence[str]) -> None:
        await asyncio.gather(*map(self.storage.delete, keys))

    async def delete_record(self) -> None:
        await self.storage.delete(self.key)

    def check_the_lock(self) -> None:
        if not self._is_locked:
            raise ConcurrencyException(BUSY)
