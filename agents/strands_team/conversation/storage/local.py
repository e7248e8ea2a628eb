"""A conversation on this machine's disk. Only its owner can read it."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from strands.storage import LocalFileStorage
from strands.types.exceptions import ConcurrencyException

from ..cancelling import with_grace
from .files import BUSY, Files


class LocalFiles(Files):
    """Its lock holds for all the processes of a machine."""

    def __init__(self, storage: LocalFileStorage, name: str) -> None:
        super().__init__(storage, name)
        self.base = self.place = Path(storage.base_dir).absolute()
        self._lock_file = self.base / "locks" / f"{self.key}.lock"

    @asynccontextmanager
    async def locked_for_others(self) -> AsyncIterator[None]:
        if not ((self.base / self.folder).is_dir() and self._lock_file.exists()):
            for folder in (self.base, self.base / "locks", self.base / self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock_file.touch()
            _sync_folder(self.base)
        found = self._lock_identity()
        # SQLite's lock works on every system, and is let go when its process dies.
        with closing(sqlite3.connect(self._lock_file, timeout=0, isolation_level=None)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                raise ConcurrencyException(BUSY) from None
            if not found or self._lock_identity() != found:  # It was deleted meanwhile.
                raise ConcurrencyException(BUSY)
            yield

    async def write_record(self, content: bytes) -> None:
        self.check_the_lock()
        await self.storage.write(draft := f"{self.folder}/draft", content)
        await with_grace(asyncio.to_thread(_put_in_place, self.base / draft, self.base / self.key))

    async def write(self, key: str, content: bytes, *, durable: bool) -> None:
        """The SDK's own write outlasts the process, but does not wait for the disk."""
        self.check_the_lock()
        await self.storage.write(key, content)
        if durable:
            await asyncio.to_thread(_sync, self.base / key)

    async def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            await self.storage.delete(key)

    async def delete_record(self) -> None:
        await super().delete_record()
        shutil.rmtree(self.base / self.folder)
        (self.base / "drafts" / f"{self.key}.draft").unlink(missing_ok=True)  # Of format 2.
        with suppress(PermissionError):  # Windows cannot delete a file that is open.
            self._lock_file.unlink()

    def _lock_identity(self) -> int | None:
        with suppress(FileNotFoundError):
            return self._lock_file.stat().st_ino
        return None


def _put_in_place(draft: Path, path: Path) -> None:
    draft.chmod(0o600)
    _sync_file(draft)
    draft.replace(path)
    _sync_folder(path.parent)


def _sync(path: Path) -> None:
    _sync_file(path)
    _sync_folder(path.parent)


def _sync_file(path: Path, flags: int = os.O_RDWR) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        _sync_file(folder, os.O_RDONLY)
