"""Stores a conversation in S3, where many machines can share it.

A lease keeps a second machine out. If a machine stalls and loses its lease, its next write fails,
so it starts no side effect.

A subclass of `S3Storage` may encrypt, so all content goes through the subclass's `write`. That
method cannot make a conditional write. So for a subclass the record gets a new key each time, and
NAME.json, which is written conditionally, only points to that key.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from uuid import uuid4

from botocore.exceptions import BotoCoreError, ClientError
from strands.storage import S3Storage
from strands.types.exceptions import ConcurrencyException, StorageError

from ... import sdk
from ..cancelling import with_grace
from ..encoding import dumps, loads
from .files import BUSY, Files, Lock
from .record import VERSION
from .s3_objects import ConditionalObject, ObjectVersion, naming_the_permission

LEASE_SECONDS = 30
_FREE = b"free"
_POINTER = b'{"record_in": '

log = logging.getLogger(__name__)


class _NamingPermissions:
    """Wraps the storage, so that its errors say which permission is missing."""

    def __init__(self, storage: S3Storage) -> None:
        self._storage = storage

    def __getattr__(self, method: str) -> Any:
        async def call(*arguments: Any) -> Any:
            with naming_the_permission(self._storage):
                return await getattr(self._storage, method)(*arguments)

        return call


class S3Files(Files):
    def __init__(self, storage: S3Storage, name: str, lock: Lock | None = None) -> None:
        super().__init__(_NamingPermissions(storage), name, lock)
        self.place = sdk.bucket_of(storage), storage.prefix
        self._file = ConditionalObject(storage, self.key)
        self._lease = ConditionalObject(storage, f"locks/{self.key}")
        self._holder, self._is_deleted = uuid4().bytes, False
        self._is_a_subclass = type(storage) is not S3Storage
        self._record_key: str | None = None
        """The key that NAME.json points to."""

    @asynccontextmanager
    async def locked_for_others(self) -> AsyncIterator[None]:
        if _is_held(await asyncio.to_thread(self._lease.read)):
            raise ConcurrencyException(BUSY)
        taking, is_over = asyncio.ensure_future(self._write_the_lease()), asyncio.Event()
        keeping = asyncio.create_task(self._keep_the_lease(taking, is_over))
        try:
            await asyncio.shield(taking)  # After a cancel, the lease must still be given back.
            yield
        finally:
            is_over.set()
            await with_grace(keeping)

    async def is_locked_by_others(self) -> bool:
        return _is_held(await asyncio.to_thread(self._lease.peek))

    async def read_record(self) -> bytes | None:
        missing = None
        while found := await asyncio.to_thread(self._file.read):
            if not found.content.startswith(_POINTER):
                return found.content
            self._record_key = key = loads(found.content)["record_in"]
            if (content := await self.storage.read(key)) is not None:
                return content
            if key == missing:  # Otherwise a message may just have replaced it.
                raise RuntimeError(
                    f"{self.key} cannot be read, and has not been changed: {key} is missing"
                )
            missing = key
        return None

    async def write_record(self, content: bytes) -> None:
        self._check_the_lock()
        new_key = f"{self.folder}/record-{uuid4().hex}.json" if self._is_a_subclass else None
        if new_key:
            await self._write(new_key, content)
            content = dumps({"record_in": new_key, "version": VERSION})
        await self._check_the_lease()
        await with_grace(asyncio.to_thread(self._file.write, content))
        old_key, self._record_key = self._record_key, new_key
        if old_key:
            try:
                await self.storage.delete(old_key)
            except StorageError as error:  # It is no longer read.
                log.warning("An old record could not be deleted: %s", error)

    async def append(self, number: int, line: bytes, durable: bool) -> None:
        """Write a line and then check the lease. If it is still ours, any later holder sees the
        line."""
        await self._write(key := self._new_part(number), line)
        try:
            await self._check_the_lease()
        except ConcurrencyException:
            await self.storage.delete(key)
            raise

    async def delete_journals(self) -> None:
        keys, self._journal_keys = self._journal_keys, []
        await asyncio.gather(*map(self.storage.delete, keys))

    async def delete_record(self) -> None:
        await asyncio.to_thread(self._file.delete)
        self._is_deleted = True

    async def _keep_the_lease(self, taking: asyncio.Future[None], is_over: asyncio.Event) -> None:
        """Renew the lease until `is_over`, and then release it. If a write fails, it expires."""
        await asyncio.wait([taking])
        if taking.exception():
            return
        errors = ConcurrencyException, StorageError, BotoCoreError, ClientError
        while not await _is_set_within(is_over, LEASE_SECONDS / 4):
            with suppress(*errors):
                await self._write_the_lease()
        with suppress(*errors):
            if self._is_deleted:
                await asyncio.to_thread(self._lease.delete)
            else:
                await asyncio.to_thread(self._lease.write, _FREE, self._is_ours)

    async def _write_the_lease(self) -> None:
        """Write the lease with new content each time, so that its ETag changes too."""
        await asyncio.to_thread(self._lease.write, self._holder + uuid4().bytes, self._is_ours)

    async def _check_the_lease(self) -> None:
        lease = await asyncio.to_thread(self._lease.peek)
        if not (lease and self._is_ours(lease.content)):
            raise ConcurrencyException(BUSY)

    def _is_ours(self, lease: bytes) -> bool:
        return lease.startswith(self._holder)


def _is_held(lease: ObjectVersion | None) -> bool:
    return bool(lease and lease.content != _FREE and lease.age < LEASE_SECONDS)


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
