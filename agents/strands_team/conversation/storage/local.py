"""Stores a conversation on this machine's disk, where only the files' owner can read it."""

import asyncio
import os
import shutil
import sqlite3
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path

from strands.storage import LocalFileStorage
from strands.types.exceptions import ConcurrencyException

from ..cancelling import with_grace
from .files import BUSY, Files, Lock


class LocalFiles(Files):
    """A conversation's files on disk, with a lock that covers all the processes of a machine."""

    def __init__(self, storage: LocalFileStorage, name: str, lock: Lock | None = None) -> None:
        super().__init__(storage, name, lock)
        self.base = self.place = Path(storage.base_dir).absolute()
        self._lock_file = self.base / "locks" / f"{self.key}.lock"
        self._appending = threading.Lock()
        self._open_part: str | None = None
        self._synced = 0
        """How many of the journal's files have reached the disk."""

    @asynccontextmanager
    async def locked_for_others(self) -> AsyncIterator[None]:
        if not (self.base / self.folder).is_dir() or not self._lock_identity():
            for folder in (self.base, self.base / "locks", self.base / self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock_file.touch()
            _sync_folder(self.base)
        with self._file_lock():
            yield

    async def is_locked_by_others(self) -> bool:
        if not self._lock_identity():
            return False
        try:
            with self._file_lock():
                return False
        except ConcurrencyException:
            return True

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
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

    async def read_all(self, keys: Sequence[str]) -> list[bytes | None]:
        return [await self.storage.read(key) for key in keys]

    async def write_record(self, content: bytes) -> None:
        self._check_the_lock()
        if type(self.storage) is not LocalFileStorage:  # Its cipher may depend on the key.
            await self._write(self.key, content)
            await with_grace(asyncio.to_thread(_protect, self.base / self.key))
            return
        await self.storage.write(draft := f"{self.folder}/draft", content)
        await with_grace(asyncio.to_thread(_put_in_place, self.base / draft, self.base / self.key))

    async def write_page(self, key: str, content: bytes) -> None:
        self._check_the_lock()
        await self.storage.write(key, content)
        await asyncio.to_thread(_sync, [self.base / key])

    async def append(self, number: int, line: bytes, durable: bool) -> None:
        """Add a line to the journal. It survives a crash, and with `durable` a power cut too."""
        self._check_the_lock()
        if type(self.storage) is LocalFileStorage:
            self._append_in_place(number, line)
        else:  # A subclass may encrypt, so it must see each write.
            await self.storage.write(self._new_part(number), line)
        if durable:
            count = len(self._journal_keys)
            keys = {*self._journal_keys[self._synced : count], self._open_part or ""} - {""}
            await asyncio.to_thread(_sync, [self.base / key for key in keys])
            self._synced = max(self._synced, count)

    async def delete_journals(self) -> None:
        self._open_part, self._synced = None, 0
        await super().delete_journals()

    def _append_in_place(self, number: int, line: bytes) -> None:
        with self._appending:
            # After a write that fails, the next line must not follow half of this one.
            key, self._open_part = self._open_part or self._new_part(number), None
            with open(os.path.join(self.base, key), "ab") as file:
                file.write(line)
            self._open_part = key

    async def delete_record(self) -> None:
        await super().delete_record()
        shutil.rmtree(self.base / self.folder)
        (self.base / "drafts" / f"{self.key}.draft").unlink(missing_ok=True)  # From format 2.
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


def _protect(path: Path) -> None:
    with suppress(FileNotFoundError):  # The subclass keeps it under another name.
        path.chmod(0o600)
    _sync([path])


def _sync(paths: Sequence[Path]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # Its write failed, and was reported then.
            _sync_file(path)
    for folder in {path.parent for path in paths}:
        _sync_folder(folder)


def _sync_file(path: Path, flags: int = os.O_RDWR) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        _sync_file(folder, os.O_RDONLY)
