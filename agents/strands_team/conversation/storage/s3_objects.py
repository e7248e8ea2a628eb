"""Adds what the SDK's `S3Storage` lacks: conditional writes, and errors that name a permission."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from itertools import count

from botocore.exceptions import BotoCoreError, ClientError
from strands.storage import S3Storage
from strands.types.exceptions import ConcurrencyException, StorageError

from ... import sdk
from .files import BUSY

MAX_TRIES = 5
CONFLICT, CONDITION_FAILED = 409, 412
_NEEDS = {
    "GetObject": "s3:GetObject, and s3:ListBucket on the bucket. Without that, S3 refuses to say "
    "that a key is missing",
    "ListObjectsV2": "s3:ListBucket on the bucket",
    "PutObject": "s3:PutObject",
    "DeleteObject": "s3:DeleteObject",
}


@contextmanager
def naming_the_permission(storage: S3Storage) -> Iterator[None]:
    try:
        yield
    except (ClientError, StorageError) as error:
        cause = error if isinstance(error, ClientError) else error.__cause__
        is_denied = isinstance(cause, ClientError) and _code_of(cause) == "AccessDenied"
        if not (is_denied and (needs := _NEEDS.get(getattr(cause, "operation_name", "")))):
            raise
        place = f"s3://{sdk.bucket_of(storage)}/{storage.prefix}"
        raise StorageError(
            f"Access to {place} was denied. A conversation needs {needs}."
        ) from cause


@dataclass(frozen=True)
class ObjectVersion:
    content: bytes
    tag: str
    age: float
    """In seconds, by S3's own clock."""


class ConditionalObject:
    """An S3 object. A write succeeds only if nobody has changed it since our last read or write."""

    def __init__(self, storage: S3Storage, key: str) -> None:
        self._storage, self._client = storage, sdk.client_of(storage)
        self._address = {"Bucket": sdk.bucket_of(storage), "Key": storage.prefix + key}
        self._tag: str | None = None

    def peek(self) -> ObjectVersion | None:
        """Read the object, and leave the next write's condition as it is."""
        try:
            with naming_the_permission(self._storage):
                found = self._client.get_object(**self._address)
        except self._client.exceptions.NoSuchKey:
            return None
        now = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"])
        age = (now - found["LastModified"]).total_seconds()
        return ObjectVersion(found["Body"].read(), found["ETag"], age)

    def read(self) -> ObjectVersion | None:
        found = self.peek()
        self._tag = found.tag if found else None
        return found

    def write(self, content: bytes, is_ours: Callable[[bytes], bool] = lambda _: False) -> None:
        """Write the object, or raise ConcurrencyException if someone else has changed it.

        `is_ours` recognises the content of an earlier write of ours whose response was lost, which
        may be overwritten.
        """
        for number in count(1):
            try:
                self._tag = self._put(content)
                return
            except (ClientError, BotoCoreError) as error:
                # If a reply is lost, boto3 sends the write again, and it fails its own condition.
                found = self.peek()
                if found and (found.content == content or is_ours(found.content)):
                    self._tag = found.tag
                    if found.content == content:
                        return
                elif _status_of(error) == CONDITION_FAILED:
                    raise ConcurrencyException(BUSY) from None
                if _status_of(error) not in (CONFLICT, CONDITION_FAILED):
                    raise
                if number == MAX_TRIES:
                    raise ConcurrencyException(BUSY) from error
            time.sleep(0.02 * 2**number)

    def delete(self) -> None:
        with naming_the_permission(self._storage):
            self._client.delete_object(**self._address)

    def _put(self, content: bytes) -> str:
        condition = {"IfMatch": self._tag} if self._tag else {"IfNoneMatch": "*"}
        options = {**sdk.put_options_of(self._storage), **self._address, **condition}
        with naming_the_permission(self._storage):
            return str(self._client.put_object(**options, Body=content)["ETag"])


def _code_of(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


def _status_of(error: Exception) -> int | None:
    if not isinstance(error, ClientError):
        return None
    if _code_of(error) == "NoSuchKey":  # The object that the condition names has been deleted.
        return CONDITION_FAILED
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])
