"""A conversation in S3, which many machines share. The SDK's own writes have no condition.

A lease keeps a second machine out. If a machine stalls and loses its lease, its next write fails,
and so it starts no effect.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

from botocore.exceptions import BotoCoreError, ClientError
from strands.storage import S3Storage
from strands.types.exceptions import ConcurrencyException

from ..cancelling import with_grace
from .files import BUSY, Files

LEASE_SECONDS = 30
_FREE = b"free"


class _Object:
    """Each write holds only if the object is as this one last read or wrote it."""

    def __init__(self, storage: S3Storage, key: str) -> None:
        self.client, self.options = storage._get_client(), storage._put_object_kwargs
        self.address = {"Bucket": storage._bucket, "Key": storage.prefix + key}
        self.tag: str | None = None
        self.age = 0.0
        """In seconds, by S3's own clock."""

    def read(self) -> bytes | None:
        try:
            found = self.client.get_object(**self.address)
        except self.client.exceptions.NoSuchKey:
            return None
        now = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"])
        self.tag, self.age = found["ETag"], (now - found["LastModified"]).total_seconds()
        return bytes(found["Body"].read())

    def write(self, content: bytes) -> None:
        condition = {"IfMatch": self.tag} if self.tag else {"IfNoneMatch": "*"}
        try:
            put = self.client.put_object(**self.options, **self.address, **condition, Body=content)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in (409, 412):
                raise ConcurrencyException(BUSY) from None
            raise
        self.tag = put["ETag"]


class S3Files(Files):
    def __init__(self, storage: S3Storage, name: str) -> None:
        super().__init__(storage, name)
        self.place = storage._bucket, storage.prefix
        self._s3, self._lease_key, self._holder = storage, f"locks/{self.key}", uuid4().bytes
        self._is_deleted = False
        self._file, self._lease = _Object(storage, self.key), _Object(storage, self._lease_key)

    @asynccontextmanager
    async def locked_for_others(self) -> AsyncIterator[None]:
        holder = await asyncio.to_thread(self._lease.read)
        if holder not in (None, _FREE) and self._lease.age < LEASE_SECONDS:
            raise ConcurrencyException(BUSY)
        await asyncio.to_thread(self._lease.write, self._holder + uuid4().bytes)
        is_over = asyncio.Event()
        keeping = asyncio.create_task(self._keep_the_lease(is_over))
        try:
            yield
        finally:
            is_over.set()
            await with_grace(keeping)

    async def _keep_the_lease(self, is_over: asyncio.Event) -> None:
        """If a write fails, the lease runs out by itself."""
        content: Any = None
        while content != _FREE:
            with suppress(TimeoutError):
                await asyncio.wait_for(is_over.wait(), LEASE_SECONDS / 4)
            if is_over.is_set() and self._is_deleted:
                await self.storage.delete(self._lease_key)
                break
            content = _FREE if is_over.is_set() else self._holder + uuid4().bytes
            with suppress(ConcurrencyException, BotoCoreError, ClientError):
                await asyncio.to_thread(self._lease.write, content)

    async def read_record(self) -> bytes | None:
        return await asyncio.to_thread(self._file.read)

    async def write_record(self, content: bytes) -> None:
        self._check_the_lock()
        await self._check_the_lease()
        await with_grace(asyncio.to_thread(self._file.write, content))

    async def append(self, number: int, line: bytes, durable: bool) -> None:
        """If the lease is still held after the write, any later holder will find the line."""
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
        await super().delete_record()
        self._is_deleted = True

    async def _check_the_lease(self) -> None:
        lease = await asyncio.to_thread(_Object(self._s3, self._lease_key).read)
        if not (lease and lease.startswith(self._holder)):
            raise ConcurrencyException(BUSY)
