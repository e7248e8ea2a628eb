"""One conversation's file in the SDK's `Storage`, and the lock that gives it to one message."""

import asyncio
import hashlib
import json
import os
import re
import sqlite3
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext
from pathlib import Path

from strands.storage import LocalFileStorage, Storage
from strands.types.exceptions import ConcurrencyException

from . import version_1
from .cancelling import with_grace
from .record import VERSION, Record

BUSY = "The team is at work on an earlier message."

_at_work: dict[tuple[object, str], str | None] = {}
"""In this process: each file that is locked, and its message's id."""


class File:
    """In any storage. Its lock holds within one process."""

    def __init__(self, storage: Storage, name: str) -> None:
        # Whatever the name is, the key is one plain file name.
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
        self.key = f"{re.sub('[^a-z0-9]', '', name.lower())[:20]}_{digest[:32]}.json"
        self.storage, self.name = storage, name.encode(errors="replace").decode()
        self.place: object = id(storage)
        self._writing, self._is_locked = asyncio.Lock(), False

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
        """Against other processes."""
        return nullcontext()

    async def load(self, effects: Collection[str]) -> Record:
        if (saved := await self.read()) is None:
            return Record(name=self.name)
        try:
            stored = json.loads(saved)
            if stored["version"] == 1:
                return version_1.migrated(stored, effects)
            if stored["version"] != VERSION:
                raise ValueError(f"it has version {stored['version']}, and not {VERSION}")
            return Record.model_validate(stored)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise RuntimeError(f"{self.key} cannot be read, and is left alone: {error}") from error

    async def save(self, record: Record) -> None:
        async with self._writing:
            # A write that outlived its lock could undo the next message's.
            if not self._is_locked:
                raise ConcurrencyException(BUSY)
            await with_grace(self.write(json.dumps(record.model_dump(), default=str).encode()))

    async def read(self) -> bytes | None:
        return await self.storage.read(self.key)

    async def write(self, content: bytes) -> None:
        await self.storage.write(self.key, content)


class LocalFile(File):
    """Only its owner can read it. Its lock holds for all the processes of a machine."""

    def __init__(self, storage: LocalFileStorage, name: str) -> None:
        super().__init__(storage, name)
        self.folder = self.place = Path(storage.base_dir).absolute()

    @asynccontextmanager
    async def locked_for_others(self) -> AsyncIterator[None]:
        for folder in (self.folder, self.folder / "locks", self.folder / "drafts"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite's lock works on every system, and is let go when its process dies.
        lock_file = self.folder / "locks" / f"{self.key}.lock"
        with closing(sqlite3.connect(lock_file, timeout=0, isolation_level=None)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise ConcurrencyException(BUSY) from None
            yield

    async def write(self, content: bytes) -> None:
        """The SDK's own write does not wait for the disk."""
        await self.storage.write(draft := f"drafts/{self.key}.draft", content)
        await asyncio.to_thread(_put_in_place, self.folder / draft, self.folder / self.key)


def _put_in_place(draft: Path, path: Path) -> None:
    draft.chmod(0o600)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
